//! SentencePiece's unigram tokenizer (Kudo 2018, "Subword Regularization"), for XLM-R and DeBERTa v2.
//!
//! The one in the `tokenizers` crate takes a second and 300 MB to load XLM-R's vocabulary, and does
//! not spell DeBERTa's unknown characters in bytes as SentencePiece does.

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;

use super::charsmap::Charsmap;
use super::settings::{Class, Settings};

/// The sign that stands for a space, and so begins each word.
const SPACE: char = '▁';
/// How far an unknown character's score lies below the worst piece's.
const UNKNOWN_PENALTY: f32 = 10.0;

#[derive(PartialEq)]
pub(super) struct Unigram {
    /// Each token and its log-probability, by id.
    pub(super) tokens: Vec<(Box<str>, f32)>,
    /// The ids of the tokens into which ordinary text is cut.
    pieces: HashMap<Box<str>, u32>,
    longest_piece: usize,
    /// Tokens such as `<mask>`, which are cut out before anything else, the longest first.
    added: Vec<(String, u32)>,
    unknown: (u32, f32),
    /// The id of each byte, if the vocabulary has them.
    bytes: Option<Vec<u32>>,
    charsmap: Charsmap,
    lowercase: bool,
}

/// The last piece of the best way to cut the text up to some place.
#[derive(Clone, Copy)]
struct Step {
    start: usize,
    id: u32,
    score: f32,
}

impl Unigram {
    /// Whether `description` is a SentencePiece model's. transformers 5 can also save one with
    /// steps of its own in place of SentencePiece's normalization, and those must then be run.
    pub(super) fn suits(description: &Value, settings: &Settings) -> bool {
        let has_own_steps = description["pre_tokenizer"].is_object()
            && Charsmap::rules_in(&description["normalizer"]).is_none();
        matches!(settings.class, Class::XlmRoberta | Class::DebertaV2)
            && description["model"]["vocab"].is_array()
            && !has_own_steps
    }

    pub(super) fn new(mut description: Value, settings: &Settings) -> Result<Self, &'static str> {
        if settings.flag("split_by_punct") == Some(true) {
            return Err("split_by_punct is not supported");
        }
        let tokens = Vec::<(Box<str>, f32)>::deserialize(description["model"]["vocab"].take());
        let mut tokens = tokens.map_err(|_| "its vocabulary is not a list of pieces and scores")?;
        let unknown = description["model"]["unk_id"].as_u64();
        let unknown = unknown.filter(|&id| id < tokens.len() as u64);
        let worst = tokens.iter().map(|token| token.1).fold(0.0, f32::min);
        let mut pieces: HashMap<_, _> = tokens.iter().map(|t| t.0.clone()).zip(0..).collect();

        let mut added = Vec::new();
        for token in description["added_tokens"].as_array().into_iter().flatten() {
            let content = token["content"].as_str().filter(|text| !text.is_empty());
            let content = content.ok_or("an added token has no content")?;
            let id = pieces.remove(content).unwrap_or_else(|| {
                tokens.push((content.into(), 0.0));
                tokens.len() as u32 - 1
            });
            added.push((content.to_owned(), id));
        }
        added.sort_by_key(|(content, _)| std::cmp::Reverse(content.len()));
        let bytes = (0..=255).map(|byte| pieces.remove(&*format!("<0x{byte:02X}>")));
        Ok(Self {
            bytes: bytes.collect(),
            longest_piece: pieces.keys().map(|piece| piece.len()).max().unwrap_or(0),
            unknown: (
                unknown.ok_or("it has no unknown token")? as u32,
                worst - UNKNOWN_PENALTY,
            ),
            charsmap: Charsmap::of(&description["normalizer"]).ok_or("its charsmap is damaged")?,
            lowercase: settings.class == Class::DebertaV2
                && settings.flag("do_lower_case") == Some(true),
            tokens,
            pieces,
            added,
        })
    }

    pub(super) fn id(&self, token: &str) -> Option<u32> {
        let added = self.added.iter().find(|(content, _)| content == token);
        added.map(|(_, id)| id).or(self.pieces.get(token)).copied()
    }

    pub(super) fn encode(&self, text: &str) -> Vec<u32> {
        let mut ids = Vec::new();
        let mut done = 0;
        for (at, _) in text.char_indices() {
            let here =
                |(content, _): &&(String, u32)| at >= done && text[at..].starts_with(content);
            if let Some((content, id)) = self.added.iter().find(here) {
                self.encode_plain(&text[done..at], &mut ids);
                ids.push(*id);
                done = at + content.len();
            }
        }
        self.encode_plain(&text[done..], &mut ids);
        ids
    }

    fn encode_plain(&self, text: &str, ids: &mut Vec<u32>) {
        // Letter by letter, as in transformers, so that a final Σ is σ and not ς.
        let lower = || text.chars().flat_map(char::to_lowercase).collect();
        let lowered: Option<String> = self.lowercase.then(lower);
        let normal = self.charsmap.normalize(lowered.as_deref().unwrap_or(text));
        let words = normal.split(' ').filter(|word| !word.is_empty());
        let text: String = words
            .flat_map(|word| [SPACE].into_iter().chain(word.chars()))
            .collect();

        let (steps, first) = (self.best_steps(&text), ids.len());
        let mut end = text.len();
        while let Some(Step { start, id, .. }) = steps[end] {
            match &self.bytes {
                Some(bytes) if id == self.unknown.0 => {
                    ids.extend(
                        text[start..end]
                            .bytes()
                            .rev()
                            .map(|b| bytes[usize::from(b)]),
                    );
                }
                // A run of unknown characters is one token.
                None if id == self.unknown.0 && ids[first..].last() == Some(&id) => {}
                _ => ids.push(id),
            }
            end = start;
        }
        ids[first..].reverse();
    }

    /// Viterbi's algorithm: for each byte offset, the most probable cut of the text before it.
    fn best_steps(&self, text: &str) -> Vec<Option<Step>> {
        let mut steps: Vec<Option<Step>> = vec![None; text.len() + 1];
        for (start, _) in text.char_indices() {
            let before = steps[start].map_or(0.0, |step| step.score);
            for (offset, letter) in text[start..].char_indices() {
                if offset > 0 && (letter == SPACE || offset >= self.longest_piece) {
                    break;
                }
                let end = start + offset + letter.len_utf8();
                let (id, score) = match self.pieces.get(&text[start..end]) {
                    Some(&id) => (id, before + self.tokens[id as usize].1),
                    None if offset == 0 => (self.unknown.0, before + self.unknown.1),
                    None => continue,
                };
                if steps[end].is_none_or(|best| score > best.score) {
                    steps[end] = Some(Step { start, id, score });
                }
            }
        }
        steps
    }
}

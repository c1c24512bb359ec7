//! Scoring many pairs: each distinct sentence is encoded once, in bounded memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::{HashMap, HashSet};
use measurand_metrics::progress::{Progress, Unit};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::cache::Cache;
use super::formula::{Best, Score, Weighting, counts};
use super::model::Model;
use crate::transformer::Embeddings;
use crate::{Error, Result};

/// The most tokens in one text. Matching takes time in the square of this.
const MOST_TOKENS: usize = 32_768;
/// The memory for sentences that may come again.
const CACHE_BYTES: usize = 96 << 20;
/// The tokens encoded at a time: enough to fill the encoder's batches, and 32 MB at width 1024.
const ROUND_TOKENS: usize = 8192;

/// What to do with a text that is longer than the model's limit.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Long {
    /// Encode it in overlapping windows, and match every token.
    #[default]
    Window,
    /// Drop its end, as bert_score does.
    Truncate,
}

/// The settings that change a score, besides the model.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Whether tokens are weighted by their inverse document frequency in the references.
    pub idf: bool,
    /// What happens to a long text.
    pub long: Long,
    /// Whether a space goes before each text.
    pub prefix_space: bool,
}

/// One item: its references, and each system's hypothesis.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    /// At least one reference.
    pub references: &'a [&'a str],
    /// A hypothesis for each system.
    pub hypotheses: &'a [&'a str],
}

/// The ids of a hypothesis and of a reference.
type Pair<'a> = [&'a [u32]; 2];
/// The embeddings that some pairs need, by their ids.
type Round<'a> = HashMap<&'a [u32], Arc<Embeddings>>;

/// Scores segments with one model, and remembers recent sentences from call to call.
pub struct Scorer {
    pub(super) model: Arc<Model>,
    settings: Settings,
    /// That of the latest call. No lock is held across parallel work, which may run another call.
    weighting: Mutex<Arc<Weighting>>,
    cache: Mutex<Cache<Embeddings>>,
}

impl Scorer {
    /// A scorer that has seen no text.
    pub fn new(model: Arc<Model>, settings: Settings) -> Self {
        Self {
            weighting: Mutex::new(Arc::new(Weighting::uniform(model.frame))),
            cache: Mutex::new(Cache::new(CACHE_BYTES)),
            model,
            settings,
        }
    }

    /// The score of each hypothesis, segment by segment. The IDF is that of this call's references.
    pub fn score(&self, segments: &[Segment], progress: &Progress) -> Result<Vec<Best>> {
        let tokenize = |texts: &[&str]| -> Result<Vec<Vec<u32>>> {
            progress.check()?;
            texts.iter().map(|text| self.tokenize(text)).collect()
        };
        let tokenized: Vec<Result<_>> = (segments.par_iter())
            .map(|segment| Ok((tokenize(segment.hypotheses)?, tokenize(segment.references)?)))
            .collect();
        let tokenized = tokenized.into_iter().collect::<Result<Vec<_>>>()?;
        let mut weighting = self.weighting();
        if self.settings.idf {
            let references = tokenized.iter().flat_map(|(_, references)| references);
            weighting = Arc::new(Weighting::idf(
                self.model.frame,
                references.map(Vec::as_slice),
            ));
            *lock(&self.weighting) = Arc::clone(&weighting);
        }

        let mut pairs: Vec<Pair> = Vec::new();
        for (hypotheses, references) in &tokenized {
            for hypothesis in hypotheses {
                pairs.extend(references.iter().map(|r| [&hypothesis[..], r]));
            }
        }
        let mut scores = self.score_pairs(&pairs, &weighting, progress)?.into_iter();
        let groups = segments
            .iter()
            .flat_map(|s| s.hypotheses.iter().map(|_| s.references.len()));
        Ok(groups
            .map(|size| Best::of(scores.by_ref().take(size)))
            .collect())
    }

    pub(super) fn weighting(&self) -> Arc<Weighting> {
        Arc::clone(&lock(&self.weighting))
    }

    /// The ids of `text` between the start and end tokens, as bert_score prepares it.
    pub(super) fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        // Python's `strip` also takes the four separator controls.
        let text = text.trim_matches(|c: char| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c));
        let mut ids = match text {
            "" => Vec::new(),
            _ if self.settings.prefix_space => self.model.tokenizer.encode(&format!(" {text}"))?,
            _ => self.model.tokenizer.encode(text)?,
        };
        if self.settings.long == Long::Truncate {
            ids.truncate(self.model.limit() - 2);
        }
        if ids.len() > MOST_TOKENS {
            let start: String = text.chars().take(40).collect();
            return Err(Error::Input(format!(
                "the text that begins {start:?} has {} tokens, and BERTScore's limit is \
                 {MOST_TOKENS}; split it, or give --long truncate",
                ids.len()
            )));
        }
        let [start, end] = self.model.frame;
        Ok([&[start], &ids[..], &[end]].concat())
    }

    fn score_pairs(
        &self,
        mut pairs: &[Pair],
        weighting: &Weighting,
        progress: &Progress,
    ) -> Result<Vec<Score>> {
        let texts = pairs.iter().filter(|pair| !has_empty_side(pair)).flatten();
        let fresh: HashSet<_> = texts
            .filter(|ids| !lock(&self.cache).contains(ids))
            .collect();
        let tokens = fresh.into_iter().map(|ids| self.model.cost(ids)).sum();
        progress.start("BERTScore", Some(tokens), Unit::Tokens);

        let silent = progress.silent();
        let mut scores = Vec::with_capacity(pairs.len());
        while !pairs.is_empty() {
            let (count, round) = self.embed_round(pairs, progress)?;
            scores.extend(self.score_round(&pairs[..count], &round, weighting, &silent)?);
            pairs = &pairs[count..];
        }
        Ok(scores)
    }

    /// Embeds as many of the first pairs as bring [`ROUND_TOKENS`] new tokens, and says how many.
    pub(super) fn embed_round<'a>(
        &self,
        pairs: &[Pair<'a>],
        progress: &Progress,
    ) -> Result<(usize, Round<'a>)> {
        let (mut round, mut seen) = (Round::default(), HashSet::default());
        let (mut fresh, mut tokens, mut count) = (Vec::new(), 0, 0);
        while count < pairs.len() && tokens < ROUND_TOKENS {
            let pair = pairs[count];
            count += 1;
            for ids in pair
                .into_iter()
                .filter(|&ids| !has_empty_side(&pair) && seen.insert(ids))
            {
                if let Some(embeddings) = lock(&self.cache).get(ids) {
                    round.insert(ids, embeddings);
                } else {
                    tokens += ids.len();
                    fresh.push(ids);
                }
            }
        }
        for (&ids, embeddings) in fresh.iter().zip(self.model.embed(&fresh, progress)?) {
            let embeddings = Arc::new(embeddings);
            lock(&self.cache).insert(ids, Arc::clone(&embeddings), embeddings.bytes());
            round.insert(ids, embeddings);
        }
        Ok((count, round))
    }

    /// Matches all of a round's pairs in one call, which a GPU needs to keep busy.
    fn score_round(
        &self,
        pairs: &[Pair],
        round: &Round,
        weighting: &Weighting,
        progress: &Progress,
    ) -> Result<Vec<Score>> {
        let weigh = |pair: &Pair| {
            let weights = pair.map(|ids| weighting.weights(ids));
            Some(weights).filter(|weights| weights.iter().all(|side| counts(side)))
        };
        let weights: Vec<_> = pairs.iter().map(weigh).collect();
        let scored = pairs
            .iter()
            .zip(&weights)
            .filter(|(_, weights)| weights.is_some());
        let vectors: Vec<_> = scored
            .map(|(pair, _)| pair.map(|ids| &*round[ids]))
            .collect();
        let mut matches = self
            .model
            .encoder
            .match_pairs(&vectors, progress)?
            .into_iter();
        let score = |weights: Option<_>| {
            let weights = weights?;
            Some(Score::of(&matches.next()?, &weights))
        };
        Ok(weights
            .into_iter()
            .map(score)
            .map(Option::unwrap_or_default)
            .collect())
    }
}

fn has_empty_side(pair: &Pair) -> bool {
    pair.iter().any(|ids| ids.len() == 2)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

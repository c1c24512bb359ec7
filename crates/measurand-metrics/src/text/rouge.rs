//! Lin (2004), "ROUGE: A Package for Automatic Evaluation of Summaries", as rouge-score computes it.

use std::ops::Range;
use std::slice;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};
use unicode_normalization::UnicodeNormalization;
use wide::u8x16;

use super::compare::ngrams;
use super::metric::{
    Detail, Failure, Formula, Metric, Workspace, explain_mean_overlap, mean_overlap, overlap,
    yes_or_no,
};
use super::script::Script;
use super::tokens::characters::{Category, category, is_composed, lowercase_into};
use super::tokens::porter;
use super::tokens::splitter::{Splitter, between, beyond_ascii, character_at};
use super::tokens::vocabulary::Side;
use crate::definition::{Better, Definition};

const fn definition(name: &'static str, label: &'static str, meaning: &'static str) -> Definition {
    Definition {
        name,
        label,
        better: Better::Higher,
        range: (0.0, 1.0),
        decimals: 4,
        meaning,
    }
}

pub(super) const ROUGE: [Definition; 4] = [
    definition(
        "rouge1",
        "ROUGE-1",
        "How many words the output and the reference share, as the mean F-score.",
    ),
    definition(
        "rouge2",
        "ROUGE-2",
        "How many pairs of adjacent words the output and the reference share, as the mean F-score.",
    ),
    definition(
        "rougeL",
        "ROUGE-L",
        "How many words the output and the reference share in the same order, as the mean F-score.",
    ),
    definition(
        "rougeLsum",
        "ROUGE-Lsum",
        "ROUGE-L taken line by line, so that the order of the sentences does not matter.",
    ),
];

/// The longest text, in words. Time grows with the product of the two lengths.
const MOST_WORDS: usize = 250_000;
/// The same in lines that hold words, since Lsum compares each with each.
const MOST_LINES: usize = 20_000;

/// How ROUGE splits lower-cased text into words.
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
pub enum RougeTokenizer {
    /// Runs of letters, marks and numbers of any script, after NFC; unspaced scripts by character.
    #[default]
    Unicode,
    /// Runs of `a` to `z` and digits, as in rouge-score, which drops all else.
    Ascii,
}

impl RougeTokenizer {
    fn split(self, lower: &str, splitter: &mut Splitter) {
        let ascii_word = |b: u8x16| between(b, b'a', b'z') | between(b, b'0', b'9');
        if self == Self::Ascii || lower.is_ascii() {
            return splitter.start(lower, |b| !ascii_word(b));
        }
        splitter.start(lower, |b| !(ascii_word(b) | between(b, 0x80, 0xFF)));
        splitter.visit(beyond_ascii, |splitter, position| {
            let character = character_at(lower, position).unwrap_or_default();
            let span = position..position + character.len_utf8();
            let is_word = match category(character) {
                Category::Letter | Category::Number => true,
                Category::Mark => splitter.follows_token(position) && !selects_a_glyph(character),
                _ => false,
            };
            if !is_word {
                splitter.skip(span);
            } else if Script::of_character(character).is_unspaced() {
                splitter.isolate(span);
            }
        });
    }
}

fn selects_a_glyph(mark: char) -> bool {
    matches!(mark, '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}')
}

/// ROUGE's settings. A row holds each type's precision, recall and F, then a count of segments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rouge {
    /// How text is split.
    pub tokenizer: RougeTokenizer,
    /// Whether English words are reduced to their stems.
    pub stem: bool,
}

const SEGMENTS: usize = 3 * ROUGE.len();

impl Rouge {
    /// Reads `text` as the segment's text number `index`, noting where its lines are.
    fn read(&self, side: Side, index: usize, text: &str, work: &mut Workspace) {
        let Workspace {
            lower,
            rewritten,
            splitter,
            words,
            sentences,
            ..
        } = work;
        let mut text = text;
        if self.tokenizer == RougeTokenizer::Unicode && !is_composed(text) {
            rewritten.clear();
            rewritten.extend(text.nfc());
            text = rewritten;
        }
        let text = lowercase_into(text, lower);
        sentences.resize_with(sentences.len().max(index + 1), Vec::new);
        sentences[index].clear();
        words.begin(side);
        let (mut first_byte, mut first_word) = (0, 0);
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
            self.tokenizer.split(&text[first_byte..end], splitter);
            if self.stem {
                splitter.shorten_each(stem);
            }
            let length = words.extend(side, splitter);
            if length > first_word {
                sentences[index].push(first_word..length);
            }
            (first_byte, first_word) = (end + 1, length);
        }
    }
}

fn stem(word: &mut [u8]) -> usize {
    if word.len() > 3 && word.is_ascii() {
        porter::stem(word)
    } else {
        word.len()
    }
}

/// Each type's precision, recall and F against one reference.
fn scores(index: usize, work: &mut Workspace) -> Result<[[f64; 3]; 4], Failure> {
    let words = &work.words.sequences;
    let (hypothesis, reference, alphabet) = (
        words.hypothesis(),
        &words.references()[index],
        words.alphabet(),
    );
    let matches = work
        .ngrams
        .matches(hypothesis, slice::from_ref(reference), alphabet, 2);
    let (unigrams, bigrams) = (matches[0], matches[1]);
    let common = work
        .lcs
        .length(reference, hypothesis, alphabet, &work.progress)?;
    let lengths = [hypothesis.len(), reference.len()];
    let of = |matches, n| {
        overlap(
            matches,
            ngrams::total(lengths[0], n),
            ngrams::total(lengths[1], n),
        )
    };

    let own = words.references().len();
    let mut scores = [of(unigrams, 1), of(bigrams, 2), of(common, 1), [0.0; 3]];
    scores[3] = if work.sentences[index].len() > 1 || work.sentences[own].len() > 1 {
        of(union_lcs_hits(index, work)?, 1)
    } else {
        scores[2]
    };
    Ok(scores)
}

/// The reference's words that lie in the longest common subsequence of their sentence with some
/// sentence of the hypothesis, each counted no more often than the hypothesis holds it.
fn union_lcs_hits(index: usize, work: &mut Workspace) -> Result<usize, Failure> {
    let words = &work.words.sequences;
    let (hypothesis, reference, alphabet) = (
        words.hypothesis(),
        &words.references()[index],
        words.alphabet(),
    );
    let sentences = |text: usize| work.sentences[text].iter().map(Range::clone);
    let lines = sentences(index)
        .len()
        .max(sentences(words.references().len()).len());
    Failure::unless_within("ROUGE", "lines", lines, MOST_LINES)?;
    let mut marks = vec![false; reference.len()];
    for theirs in sentences(index) {
        for ours in sentences(words.references().len()) {
            let (sentence, marks) = (&reference[theirs.clone()], &mut marks[theirs.clone()]);
            work.lcs
                .mark(sentence, &hypothesis[ours], alphabet, marks, &work.progress)?;
        }
    }
    let marked = reference
        .iter()
        .zip(marks)
        .filter_map(|(&word, mark)| mark.then_some(word));
    Ok(work
        .ngrams
        .matches(hypothesis, &[marked.collect()], alphabet, 1)[0])
}

impl Formula for Rouge {
    fn definitions(&self) -> &'static [Definition] {
        &ROUGE
    }

    fn width(&self) -> usize {
        SEGMENTS + 1
    }

    fn score(&self, output: usize, sum: &[f64]) -> f64 {
        sum[3 * output + 2] / sum[SEGMENTS]
    }

    fn signature(&self, _: bool) -> String {
        format!(
            "case:lc|tok:{}|stem:{}",
            self.tokenizer,
            yes_or_no(self.stem)
        )
    }

    fn details(&self, output: usize, sum: &[f64]) -> Vec<(&'static str, Detail)> {
        mean_overlap(&sum[3 * output..], sum[SEGMENTS])
    }

    fn explain(&self, output: usize, sum: &[f64]) -> Vec<String> {
        let (shared, unit) = [
            ("shared words", "words"),
            ("shared word pairs", "word pairs"),
            ("longest common subsequence", "words"),
            ("union of the lines' longest common subsequences", "words"),
        ][output];
        let [p, r] = ["output", "reference"].map(|side| format!("{shared} / {side} {unit}"));
        explain_mean_overlap(&sum[3 * output..], sum[SEGMENTS], [&p, &r])
    }
}

impl Metric for Rouge {
    fn prepare(&self, references: &[&str], work: &mut Workspace) {
        work.words.reset();
        for (index, reference) in references.iter().enumerate() {
            self.read(Side::Reference, index, reference, work);
        }
    }

    /// Takes, for each type, the reference with the best F, the first on a tie.
    fn compare(
        &self,
        references: &[&str],
        hypothesis: &str,
        work: &mut Workspace,
        row: &mut [f64],
    ) -> Result<(), Failure> {
        self.read(Side::Hypothesis, references.len(), hypothesis, work);
        Failure::unless_within("ROUGE", "words", work.words.sequences.longest(), MOST_WORDS)?;
        let mut best = scores(0, work)?;
        for reference in 1..references.len() {
            for (best, other) in best.iter_mut().zip(scores(reference, work)?) {
                if other[2] > best[2] {
                    *best = other;
                }
            }
        }
        row[..SEGMENTS].copy_from_slice(best.as_flattened());
        row[SEGMENTS] = 1.0;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::metric::statistics;
    use super::*;

    /// Section 3.2 of the paper.
    #[test]
    fn the_union_covers_four_words_of_five() {
        let row = statistics(
            &Rouge::default(),
            &["w1 w2 w3 w4 w5"],
            "w1 w2 w6 w7 w8\nw1 w3 w8 w9 w5",
        );
        assert_eq!(row[9..11], [0.4, 0.8]);
    }

    #[test]
    fn every_script_counts() {
        let recall =
            |reference, hypothesis| statistics(&Rouge::default(), &[reference], hypothesis)[1];
        assert_eq!(recall("Добрый вечер!", "добрый день"), 0.5);
        assert_eq!(recall("天气很好。", "天气不好"), 0.75);
        assert_eq!(recall("café ❤️", "cafe\u{301}"), 1.0);
        assert_eq!(recall("किताब पढ़ो", "किताब"), 0.5);
    }
}

//! Scoring sentences with a back-off model.

use std::f64::consts::LN_10;
use std::ops::Range;

use rayon::prelude::*;

use super::index::{BATCH, Entry, Index, Key, mix};
use super::sentence::{inner_word, words};
use super::tables::{Table, Tables, Weights};
use super::vocabulary::{BEGIN, END, UNKNOWN, Vocabulary, WordId};
use super::{Error, MAX_ORDER};

/// A back-off n-gram model, indexed for scoring.
#[derive(Debug)]
pub struct NgramModel {
    vocabulary: Vocabulary,
    /// By word number.
    unigrams: Vec<Weights>,
    /// From order 2.
    longer: Vec<Index>,
    fingerprint: u64,
}

/// One prediction in a sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct ScoredWord {
    /// The word's bytes in the sentence; empty for `</s>`.
    pub span: Range<usize>,
    /// The natural logarithm of its probability.
    pub log_probability: f64,
    /// Whether it was scored as `<unk>`.
    pub unknown: bool,
}

impl From<Tables> for NgramModel {
    fn from(mut tables: Tables) -> Self {
        let unigrams = tables.orders.remove(0).weights;
        let entries = |table: Table| {
            let entry = |(words, weights): (&[WordId], Weights)| Entry {
                key: words.iter().copied().fold(Key::default(), Key::then),
                weights,
            };
            vec![
                table
                    .words
                    .par_chunks_exact(table.length)
                    .zip(table.weights)
                    .map(entry)
                    .collect(),
            ]
        };
        Self::from_entries(
            tables.vocabulary,
            unigrams,
            tables.orders.into_iter().map(entries).collect(),
        )
    }
}

impl NgramModel {
    /// `longer` has each order's entries, from order 2, in any number of pieces.
    pub(super) fn from_entries(
        vocabulary: Vocabulary,
        unigrams: Vec<Weights>,
        longer: Vec<Vec<Vec<Entry>>>,
    ) -> Self {
        let words = (0..).zip(&unigrams).map(|(word, &weights)| {
            let entry = Entry {
                key: Key::default().then(word),
                weights,
            };
            let spelling = vocabulary
                .spelling(word)
                .iter()
                .map(|&byte| u64::from(byte));
            spelling.fold(entry.hash(), mix)
        });
        let index = |pieces: Vec<Vec<Entry>>| {
            let hashes = pieces.iter().flatten().map(Entry::hash);
            (hashes.fold(0, u64::wrapping_add), Index::new(pieces))
        };
        let (hashes, longer): (Vec<u64>, _) =
            longer.into_par_iter().with_max_len(1).map(index).unzip();
        Self {
            fingerprint: words.chain(hashes).fold(0, mix),
            vocabulary,
            unigrams,
            longer,
        }
    }

    /// The length of its longest n-grams.
    pub fn order(&self) -> usize {
        self.longer.len() + 1
    }

    /// A hash of its words, n-grams and weights, for signatures.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Whether every word is valid UTF-8, as it must be to match any text.
    pub fn is_utf8(&self) -> bool {
        (0..self.vocabulary.len() as WordId)
            .all(|word| str::from_utf8(self.vocabulary.spelling(word)).is_ok())
    }

    /// Scores each word of `sentence`, which carries no markers, and then `</s>`.
    pub fn score(&self, sentence: &str, mut each: impl FnMut(ScoredWord)) -> Result<(), Error> {
        let numbered = words(sentence.as_bytes()).map(|word| {
            let number = inner_word(self.vocabulary.find(word).unwrap_or(UNKNOWN))?;
            Ok((number, word.start..word.start + word.bytes.len()))
        });
        let mut tokens = numbered.chain([Ok::<_, Error>((END, sentence.len()..sentence.len()))]);

        let mut log10_backoffs = [0.0; MAX_ORDER];
        let mut ngrams = Ngrams::new(self.order());
        self.log10_probability(BEGIN, ngrams.advance(BEGIN), &mut log10_backoffs);
        let mut ahead = ngrams.clone();
        let mut batch = Vec::with_capacity(BATCH);
        loop {
            for token in tokens.by_ref().take(BATCH) {
                batch.push(token?);
            }
            if batch.is_empty() {
                return Ok(());
            }
            for &(word, _) in &batch {
                let longer = self.longer.iter().zip(ahead.advance(word));
                longer.for_each(|(index, &key)| index.fetch(key));
            }
            for (word, span) in batch.drain(..) {
                let log10 = self.log10_probability(word, ngrams.advance(word), &mut log10_backoffs);
                each(ScoredWord {
                    span,
                    log_probability: log10 * LN_10,
                    unknown: word == UNKNOWN,
                });
            }
        }
    }

    /// That of the longest listed n-gram that `word` ends, times the back-off weights of all longer
    /// contexts. Those stand in `log10_backoffs` by length, and are replaced by the next word's.
    #[inline]
    fn log10_probability(&self, word: WordId, ngrams: &[Key], log10_backoffs: &mut [f32]) -> f64 {
        let unigram = self.unigrams[word as usize];
        let mut log10_probability = f64::from(unigram.log10_probability);
        let mut context_backoff = std::mem::replace(&mut log10_backoffs[0], unigram.log10_backoff);
        // Every length is tried, since a pruned model may list an n-gram without its suffix.
        for ((index, &key), backoff) in self.longer.iter().zip(ngrams).zip(&mut log10_backoffs[1..])
        {
            let weights = index.get(key);
            log10_probability = match weights {
                Some(weights) => f64::from(weights.log10_probability),
                None => log10_probability + f64::from(context_backoff),
            };
            context_backoff = std::mem::replace(backoff, weights.unwrap_or_default().log10_backoff);
        }
        log10_probability
    }
}

/// The n-grams that end at the last word so far.
#[derive(Clone)]
struct Ngrams {
    /// By length, from 1.
    keys: [Key; MAX_ORDER],
    longest: usize,
    order: usize,
}

impl Ngrams {
    fn new(order: usize) -> Self {
        Self {
            keys: [Key::default(); MAX_ORDER],
            longest: 0,
            order,
        }
    }

    /// Appends `word`, and gives the keys of the n-grams of two words and more that it ends.
    #[inline]
    fn advance(&mut self, word: WordId) -> &[Key] {
        self.longest = self.order.min(self.longest + 1);
        let mut context = Key::default();
        for key in &mut self.keys[..self.longest] {
            context = std::mem::replace(key, context.then(word));
        }
        &self.keys[1..self.longest]
    }
}

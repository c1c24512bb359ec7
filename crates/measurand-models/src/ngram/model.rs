//! Scoring sentences with a back-off model.

use std::f64::consts::LN_10;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

use super::sentence::{inner_word, words};
use super::tables::{Table, Tables, Weights};
use super::vocabulary::{BEGIN, END, UNKNOWN, WordId};
use super::{Error, MAX_ORDER};

/// A back-off n-gram model, indexed for scoring.
#[derive(Debug)]
pub struct NgramModel {
    tables: Tables,
    /// The rows of each table from order 2, by their words.
    indexes: Vec<HashTable<u32>>,
    hasher: RandomState,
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

impl NgramModel {
    /// Indexes `tables`.
    pub fn new(tables: Tables) -> Self {
        let hasher = RandomState::default();
        let indexes = tables.orders[1..]
            .par_iter()
            .with_max_len(1)
            .map(|table| index(table, &hasher))
            .collect();
        Self {
            tables,
            indexes,
            hasher,
        }
    }

    /// Its n-grams and their weights.
    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// The length of its longest n-grams.
    pub fn order(&self) -> usize {
        self.tables.orders.len()
    }

    /// The number of words that it predicts, `</s>` and `<unk>` among them.
    pub fn vocabulary_size(&self) -> usize {
        self.tables.vocabulary.len() - 1
    }

    /// Scores each word of `sentence`, which carries no markers, and then `</s>`.
    pub fn score(&self, sentence: &str, mut each: impl FnMut(ScoredWord)) -> Result<(), Error> {
        let mut history = History::new(self);
        let mut predict = |word, span| {
            each(ScoredWord {
                span,
                log_probability: history.advance(word) * LN_10,
                unknown: word == UNKNOWN,
            });
        };
        for word in words(sentence.as_bytes()) {
            let id = self.tables.vocabulary.find(word).unwrap_or(UNKNOWN);
            predict(inner_word(id)?, word.start..word.start + word.bytes.len());
        }
        predict(END, sentence.len()..sentence.len());
        Ok(())
    }

    fn find(&self, ngram: &[WordId]) -> Option<Weights> {
        let table = &self.tables.orders[ngram.len() - 1];
        let row = match ngram {
            [word] => word,
            _ => self.indexes[ngram.len() - 2].find(self.hasher.hash_one(ngram), |&row| {
                same_words(table.ngram(row as usize), ngram)
            })?,
        };
        Some(table.weights[*row as usize])
    }
}

/// For so few words, a loop is quicker than a call to `memcmp`.
fn same_words(a: &[WordId], b: &[WordId]) -> bool {
    a.iter().zip(b).all(|(a, b)| a == b)
}

/// Of an n-gram that is listed twice the first counts, as in KenLM.
fn index(table: &Table, hasher: &RandomState) -> HashTable<u32> {
    let mut index = HashTable::with_capacity(table.len());
    let ngram_of = |row: &u32| table.ngram(*row as usize);
    for (row, ngram) in table.words.chunks_exact(table.length).enumerate() {
        let same = |row: &u32| same_words(ngram_of(row), ngram);
        let rehash = |row: &u32| hasher.hash_one(ngram_of(row));
        index
            .entry(hasher.hash_one(ngram), same, rehash)
            .or_insert(row as u32);
    }
    index
}

/// The words so far that can still matter.
struct History<'a> {
    model: &'a NgramModel,
    words: [WordId; MAX_ORDER],
    length: usize,
    /// The back-off weight of the last `n` words, by `n`.
    log10_backoffs: [f32; MAX_ORDER + 1],
}

impl<'a> History<'a> {
    fn new(model: &'a NgramModel) -> Self {
        let mut history = Self {
            model,
            words: [UNKNOWN; MAX_ORDER],
            length: 0,
            log10_backoffs: [0.0; MAX_ORDER + 1],
        };
        history.advance(BEGIN);
        history
    }

    /// Appends `word` and gives its log10 probability: that of the longest listed n-gram that it
    /// ends, times the back-off weights of all longer contexts.
    fn advance(&mut self, word: WordId) -> f64 {
        if self.length == self.model.order() {
            self.words.copy_within(1..self.length, 0);
            self.length -= 1;
        }
        self.words[self.length] = word;
        self.length += 1;

        // Every length is tried, since a pruned model may list an n-gram without its suffix.
        let mut log10_probability = 0.0;
        let mut context_backoff = 0.0;
        for n in 1..=self.length {
            let weights = self.model.find(&self.words[self.length - n..self.length]);
            log10_probability = match weights {
                Some(weights) => f64::from(weights.log10_probability),
                None => log10_probability + f64::from(context_backoff),
            };
            let backoff = weights.map_or(0.0, |weights| weights.log10_backoff);
            context_backoff = std::mem::replace(&mut self.log10_backoffs[n], backoff);
        }
        log10_probability
    }
}

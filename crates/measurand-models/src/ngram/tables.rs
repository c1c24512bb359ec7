//! A back-off model as an ARPA file lists it.

use super::vocabulary::{Vocabulary, WordId};

/// The n-grams of a back-off model, with their probabilities and back-off weights.
#[derive(Clone, Debug)]
pub struct Tables {
    pub(super) vocabulary: Vocabulary,
    /// From order 1, whose table lists every word of the vocabulary by its number.
    pub(super) orders: Vec<Table>,
}

/// The n-grams of one length.
#[derive(Clone, Debug)]
pub(super) struct Table {
    pub length: usize,
    /// `length` words for each n-gram.
    pub words: Vec<WordId>,
    pub weights: Vec<Weights>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Weights {
    /// Of the n-gram's last word after the others.
    pub log10_probability: f32,
    /// Paid by a word that follows this n-gram and is not listed after it.
    pub log10_backoff: f32,
}

impl Table {
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn ngram(&self, index: usize) -> &[WordId] {
        &self.words[index * self.length..][..self.length]
    }
}

//! A back-off model as an ARPA file lists it.

use rayon::prelude::*;

use super::vocabulary::{Vocabulary, WordId};

/// The n-grams of a back-off model, with their probabilities and back-off weights.
#[derive(Clone, Debug)]
pub struct Tables {
    pub(super) vocabulary: Vocabulary,
    /// From order 1, whose table lists every word of the vocabulary by its number.
    pub(super) orders: Vec<Table>,
}

impl Tables {
    /// How many n-grams there are of each order, from 1.
    pub fn counts(&self) -> Vec<usize> {
        self.orders.iter().map(Table::len).collect()
    }

    /// Whether every word is valid UTF-8, as it must be to match any text.
    pub fn is_utf8(&self) -> bool {
        (0..self.vocabulary.len() as WordId)
            .all(|word| str::from_utf8(self.vocabulary.spelling(word)).is_ok())
    }

    /// A hash of the words, n-grams and weights, for signatures.
    pub fn fingerprint(&self) -> u64 {
        let of_table = |table: &Table| {
            let weights = table.weights.iter().flat_map(|weights| {
                [weights.log10_probability, weights.log10_backoff].map(f32::to_bits)
            });
            hash(table.words.iter().copied().chain(weights).map(u64::from))
        };
        let tables: Vec<u64> = self.orders.par_iter().map(of_table).collect();
        let spellings = (0..self.vocabulary.len() as WordId).map(|word| {
            hash(
                self.vocabulary
                    .spelling(word)
                    .iter()
                    .copied()
                    .map(u64::from),
            )
        });
        hash(spellings.chain(tables))
    }
}

/// FNV-1a over whole numbers, which unlike a hash table's hasher is the same in every release.
fn hash(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(0xcbf2_9ce4_8422_2325, |hash, number| {
        (hash ^ number).wrapping_mul(0x0100_0000_01b3)
    })
}

/// The n-grams of one length.
#[derive(Clone, Debug)]
pub(super) struct Table {
    pub length: usize,
    /// `length` words for each n-gram.
    pub words: Vec<WordId>,
    pub weights: Vec<Weights>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Weights {
    /// Of the n-gram's last word after the others.
    pub log10_probability: f32,
    /// Paid by a word that follows this n-gram and is not listed after it.
    pub log10_backoff: f32,
}

impl Table {
    pub fn new(length: usize) -> Self {
        Self {
            length,
            words: Vec::new(),
            weights: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn ngram(&self, index: usize) -> &[WordId] {
        &self.words[index * self.length..][..self.length]
    }
}

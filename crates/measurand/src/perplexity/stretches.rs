//! Contiguous stretches of text, which are resampled in place of documents where those are few.
//!
//! A document's length is not known until it ends, nor the whole text's until the last shard is
//! merged. So each document is kept in fine slices, which a report joins into stretches. Slices are
//! bounded by bytes, and so are the same for models that tokenize differently.

use measurand_metrics::perplexity::Statistics;
use serde::{Deserialize, Serialize};

use crate::ledger::{Entry, Ledger};

/// About this many stretches are resampled; from this many documents on, the documents are.
pub(super) const STRETCHES: usize = 30;
/// Shorter slices would be a few words, which are far from independent.
const SHORTEST_SLICE_BYTES: u64 = 64;
const MOST_SLICES: u64 = 512;

/// Statistics by place in one document. Slices double in width to stay few.
#[derive(Clone, Debug)]
pub(super) struct Slices {
    width: u64,
    sums: Vec<Statistics>,
}

impl Default for Slices {
    fn default() -> Self {
        Self {
            width: SHORTEST_SLICE_BYTES,
            sums: Vec::new(),
        }
    }
}

impl Slices {
    /// The slice that holds the byte at `offset`.
    pub fn at(&mut self, offset: u64) -> &mut Statistics {
        while offset >= self.width * MOST_SLICES {
            self.widen();
        }
        let index = (offset / self.width) as usize;
        if index >= self.sums.len() {
            self.sums.resize(index + 1, Statistics::default());
        }
        &mut self.sums[index]
    }

    pub fn add(&mut self, mut other: Self) {
        self.widen_to(other.width);
        other.widen_to(self.width);
        for (index, sum) in (0..).zip(other.sums) {
            *self.at(index * other.width) += sum;
        }
    }

    fn widen_to(&mut self, width: u64) {
        while self.width < width {
            self.widen();
        }
    }

    fn widen(&mut self) {
        self.width *= 2;
        self.sums = (self.sums.chunks(2).map(|pair| pair.iter().copied().sum())).collect();
    }
}

/// One document of a few.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SlicedDocument {
    group: Option<String>,
    /// Each slice's statistics for every system, as a row of the ledger.
    slices: Vec<Vec<f64>>,
}

impl SlicedDocument {
    pub fn new(group: Option<&str>, mut systems: Vec<Slices>) -> Self {
        let width = systems.iter().map(|slices| slices.width).max().unwrap_or(0);
        systems.iter_mut().for_each(|slices| slices.widen_to(width));
        let count = systems
            .iter()
            .fold(1, |most, slices| slices.sums.len().max(most));
        let row = |index: usize| {
            let sum = |slices: &Slices| slices.sums.get(index).copied().unwrap_or_default();
            systems
                .iter()
                .flat_map(|slices| sum(slices).to_row())
                .collect()
        };
        Self {
            group: group.map(str::to_owned),
            slices: (0..count).map(row).collect(),
        }
    }

    pub fn is_valid(&self, systems: usize) -> bool {
        let fits = |row: &Vec<f64>| row.len() == systems * Statistics::WIDTH;
        !self.slices.is_empty() && self.slices.iter().all(fits)
    }

    fn tokens(&self) -> f64 {
        self.slices.iter().map(|row| tokens(row)).sum()
    }

    /// Up to `count` rows, of about the same number of scored tokens.
    fn stretches(&self, count: usize) -> Vec<Vec<f64>> {
        let total = self.tokens();
        let mut stretches: Vec<Vec<f64>> = Vec::new();
        let (mut before, mut current) = (0.0, None);
        for row in &self.slices {
            let index = Some(((before * count as f64 / total) as usize).min(count - 1));
            match stretches.last_mut() {
                Some(sum) if index == current || before == total => {
                    sum.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
                }
                _ => stretches.push(row.clone()),
            }
            (before, current) = (before + tokens(row), index);
        }
        stretches
    }
}

fn tokens(row: &[f64]) -> f64 {
    let systems = row.chunks_exact(Statistics::WIDTH);
    systems
        .map(|row| Statistics::from_row(row).scored.tokens)
        .sum()
}

/// A ledger whose units are stretches, shared out among `documents` by their length.
pub(super) fn ledger(systems: &[String], documents: &[SlicedDocument]) -> Ledger {
    let total: f64 = documents.iter().map(SlicedDocument::tokens).sum();
    let mut ledger = Ledger::new(systems.to_vec(), Statistics::WIDTH);
    for document in documents {
        let share = STRETCHES as f64 * document.tokens() / total;
        let stretches = document.stretches((share.round() as usize).max(1));
        for (index, row) in stretches.iter().enumerate() {
            let entry = Entry {
                items: u64::from(index == 0),
                group: document.group.as_deref(),
                cluster: None,
            };
            ledger.push(row, entry);
        }
    }
    ledger
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A system with a token, of surprisal 1 a byte, every `bytes`.
    fn system(length: u64, bytes: u64) -> Slices {
        let mut slices = Slices::default();
        for offset in (0..length).step_by(bytes as usize) {
            slices.at(offset).scored.add(-(bytes as f64));
        }
        slices
    }

    #[test]
    fn systems_with_different_tokens_share_even_stretches() {
        let length = 1_000_000;
        let document = SlicedDocument::new(None, vec![system(length, 2), system(length, 8)]);
        assert!(document.slices.len() <= MOST_SLICES as usize);
        let stretches = document.stretches(STRETCHES);
        assert_eq!(stretches.len(), STRETCHES);
        let surprisal = |row: &[f64]| Statistics::from_row(row).scored.surprisal();
        for row in &stretches {
            assert_eq!(surprisal(row), surprisal(&row[Statistics::WIDTH..]));
            assert!((surprisal(row) * 30.0 / length as f64 - 1.0).abs() < 0.1);
        }
        assert_eq!(
            stretches.iter().map(|row| surprisal(row)).sum::<f64>(),
            length as f64
        );
    }

    #[test]
    fn a_short_text_is_not_cut_into_single_words() {
        let document = SlicedDocument::new(None, vec![system(150, 5)]);
        assert_eq!(document.stretches(STRETCHES).len(), 3);
    }
}

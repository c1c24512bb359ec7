//! The distinct rows seen, each with its count: a joint table that holds no zeros.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use serde::{Deserialize, Serialize};

use crate::Result;

/// The place in a key of the true answer.
pub const TRUTH: usize = 0;
/// The place of the group.
pub const GROUP: usize = 1;
/// The place of the cluster.
pub const CLUSTER: usize = 2;
/// The place of the weight's magnitude. Rows of like weight can be resampled as if they were equal.
pub const BAND: usize = 3;
/// The place of the first system's answer; the other systems' follow.
pub const PREDICTED: usize = 4;

/// Distinct keys of one length, in the order first seen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cells {
    width: usize,
    keys: Vec<u32>,
    /// The number of items in each cell.
    pub counts: Vec<u64>,
    /// Their total weight.
    pub weights: Vec<f64>,
    #[serde(skip)]
    index: HashTable<u32>,
}

fn hash(key: &[u32]) -> u64 {
    FixedState::default().hash_one(key)
}

impl Cells {
    pub fn new(predictions: usize) -> Self {
        Self {
            width: PREDICTED + predictions,
            keys: Vec::new(),
            counts: Vec::new(),
            weights: Vec::new(),
            index: HashTable::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.counts.len()
    }

    /// The length of a key.
    pub fn width(&self) -> usize {
        self.width
    }

    pub fn key(&self, cell: u32) -> &[u32] {
        &self.keys[cell as usize * self.width..][..self.width]
    }

    pub fn keys(&self) -> std::slice::ChunksExact<'_, u32> {
        self.keys.chunks_exact(self.width)
    }

    /// The cell that has `key`, which is made if it is new.
    #[inline]
    pub fn find(&mut self, key: &[u32]) -> u32 {
        let (width, next) = (self.width, self.len() as u32);
        let key_of = |cell: &u32| &self.keys[*cell as usize * width..][..width];
        for cell in self.index.len() as u32..next {
            self.index
                .insert_unique(hash(key_of(&cell)), cell, |cell| hash(key_of(cell)));
        }
        let is_same = |cell: &u32| {
            key_of(cell)
                .iter()
                .zip(key)
                .fold(0, |bits, (a, b)| bits | (a ^ b))
                == 0
        };
        match self
            .index
            .entry(hash(key), is_same, |cell| hash(key_of(cell)))
        {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(place) => place.insert(next),
        };
        self.keys.extend_from_slice(key);
        self.counts.push(0);
        self.weights.push(0.0);
        next
    }

    /// Adds items to the cell that has `key`, and returns that cell.
    pub fn add(&mut self, key: &[u32], count: u64, weight: f64) -> u32 {
        let cell = self.find(key);
        self.counts[cell as usize] = self.counts[cell as usize].saturating_add(count);
        self.weights[cell as usize] += weight;
        cell
    }

    /// Adds the items of cells that use the same codes.
    pub fn add_all(&mut self, other: &Self) {
        for (key, (&count, &weight)) in other.keys().zip(other.counts.iter().zip(&other.weights)) {
            self.add(key, count, weight);
        }
    }

    /// Adds each row to its cell, if that is one of these. Empty `weights` or `frequencies` are all 1.
    pub fn add_rows(&mut self, cells: &[u32], weights: &[f64], frequencies: &[u64]) {
        if weights.is_empty() && self.len() < cells.len() / 8 {
            return self.add_plain_rows(cells);
        }
        for (row, &cell) in cells.iter().enumerate() {
            if let Some(count) = self.counts.get_mut(cell as usize) {
                *count = count.saturating_add(frequencies.get(row).copied().unwrap_or(1));
                self.weights[cell as usize] += weights.get(row).copied().unwrap_or(1.0);
            }
        }
    }

    /// Rows take turns among four counters, so that one need not wait for the last one's sum.
    fn add_plain_rows(&mut self, cells: &[u32]) {
        let mut counters = vec![[0_u32; 4]; self.len() + 1];
        let (fours, rest) = cells.as_chunks::<4>();
        for four in fours.iter().map(|four| &four[..]).chain([rest]) {
            four.iter().enumerate().for_each(|(turn, &cell)| {
                counters[(cell as usize).min(self.counts.len())][turn] += 1
            });
        }
        for ((count, weight), counters) in
            self.counts.iter_mut().zip(&mut self.weights).zip(counters)
        {
            let rows: u32 = counters.iter().sum();
            *count += u64::from(rows);
            *weight += f64::from(rows);
        }
    }

    /// The same cells with the truth and the predictions recoded. Some keys may then be equal.
    pub fn recoded(&self, recode: impl Fn(u32) -> u32) -> Self {
        let mut keys = self.keys.clone();
        for key in keys.chunks_exact_mut(self.width) {
            key[TRUTH] = recode(key[TRUTH]);
            key[PREDICTED..]
                .iter_mut()
                .for_each(|code| *code = recode(*code));
        }
        Self {
            width: self.width,
            keys,
            counts: self.counts.clone(),
            weights: self.weights.clone(),
            index: HashTable::new(),
        }
    }

    pub fn is_valid(&self, predictions: usize) -> bool {
        self.width == PREDICTED + predictions
            && self.keys.len() == self.len() * self.width
            && self.weights.len() == self.len()
            && self.weights.iter().all(|weight| *weight >= 0.0)
            && !self.counts.contains(&0)
    }
}

/// Finds the cells of many rows at once. While codes are small it remembers them in a plain array.
pub struct Finder {
    /// The bits that each column takes in an index into `known`.
    bits: Vec<u32>,
    known: Vec<u32>,
    most_bits: u32,
}

impl Finder {
    const UNKNOWN: u32 = u32::MAX;

    /// For about this many rows in all, which bounds the array that is worth clearing.
    pub fn new(rows: usize) -> Self {
        Self {
            bits: Vec::new(),
            known: Vec::new(),
            most_bits: (rows.max(1).ilog2() + 4).min(20),
        }
    }

    /// Writes each row's cell. `columns` hold a code a row, or nothing for all zeros.
    ///
    /// `find` is asked at least for the first row of each key.
    pub fn find_all(
        &mut self,
        columns: &[Vec<u32>],
        cells: &mut [u32],
        mut find: impl FnMut(usize, &[u32]) -> Result<u32>,
    ) -> Result<()> {
        let mut key = vec![0; columns.len()];
        let mut find_row = |row: usize| {
            key.iter_mut()
                .zip(columns)
                .for_each(|(code, column)| *code = column.get(row).copied().unwrap_or(0));
            find(row, &key)
        };
        if !self.fit(columns) {
            return (cells.iter_mut().enumerate())
                .try_for_each(|(row, cell)| find_row(row).map(|found| *cell = found));
        }
        cells.fill(0);
        for (column, &bits) in columns.iter().zip(&self.bits) {
            cells
                .iter_mut()
                .zip(column)
                .for_each(|(index, &code)| *index = *index << bits | code);
        }
        for (row, cell) in cells.iter_mut().enumerate() {
            let known = &mut self.known[*cell as usize];
            if *known == Self::UNKNOWN {
                std::hint::cold_path();
                *known = find_row(row)?;
            }
            *cell = *known;
        }
        Ok(())
    }

    /// Widens the array to hold these codes, unless it would be too large.
    fn fit(&mut self, columns: &[Vec<u32>]) -> bool {
        self.bits.resize(columns.len(), 0);
        let mut has_grown = self.known.is_empty();
        for (column, bits) in columns.iter().zip(&mut self.bits) {
            let needed = u32::BITS
                - column
                    .iter()
                    .fold(0, |all, code| all | code)
                    .leading_zeros();
            has_grown |= needed > *bits;
            *bits = needed.max(*bits);
        }
        let total: u32 = self.bits.iter().sum();
        if total <= self.most_bits && has_grown {
            self.known = vec![Self::UNKNOWN; 1 << total];
        }
        total <= self.most_bits
    }
}

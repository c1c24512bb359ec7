//! The columns of numbers beside the labels: scores, weights and frequencies.

use std::ops::Range;

use measurand_input::Column;

use super::{Block, Shape};
use crate::Result;
use crate::classification::Data;

/// An f64 holds every whole number up to this one.
const MOST_FREQUENT: f64 = (1_u64 << 53) as f64;

/// The band of a row that lacks a number.
pub const INCOMPLETE: u32 = 1;
/// The band of a row that stands for no items.
pub const ABSENT: u32 = 2;

/// The band of a weight. Those in one band are within half of each other, or 2^62 apart, so taking
/// each as their mean loses about a hundredth of their variance.
fn band(weight: f64) -> u32 {
    if weight == 0.0 {
        3
    } else {
        4 + (weight.to_bits() >> 51) as u32 % 124
    }
}

/// The scores, weights and frequencies of the rows.
pub struct Numbers {
    pub block: Block,
    /// Each row's band, unless all are the same.
    pub bands: Vec<u32>,
    /// Whether some score is missing.
    pub has_gaps: bool,
}

impl Numbers {
    pub fn read(data: &Data, rows: Range<usize>, shape: &Shape) -> Result<Self> {
        let mut block = Block::default();
        block
            .scores
            .reserve_exact(rows.len() * shape.systems * shape.score_width);
        for scores in data.systems.iter().flat_map(|system| &system.scores) {
            scores.read(rows.clone(), &mut block.scores)?;
        }
        let has_gaps = block
            .scores
            .iter()
            .fold(false, |any, score| any | score.is_nan());
        let mut bands = Vec::new();
        if has_gaps || shape.has_weights || shape.has_frequencies {
            bands.resize(rows.len(), 0);
        }
        if let Some(column) = &data.weight {
            block.weights = checked(
                column,
                &rows,
                |weight| weight.is_finite(),
                "a weight is a finite number, 0 or more",
            )?;
            bands
                .iter_mut()
                .zip(&block.weights)
                .for_each(|(code, &weight)| *code = band(weight));
        }
        if let Some(column) = &data.frequency {
            let is_count = |count: f64| count.fract() == 0.0 && count <= MOST_FREQUENT;
            let counts = checked(
                column,
                &rows,
                is_count,
                "a frequency is a whole number from 0 to 2^53; for others use --weight",
            )?;
            block.weights.resize(rows.len(), 1.0);
            block
                .weights
                .iter_mut()
                .zip(&counts)
                .for_each(|(weight, count)| *weight *= count);
            block.frequencies = counts.iter().map(|&count| count as u64).collect();
        }
        let gappy = block
            .scores
            .chunks_exact(rows.len())
            .filter(|_| has_gaps)
            .chain([&block.weights[..]]);
        for column in gappy {
            bands
                .iter_mut()
                .zip(column)
                .filter(|(_, number)| number.is_nan())
                .for_each(|(code, _)| *code = INCOMPLETE);
        }
        for (row, code) in bands.iter_mut().enumerate().take(block.frequencies.len()) {
            if block.frequencies[row] == 0 && !block.weights[row].is_nan() {
                *code = ABSENT;
            }
        }
        Ok(Self {
            block,
            bands,
            has_gaps,
        })
    }
}

/// The numbers of `rows`, each of which is missing, or else not negative and allowed.
fn checked(
    column: &Column,
    rows: &Range<usize>,
    is_allowed: impl Fn(f64) -> bool,
    rule: &str,
) -> Result<Vec<f64>> {
    let numbers = column.slice(rows.clone()).numbers()?.into_owned();
    match numbers
        .iter()
        .position(|&number| !(number.is_nan() || number >= 0.0 && is_allowed(number)))
    {
        Some(row) => Err(column
            .error(
                rows.start + row,
                format!("found {}, but {rule}", numbers[row]),
            )
            .into()),
        None => Ok(numbers),
    }
}

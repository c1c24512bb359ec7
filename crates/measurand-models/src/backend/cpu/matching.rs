//! Dot products between the unit vectors of two sentences.

use std::ops::Range;

use rayon::prelude::*;

use super::Cpu;
use super::kernel::{Rows, TILE_ROWS};
use super::panels::{Panels, STRIP};
use super::tensor::Tensor;
use crate::Result;
use crate::backend::Matches;

/// The candidate's tokens whose similarities are held at once.
const ROW_BLOCK: usize = 40 * TILE_ROWS;

/// A sentence's unit vectors, end to end.
#[derive(Clone)]
pub(crate) struct Vectors {
    values: Vec<f32>,
    width: usize,
}

impl Vectors {
    /// `rows` of `width` values at unit length. A row of zeros stays as it is.
    pub fn new<'a>(rows: impl ExactSizeIterator<Item = &'a [f32]>, width: usize) -> Self {
        let mut values = Vec::with_capacity(rows.len() * width);
        for row in rows {
            let squares = row.iter().map(|&value| f64::from(value).powi(2));
            let length = squares.sum::<f64>().sqrt();
            let scale = if length == 0.0 { 0.0 } else { length.recip() };
            values.extend(row.iter().map(|&value| (f64::from(value) * scale) as f32));
        }
        Self { values, width }
    }

    pub(super) fn is_finite(&self) -> bool {
        self.values.iter().all(|value| value.is_finite())
    }

    pub(super) fn join(parts: &[(&Self, Range<usize>)]) -> Self {
        let width = parts.first().map_or(1, |(part, _)| part.width);
        let parts = parts.iter();
        let parts = parts.map(|(part, rows)| &part.values[rows.start * width..rows.end * width]);
        let values = parts.collect::<Vec<_>>().concat();
        Self { values, width }
    }

    fn len(&self) -> usize {
        self.values.len() / self.width
    }

    fn rows(&self) -> Rows<'_> {
        Rows {
            words: &self.values,
            stride: self.width,
            count: self.len(),
        }
    }
}

/// Calls `visit` with each of the candidate's tokens and its similarities to the reference's `tokens`.
fn each_similarity(
    cpu: &Cpu,
    candidate: &Vectors,
    reference: &Vectors,
    tokens: Range<usize>,
    mut visit: impl FnMut(usize, &[f32]),
) -> Result<()> {
    let width = reference.width;
    let column = |index: usize| &reference.values[(tokens.start + index) * width..];
    let panels = Panels::of_columns(cpu.simd, &cpu.pool, width, tokens.len(), column)?;
    let mut products = Tensor::scratch(&cpu.pool, ROW_BLOCK, STRIP)?;
    for first in (0..candidate.len()).step_by(ROW_BLOCK) {
        cpu.progress.check()?;
        let rows = first..candidate.len().min(first + ROW_BLOCK);
        let left = candidate.rows().slice(rows.clone(), 0);
        panels.multiply(left, 0..tokens.len(), products.as_output());
        for row in rows {
            visit(row, &products.row(row - first)[..tokens.len()]);
        }
    }
    Ok(())
}

pub(super) fn best_matches(cpu: &Cpu, candidate: &Vectors, reference: &Vectors) -> Result<Matches> {
    let unmatched = || vec![f32::NEG_INFINITY; candidate.len()];
    let mut of_reference = vec![f32::NEG_INFINITY; reference.len()];
    let strips = of_reference.par_chunks_mut(STRIP).enumerate();
    let of_candidate = strips
        .try_fold(unmatched, |mut of_candidate, (strip, of_reference)| {
            let tokens = strip * STRIP..strip * STRIP + of_reference.len();
            each_similarity(cpu, candidate, reference, tokens, |token, similarities| {
                keep_greater(of_reference, similarities);
                of_candidate[token] = similarities
                    .iter()
                    .copied()
                    .fold(of_candidate[token], f32::max);
            })
            .map(|()| of_candidate)
        })
        .try_reduce(unmatched, |mut best, other| {
            keep_greater(&mut best, &other);
            Ok(best)
        })?;
    Ok(Matches {
        candidate: of_candidate,
        reference: of_reference,
    })
}

fn keep_greater(best: &mut [f32], other: &[f32]) {
    for (best, &other) in best.iter_mut().zip(other) {
        *best = best.max(other);
    }
}

pub(super) fn similarities(
    cpu: &Cpu,
    candidate: &Vectors,
    reference: &Vectors,
) -> Result<Vec<f32>> {
    let columns = reference.len();
    let mut all = vec![0.0; candidate.len() * columns];
    for first in (0..columns).step_by(STRIP) {
        let tokens = first..columns.min(first + STRIP);
        each_similarity(cpu, candidate, reference, tokens, |token, similarities| {
            all[token * columns + first..][..similarities.len()].copy_from_slice(similarities);
        })?;
    }
    Ok(all)
}

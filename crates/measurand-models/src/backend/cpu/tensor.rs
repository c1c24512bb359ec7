//! Rows of activations.

use rayon::prelude::*;

use super::buffer::{Buffer, Pool};
use super::kernel::Rows;
use crate::Result;

/// The floats in a cache line.
const LINE: usize = 16;

/// The fewest rows worth handing to another thread for work that only passes over them.
const ROWS_A_TASK: usize = 32;

/// A row-major matrix of floats.
pub(crate) struct Tensor {
    values: Buffer,
    rows: usize,
    width: usize,
    stride: usize,
}

impl Tensor {
    /// A tensor that holds any values.
    pub(super) fn scratch(pool: &Pool, rows: usize, width: usize) -> Result<Self> {
        // An odd number of cache lines keeps the rows of a tile out of each other's cache sets.
        let stride = (width.div_ceil(LINE) | 1) * LINE;
        Ok(Self {
            values: pool.take(rows * stride)?,
            rows,
            width,
            stride,
        })
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    /// Drops the columns from `width` on.
    pub(super) fn narrow(&mut self, width: usize) {
        self.width = self.width.min(width);
    }

    pub(super) fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.stride..][..self.width]
    }

    /// Row `index` of a batch that is held in `chunks`.
    pub(super) fn row_of(chunks: &[Self], index: usize) -> &[f32] {
        chunks[index / chunks[0].rows].row(index % chunks[0].rows)
    }

    pub(super) fn rows_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [f32]> {
        let width = self.width;
        let rows = self.values.chunks_exact_mut(self.stride);
        rows.map(move |row| &mut row[..width])
    }

    /// Calls `work` with each row and its index, in parallel.
    pub(super) fn each_row(&mut self, work: impl Fn(usize, &mut [f32]) + Sync) {
        let width = self.width;
        let rows = self.values.par_chunks_exact_mut(self.stride).enumerate();
        rows.with_min_len(ROWS_A_TASK)
            .for_each(|(index, row)| work(index, &mut row[..width]));
    }

    /// The rows as the left side of a product.
    pub(super) fn as_rows(&self) -> Rows<'_> {
        Rows {
            words: &self.values,
            stride: self.stride,
            count: self.rows,
        }
    }

    /// The rows as the output of a product: the values, and how far apart the rows are.
    pub(super) fn as_output(&mut self) -> (&mut [f32], usize) {
        (&mut self.values, self.stride)
    }
}

/// Cuts `rows` into blocks of `width` columns, which threads can then write side by side.
pub(super) fn column_blocks<'a>(
    rows: impl ExactSizeIterator<Item = &'a mut [f32]>,
    width: usize,
) -> Vec<Vec<&'a mut [f32]>> {
    let count = rows.len();
    let mut blocks = Vec::new();
    for row in rows {
        blocks.resize_with(row.len().div_ceil(width), || Vec::with_capacity(count));
        for (block, piece) in blocks.iter_mut().zip(row.chunks_mut(width)) {
            block.push(piece);
        }
    }
    blocks
}

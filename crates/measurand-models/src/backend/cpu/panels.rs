//! The right side of a matrix product, packed in the order in which the kernel reads it.

use std::ops::Range;

use rayon::prelude::*;

use super::buffer::{Buffer, Pool};
use super::kernel::{Product, Rows};
use super::simd::Simd;
use crate::Result;

/// The columns that one task takes: a whole number of panels on every instruction set.
pub(super) const STRIP: usize = 64;

/// A matrix of `depth` words by some columns. Each panel holds a few columns, a row after another.
pub(super) struct Panels {
    simd: Simd,
    words: Buffer,
    depth: usize,
}

impl Panels {
    /// Packs `strips` strips in parallel. `read` is given a strip's index and fills its columns,
    /// one after another; it may use the second argument as it likes.
    pub fn load(
        simd: Simd,
        depth: usize,
        strips: usize,
        read: impl Fn(usize, &mut [f32], &mut Vec<f32>) -> Result<()> + Sync,
    ) -> Result<Self> {
        let mut words = Buffer::zeros(strips * STRIP * depth)?;
        let scratch = || (vec![0.0; STRIP * depth], Vec::new());
        let strips = words.par_chunks_mut(STRIP * depth).enumerate();
        strips.try_for_each_init(scratch, |(columns, spare), (index, strip)| {
            read(index, columns, spare)?;
            pack(simd, depth, STRIP, |at| &columns[at * depth..], strip);
            Ok::<_, crate::Error>(())
        })?;
        Ok(Self { simd, words, depth })
    }

    /// Packs `count` columns, which `column` gives by index.
    pub fn of_columns<'a>(
        simd: Simd,
        pool: &Pool,
        depth: usize,
        count: usize,
        column: impl Fn(usize) -> &'a [f32],
    ) -> Result<Self> {
        let mut words = pool.take(count.next_multiple_of(simd.panel_width) * depth)?;
        pack(simd, depth, count, column, &mut words);
        Ok(Self { simd, words, depth })
    }

    /// Packs `rows`, which are `width` columns wide.
    pub fn of_rows(simd: Simd, pool: &Pool, width: usize, rows: &[&mut [f32]]) -> Result<Self> {
        let (depth, panel_width) = (rows.len(), simd.panel_width);
        let mut words = pool.take(width.next_multiple_of(panel_width) * depth)?;
        for (index, row) in rows.iter().enumerate() {
            for (panel, values) in row.chunks(panel_width).enumerate() {
                let place = &mut words[(panel * depth + index) * panel_width..][..panel_width];
                let (used, padding) = place.split_at_mut(values.len());
                used.copy_from_slice(values);
                padding.fill(0.0);
            }
        }
        Ok(Self { simd, words, depth })
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Copies one column out.
    pub fn read_column(&self, column: usize, words: &mut [f32]) {
        let width = self.simd.panel_width;
        let panel = &self.words[column / width * width * self.depth..];
        for (word, row) in words.iter_mut().zip(panel.chunks_exact(width)) {
            *word = row[column % width];
        }
    }

    /// The product of `left` with the words `depth` of `columns`, ready to run.
    ///
    /// `left` begins at the first of those words. `columns` begins with a panel, and the output
    /// has room for its last panel in full.
    pub fn product<'a>(
        &'a self,
        left: Rows<'a>,
        depth: Range<usize>,
        columns: Range<usize>,
        (output, output_stride): (&'a mut [f32], usize),
    ) -> Product<'a> {
        let width = self.simd.panel_width;
        debug_assert!(columns.start.is_multiple_of(width));
        Product {
            left,
            panels: &self.words[columns.start * self.depth + depth.start * width..],
            panel_stride: width * self.depth,
            panel_count: columns.len().div_ceil(width),
            depth: depth.len(),
            output,
            output_stride,
            accumulate: false,
        }
    }

    /// Multiplies `left` by `columns` of floats, a strip at a time so that it stays in cache.
    pub fn multiply(&self, left: Rows<'_>, columns: Range<usize>, output: (&mut [f32], usize)) {
        let (output, stride) = output;
        for start in columns.clone().step_by(STRIP) {
            let strip = start..columns.end.min(start + STRIP);
            let output = (&mut output[start - columns.start..], stride);
            self.product(left, 0..self.depth, strip, output)
                .floats(self.simd);
        }
    }
}

/// Writes `count` columns into `panels`, and zeros beside them in the last panel.
fn pack<'a>(
    simd: Simd,
    depth: usize,
    count: usize,
    column: impl Fn(usize) -> &'a [f32],
    panels: &mut [f32],
) {
    let width = simd.panel_width;
    for (index, panel) in panels.chunks_exact_mut(width * depth).enumerate() {
        let first = index * width;
        let used = width.min(count - first);
        if used < width {
            panel.fill(0.0);
        }
        // A few rows of the panel at a time, which stay in the first-level cache.
        const ROWS: usize = 64;
        for (block, rows) in panel.chunks_mut(ROWS * width).enumerate() {
            for lane in 0..used {
                let words = &column(first + lane)[block * ROWS..];
                for (row, &word) in rows.chunks_exact_mut(width).zip(words) {
                    row[lane] = word;
                }
            }
        }
    }
}

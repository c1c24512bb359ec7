//! The innermost loops of the matrix product.
//!
//! They read 32-bit words: a float, or two 16-bit integers. A tile of sums stays in registers
//! while a panel of weights streams past it, so each sum adds its terms in the order of depth,
//! whatever tile it falls in.

#![allow(unsafe_code)]

use std::array;
use std::ops::Range;

use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use super::simd::{Simd, vectorize};

/// The rows of a tile.
pub(super) const TILE_ROWS: usize = 6;

/// The steps of depth in one turn of the inner loop.
const UNROLL: usize = 4;

/// Rows of words, `stride` apart.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub words: &'a [f32],
    pub stride: usize,
    pub count: usize,
}

impl Rows<'_> {
    /// Some of the rows, from the word `start` on.
    pub fn slice(self, rows: Range<usize>, start: usize) -> Self {
        Self {
            words: &self.words[rows.start * self.stride + start..],
            stride: self.stride,
            count: rows.len(),
        }
    }
}

/// The product of `left` with a run of panels, over `depth` words.
pub(super) struct Product<'a> {
    pub left: Rows<'a>,
    /// From the first word in use of the first panel.
    pub panels: &'a [f32],
    pub panel_stride: usize,
    pub panel_count: usize,
    pub depth: usize,
    pub output: &'a mut [f32],
    pub output_stride: usize,
    /// Whether to add to the output, and not replace it.
    pub accumulate: bool,
}

/// One tile of a [`Product`], whose bounds have been checked.
pub(super) struct Tile<'a> {
    pub left: [&'a [f32]; TILE_ROWS],
    pub panel: &'a [f32],
    rows: usize,
    output: &'a mut [f32],
    output_stride: usize,
    accumulate: bool,
}

impl Product<'_> {
    /// Computes the product of floats.
    pub fn floats(self, simd: Simd) {
        vectorize!(simd, |isa| self.run(isa, simd.panel_width, Floats));
    }

    #[inline(always)]
    pub fn run<I: Isa>(self, isa: I, panel_width: usize, kernel: impl Kernel<I>) {
        match panel_width / isa.f32().len() {
            2 => self.each_tile::<I, 2>(isa, kernel),
            4 => self.each_tile::<I, 4>(isa, kernel),
            #[cfg(test)]
            8 => self.each_tile::<I, 8>(isa, kernel),
            _ => unreachable!("no kernel has panels of {panel_width}"),
        }
    }

    #[inline(always)]
    fn each_tile<I: Isa, const VECTORS: usize>(self, isa: I, kernel: impl Kernel<I>) {
        let width = VECTORS * isa.f32().len();
        for first in (0..self.left.count).step_by(TILE_ROWS) {
            let rows = TILE_ROWS.min(self.left.count - first);
            // A short tile repeats its last row, and stores only the real ones.
            let left = array::from_fn(|row| {
                let row = first + row.min(rows - 1);
                &self.left.words[row * self.left.stride..][..self.depth]
            });
            for panel in 0..self.panel_count {
                let tile = Tile {
                    left,
                    panel: &self.panels[panel * self.panel_stride..][..self.depth * width],
                    rows,
                    output: &mut self.output[first * self.output_stride + panel * width..],
                    output_stride: self.output_stride,
                    accumulate: self.accumulate,
                };
                kernel.tile::<VECTORS>(isa, tile);
            }
        }
    }
}

/// A way to multiply words.
pub(super) trait Kernel<I: Isa>: Copy {
    /// `sum + left * right` in each lane. The vectors hold words, which need not be floats.
    fn step(self, isa: I, sum: I::F32, left: I::F32, right: I::F32) -> I::F32;

    fn tile<const VECTORS: usize>(self, isa: I, tile: Tile<'_>);
}

#[derive(Clone, Copy)]
struct Floats;

impl<I: Isa> Kernel<I> for Floats {
    #[inline(always)]
    fn step(self, isa: I, sum: I::F32, left: I::F32, right: I::F32) -> I::F32 {
        isa.f32().mul_add(left, right, sum)
    }

    #[inline(always)]
    fn tile<const VECTORS: usize>(self, isa: I, mut tile: Tile<'_>) {
        let sums = tile.sums::<I, VECTORS>(isa, self, 0, tile.left[0].len());
        tile.store(isa, sums);
    }
}

impl Tile<'_> {
    /// The tile's sums over the words `start..end` of depth.
    #[inline(always)]
    pub fn sums<I: Isa, const VECTORS: usize>(
        &self,
        isa: I,
        kernel: impl Kernel<I>,
        start: usize,
        end: usize,
    ) -> [[I::F32; VECTORS]; TILE_ROWS] {
        let ops = isa.f32();
        let width = VECTORS * ops.len();
        assert!(self.left.iter().all(|row| end <= row.len()) && end * width <= self.panel.len());

        let mut sums = [[ops.zero(); VECTORS]; TILE_ROWS];
        macro_rules! step {
            ($depth:expr) => {
                let mut right = [ops.zero(); VECTORS];
                for (vector, right) in right.iter_mut().enumerate() {
                    let offset = $depth * width + vector * ops.len();
                    // SAFETY: the depth is below `end`, and the panel has `end` rows of `width`.
                    *right = unsafe { ops.load_ptr(self.panel.as_ptr().add(offset)) };
                }
                for (sums, row) in sums.iter_mut().zip(self.left) {
                    // SAFETY: the depth is below `end`, and each row has `end` words.
                    let left = ops.splat(unsafe { *row.get_unchecked($depth) });
                    for (sum, right) in sums.iter_mut().zip(right) {
                        *sum = kernel.step(isa, *sum, left, right);
                    }
                }
            };
        }
        let mut depth = start;
        while depth + UNROLL <= end {
            step!(depth);
            step!(depth + 1);
            step!(depth + 2);
            step!(depth + 3);
            depth += UNROLL;
        }
        while depth < end {
            step!(depth);
            depth += 1;
        }
        sums
    }

    /// Puts `sums` in the output, or adds them to it. Later calls add.
    #[inline(always)]
    pub fn store<I: Isa, const VECTORS: usize>(
        &mut self,
        isa: I,
        sums: [[I::F32; VECTORS]; TILE_ROWS],
    ) {
        let ops = isa.f32();
        assert!((self.rows - 1) * self.output_stride + VECTORS * ops.len() <= self.output.len());
        for (row, sums) in sums.into_iter().enumerate() {
            if row < self.rows {
                for (vector, mut sum) in sums.into_iter().enumerate() {
                    let offset = row * self.output_stride + vector * ops.len();
                    // SAFETY: the output reaches the end of the last real row, as asserted.
                    unsafe {
                        let place = self.output.as_mut_ptr().add(offset);
                        if self.accumulate {
                            sum = ops.add(sum, ops.load_ptr(place));
                        }
                        ops.store_ptr(sum, place);
                    }
                }
            }
        }
        self.accumulate = true;
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Product<'_> {
    pub fn integers(self, _: Simd) {
        unreachable!("nothing is quantized without a kernel")
    }
}

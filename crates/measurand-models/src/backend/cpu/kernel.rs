//! The innermost loops of the matrix product, for floats and for block-scaled integers.
//!
//! Both read 32-bit words: a float, or two 16-bit integers. A tile of sums stays in registers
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
struct Tile<'a> {
    left: [&'a [f32]; TILE_ROWS],
    panel: &'a [f32],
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
    fn run<I: Isa>(self, isa: I, panel_width: usize, kernel: impl Kernel<I>) {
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
trait Kernel<I: Isa>: Copy {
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
    fn sums<I: Isa, const VECTORS: usize>(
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
    fn store<I: Isa, const VECTORS: usize>(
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

#[cfg(target_arch = "x86_64")]
mod integers {
    use std::arch::x86_64::*;

    use rten_simd::isa::{Avx2Isa, Avx512Isa};
    use rten_simd::ops::{BitOps, NumOps, ToFloat};
    use rten_simd::{Isa, Simd as _};

    use super::super::quantize::BLOCK_WORDS;
    use super::super::simd::{Instructions, Simd, with_avx2, with_avx512};
    use super::{Kernel, Product, Tile};

    /// Adds the products of a lane's two 16-bit pairs to its 32-bit sum.
    trait PairProducts<I: Isa>: Copy {
        fn add_to(self, sum: I::I32, left: I::I32, right: I::I32) -> I::I32;
    }

    impl PairProducts<Avx2Isa> for Avx2Isa {
        #[inline(always)]
        fn add_to(self, sum: Words256, left: Words256, right: Words256) -> Words256 {
            // SAFETY: `self` proves AVX2.
            unsafe { _mm256_add_epi32(sum.0, _mm256_madd_epi16(left.0, right.0)) }.into()
        }
    }

    impl PairProducts<Avx512Isa> for Avx512Isa {
        #[inline(always)]
        fn add_to(self, sum: Words512, left: Words512, right: Words512) -> Words512 {
            // SAFETY: `self` proves AVX-512 F and BW.
            unsafe { _mm512_add_epi32(sum.0, _mm512_madd_epi16(left.0, right.0)) }.into()
        }
    }

    /// Constructed only where the CPU has AVX-512 VNNI.
    #[derive(Clone, Copy)]
    struct Vnni;

    impl PairProducts<Avx512Isa> for Vnni {
        #[inline(always)]
        fn add_to(self, sum: Words512, left: Words512, right: Words512) -> Words512 {
            // SAFETY: `self` proves AVX-512 VNNI.
            unsafe { _mm512_dpwssd_epi32(sum.0, left.0, right.0) }.into()
        }
    }

    type Words256 = <Avx2Isa as Isa>::I32;
    type Words512 = <Avx512Isa as Isa>::I32;

    #[derive(Clone, Copy)]
    struct Integers<P>(P);

    impl<I: Isa, P: PairProducts<I>> Kernel<I> for Integers<P> {
        #[inline(always)]
        fn step(self, _: I, sum: I::F32, left: I::F32, right: I::F32) -> I::F32 {
            let (left, right) = (left.reinterpret_cast(), right.reinterpret_cast());
            let sum = self.0.add_to(sum.reinterpret_cast(), left, right);
            sum.reinterpret_cast()
        }

        /// Each block is summed exactly in integers. Its first word, on both sides, is its scale.
        #[inline(always)]
        fn tile<const VECTORS: usize>(self, isa: I, mut tile: Tile<'_>) {
            let ops = isa.f32();
            let depth = tile.left[0].len();
            for start in (0..depth).step_by(BLOCK_WORDS) {
                let end = depth.min(start + BLOCK_WORDS);
                let mut sums = tile.sums::<I, VECTORS>(isa, self, start + 1, end);
                let scales = ops.load_many::<VECTORS>(&tile.panel[start * VECTORS * ops.len()..]);
                for (sums, row) in sums.iter_mut().zip(tile.left) {
                    let row_scale = ops.splat(row[start]);
                    for (sum, scale) in sums.iter_mut().zip(scales) {
                        let whole = isa.i32().to_float(sum.reinterpret_cast());
                        *sum = ops.mul(ops.mul(whole, scale), row_scale);
                    }
                }
                tile.store(isa, sums);
            }
        }
    }

    impl Product<'_> {
        /// Computes the product of quantized rows, over whole blocks.
        pub fn integers(self, simd: Simd) {
            let width = simd.panel_width;
            match simd.instructions {
                Instructions::Avx512(isa) if is_x86_feature_detected!("avx512vnni") => {
                    // SAFETY: `isa` and the guard prove the features.
                    unsafe { self.with_vnni(isa, width) }
                }
                Instructions::Avx512(isa) => with_avx512(
                    isa,
                    #[inline(always)]
                    || self.run(isa, width, Integers(isa)),
                ),
                Instructions::Avx2(isa) => with_avx2(
                    isa,
                    #[inline(always)]
                    || self.run(isa, width, Integers(isa)),
                ),
                Instructions::Baseline(_) => unreachable!("nothing is quantized without a kernel"),
            }
        }

        #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,avx512vnni")]
        fn with_vnni(self, isa: Avx512Isa, panel_width: usize) {
            self.run(isa, panel_width, Integers(Vnni));
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Product<'_> {
    pub fn integers(self, _: Simd) {
        unreachable!("nothing is quantized without a kernel")
    }
}

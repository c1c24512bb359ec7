//! The matrix kernel for block-scaled 16-bit integers, on x86-64.

#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::{__m256, __m512};

use rten_simd::isa::{Avx2Isa, Avx512Isa};
use rten_simd::ops::{BitOps, NumOps, ToFloat};
use rten_simd::{Isa, Simd as _};

use super::kernel::{Kernel, Product, Tile};
use super::quantize::BLOCK_WORDS;
use super::simd::{Instructions, Simd};

/// Defines the kernel for one instruction set, from the instructions that add the products of each
/// lane's two 16-bit pairs to its 32-bit sum.
///
/// They are assembly, and not even marked pure, to keep them in this order. Left free, the compiler
/// regroups the sums or hoists the loads, and then runs out of registers: on AVX2 that costs up to
/// a third of the speed.
macro_rules! integer_kernel {
    ($name:ident, $features:literal, $isa:ty, $vector:ty, $registers:ident, $code:literal $(, $spare:ident)?) => {
        /// Constructed only by its `multiply`, and so only where the CPU has its features.
        #[derive(Clone, Copy)]
        struct $name;

        impl $name {
            #[target_feature(enable = $features)]
            fn multiply(product: Product<'_>, isa: $isa, panel_width: usize) {
                product.run(isa, panel_width, Self);
            }

            #[target_feature(enable = $features)]
            #[inline]
            fn add_products(mut sum: $vector, left: $vector, right: $vector) -> $vector {
                $(let $spare: $vector;)?
                // SAFETY: the instructions are among the features, and touch only these registers.
                unsafe {
                    asm!(
                        $code,
                        sum = inout($registers) sum,
                        left = in($registers) left,
                        right = in($registers) right,
                        $($spare = out($registers) $spare,)?
                        options(nostack, preserves_flags),
                    );
                }
                $(let _ = $spare;)?
                sum
            }
        }

        impl Kernel<$isa> for $name {
            #[inline(always)]
            fn step(
                self,
                _: $isa,
                sum: <$isa as Isa>::F32,
                left: <$isa as Isa>::F32,
                right: <$isa as Isa>::F32,
            ) -> <$isa as Isa>::F32 {
                // SAFETY: `self` proves the features.
                unsafe { Self::add_products(sum.0, left.0, right.0) }.into()
            }

            #[inline(always)]
            fn tile<const VECTORS: usize>(self, isa: $isa, tile: Tile<'_>) {
                sum_blocks::<$isa, VECTORS>(isa, self, tile);
            }
        }
    };
}

integer_kernel!(
    Avx2,
    "avx2,fma",
    Avx2Isa,
    __m256,
    ymm_reg,
    "vpmaddwd {pairs}, {left}, {right}; vpaddd {sum}, {sum}, {pairs}",
    pairs
);
integer_kernel!(
    Avx512,
    "avx512f,avx512vl,avx512bw,avx512dq",
    Avx512Isa,
    __m512,
    zmm_reg,
    "vpmaddwd {pairs}, {left}, {right}; vpaddd {sum}, {sum}, {pairs}",
    pairs
);
integer_kernel!(
    Avx512Vnni,
    "avx512f,avx512vl,avx512bw,avx512dq,avx512vnni",
    Avx512Isa,
    __m512,
    zmm_reg,
    "vpdpwssd {sum}, {left}, {right}"
);

/// Each block is summed exactly in integers. Its first word, on both sides, is its scale.
#[inline(always)]
fn sum_blocks<I: Isa, const VECTORS: usize>(isa: I, kernel: impl Kernel<I>, mut tile: Tile<'_>) {
    let ops = isa.f32();
    let depth = tile.left[0].len();
    for start in (0..depth).step_by(BLOCK_WORDS) {
        let end = depth.min(start + BLOCK_WORDS);
        let mut sums = tile.sums::<I, VECTORS>(isa, kernel, start + 1, end);
        let scales = &tile.panel[start * VECTORS * ops.len()..][..VECTORS * ops.len()];
        for (sums, row) in sums.iter_mut().zip(tile.left) {
            let row_scale = ops.splat(row[start]);
            for (vector, sum) in sums.iter_mut().enumerate() {
                let whole = isa.i32().to_float(sum.reinterpret_cast());
                let scale = ops.load(&scales[vector * ops.len()..]);
                *sum = ops.mul(ops.mul(whole, scale), row_scale);
            }
        }
        tile.store(isa, sums);
    }
}

impl Product<'_> {
    /// Computes the product of quantized rows, over whole blocks.
    pub fn integers(self, simd: Simd) {
        let width = simd.panel_width;
        match simd.instructions {
            Instructions::Avx512(isa) if is_x86_feature_detected!("avx512vnni") => {
                // SAFETY: `isa` and the guard prove the features.
                unsafe { Avx512Vnni::multiply(self, isa, width) }
            }
            // SAFETY: `isa` proves the features.
            Instructions::Avx512(isa) => unsafe { Avx512::multiply(self, isa, width) },
            // SAFETY: `isa` proves the features.
            Instructions::Avx2(isa) => unsafe { Avx2::multiply(self, isa, width) },
            Instructions::Baseline(_) => unreachable!("nothing is quantized without a kernel"),
        }
    }
}

//! Rows of floats as blocks of 16-bit integers, each block with its own scale.
//!
//! A block is a run of 32-bit words: the value of one integer step as a float, then the integers
//! in pairs. So quantized rows are packed and sliced exactly as rows of floats are.

use rten_simd::ops::NumOps;
use rten_simd::ops::{BitOps, FloatOps, NarrowSaturate};
use rten_simd::{Isa, Simd};

use super::rowwise::{greatest_magnitude, sum_of_squares};

/// The values in a full block.
const BLOCK: usize = 256;

/// The words of a full block.
pub(super) const BLOCK_WORDS: usize = 1 + BLOCK / 2;

/// A short last block is filled with zeros to a multiple of this: one vector of the widest kind.
const GRAIN: usize = 32;

/// The greatest Euclidean length of a block's integers, before rounding adds at most 8. By
/// Cauchy and Schwarz no sum of products passes 46,008², which is below 2³¹.
const LONGEST: f32 = 46_000.0;

/// A block whose values are all below this is taken as zero, because their squares underflow.
const NEGLIGIBLE: f32 = 1e-15;

/// The words that a row of `values` floats takes.
pub(super) fn words(values: usize) -> usize {
    values.div_ceil(BLOCK) + values.next_multiple_of(GRAIN) / 2
}

/// Writes `values` to the start of `words`.
#[inline(always)]
pub(super) fn quantize<I: Isa>(isa: I, values: &[f32], words: &mut [f32]) {
    let ops = isa.f32();
    let lanes = ops.len();
    for (block, words) in values.chunks(BLOCK).zip(words.chunks_mut(BLOCK_WORDS)) {
        let peak = greatest_magnitude(isa, block);
        let length = sum_of_squares(isa, block, 0.0).sqrt();
        // A value that is not finite shows in the length, and through the step in every product.
        let (by_peak, by_length) = (peak / f32::from(i16::MAX), length / LONGEST);
        let step = if by_peak > by_length {
            by_peak
        } else {
            by_length
        };
        let scale = ops.splat(if peak < NEGLIGIBLE { 0.0 } else { 1.0 / step });
        words[0] = step;

        let (whole, rest) = block.as_chunks::<GRAIN>();
        let mut last = [0.0; GRAIN];
        let last = (!rest.is_empty()).then(|| {
            last[..rest.len()].copy_from_slice(rest);
            &last
        });
        let grains = words[1..].as_chunks_mut::<{ GRAIN / 2 }>().0;
        for (grain, words) in whole.iter().chain(last).zip(grains) {
            for (two, words) in grain
                .chunks_exact(2 * lanes)
                .zip(words.chunks_exact_mut(lanes))
            {
                let first = ops.to_int_round(ops.mul(ops.load(two), scale));
                let second = ops.to_int_round(ops.mul(ops.load(&two[lanes..]), scale));
                let pairs = isa.i32().narrow_saturate(first, second);
                ops.store(pairs.reinterpret_cast(), words);
            }
        }
    }
}

/// Fills `values` from the `words` that [`quantize`] wrote.
pub(super) fn dequantize(words: &[f32], values: &mut [f32]) {
    for (block, words) in values.chunks_mut(BLOCK).zip(words.chunks(BLOCK_WORDS)) {
        let integers: &[i16] = bytemuck::cast_slice(&words[1..]);
        for (value, &integer) in block.iter_mut().zip(integers) {
            *value = f32::from(integer) * words[0];
        }
    }
}

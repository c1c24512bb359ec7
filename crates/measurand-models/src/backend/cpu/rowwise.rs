//! Kernels that pass over one row: norms, activations, rotations and exponentials.

use std::f32::consts::{LN_2, LOG2_E};

use rten_simd::functional::simd_map;
use rten_simd::ops::{BitOps, FloatOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Gelu, Silu, Tanh};

use crate::backend::{Activation, NormKind, NormWeights};

/// Folds `values`, and then `$padding` to fill a vector, into the lanes of one vector.
///
/// rten-vecmath's reductions are not inlined into a kernel, and so lose its instruction set.
macro_rules! fold {
    ($ops:ident, $values:ident, $padding:expr, $start:expr, $merge:ident, |$all:ident, $x:ident| $step:expr) => {{
        // Four chains hide each other's latency.
        let mut chains = [$ops.splat($start); 4];
        let mut runs = $values.chunks_exact(chains.len() * $ops.len());
        for run in &mut runs {
            for (index, chain) in chains.iter_mut().enumerate() {
                let ($all, $x) = (*chain, $ops.load(&run[index * $ops.len()..]));
                *chain = $step;
            }
        }
        let [a, b, c, d] = chains;
        let mut $all = $ops.$merge($ops.$merge(a, b), $ops.$merge(c, d));
        for rest in runs.remainder().chunks($ops.len()) {
            let $x = if rest.len() == $ops.len() {
                $ops.load(rest)
            } else {
                let (loaded, real) = $ops.load_pad(rest);
                $ops.select(loaded, $ops.splat($padding), real)
            };
            $all = $step;
        }
        $all
    }};
}

#[inline(always)]
fn sum<I: Isa>(isa: I, values: &[f32]) -> f32 {
    let ops = isa.f32();
    ops.sum(fold!(ops, values, 0.0, 0.0, add, |all, x| ops.add(all, x)))
}

/// The sum of the squared distances of `values` from `centre`.
#[inline(always)]
pub(super) fn sum_of_squares<I: Isa>(isa: I, values: &[f32], centre: f32) -> f32 {
    let ops = isa.f32();
    ops.sum(fold!(ops, values, centre, 0.0, add, |all, x| {
        let distance = ops.sub(x, ops.splat(centre));
        ops.mul_add(distance, distance, all)
    }))
}

/// The greatest of `values`, or the least finite float if none is greater.
#[inline(always)]
pub(super) fn greatest<I: Isa>(isa: I, values: &[f32]) -> f32 {
    let ops = isa.f32();
    greatest_lane::<I>(fold!(ops, values, f32::MIN, f32::MIN, max, |all, x| ops
        .max(all, x)))
}

/// The greatest absolute value.
#[inline(always)]
pub(super) fn greatest_magnitude<I: Isa>(isa: I, values: &[f32]) -> f32 {
    let ops = isa.f32();
    greatest_lane::<I>(fold!(ops, values, 0.0, 0.0, max, |all, x| ops
        .max(all, ops.abs(x))))
}

#[inline(always)]
fn greatest_lane<I: Isa>(vector: I::F32) -> f32 {
    let lanes = vector.to_array().into_iter();
    lanes.fold(f32::MIN, |most, lane| if lane > most { lane } else { most })
}

/// Normalizes `row` in place.
#[inline(always)]
pub(super) fn normalize<I: Isa>(isa: I, row: &mut [f32], norm: &NormWeights) {
    let count = row.len() as f32;
    let mean = match norm.kind {
        NormKind::Layer => sum(isa, row) / count,
        NormKind::RootMeanSquare => 0.0,
    };
    let variance = sum_of_squares(isa, row, mean) / count;
    let scale = (variance + norm.epsilon).sqrt().recip();
    for ((value, gain), bias) in row.iter_mut().zip(&norm.gain).zip(&norm.bias) {
        *value = (*value - mean) * scale * gain + bias;
    }
}

/// `sum += term`, value by value.
#[inline(always)]
pub(super) fn add(term: &[f32], sum: &mut [f32]) {
    for (sum, term) in sum.iter_mut().zip(term) {
        *sum += term;
    }
}

/// `output = factor * input`, value by value.
#[inline(always)]
pub(super) fn scale_into(input: &[f32], factor: f32, output: &mut [f32]) {
    for (output, input) in output.iter_mut().zip(input) {
        *output = factor * input;
    }
}

/// Applies `activation` in place.
#[inline(always)]
pub(super) fn activate<I: Isa>(isa: I, values: &mut [f32], activation: Activation) {
    match activation {
        Activation::Identity => {}
        Activation::Gelu => apply(isa, values, Gelu {}),
        Activation::GeluTanh => apply(isa, values, ApproxGelu {}),
        Activation::Silu => apply(isa, values, Silu {}),
        Activation::Tanh => apply(isa, values, Tanh {}),
        Activation::Relu => {
            for value in values {
                // Unlike `max`, this keeps a NaN, so that a broken model is noticed.
                *value = if *value < 0.0 { 0.0 } else { *value };
            }
        }
    }
}

#[inline(always)]
fn apply<I: Isa>(isa: I, values: &mut [f32], function: impl SimdUnaryOp<f32>) {
    simd_map(
        isa.f32(),
        values,
        #[inline(always)]
        |x| function.eval(isa, x),
    );
}

/// `cap * tanh(value / cap)`, in place.
#[inline(always)]
pub(super) fn soft_cap<I: Isa>(isa: I, values: &mut [f32], cap: f32) {
    let ops = isa.f32();
    let (cap, inverse) = (ops.splat(cap), ops.splat(cap.recip()));
    simd_map(
        ops,
        values,
        #[inline(always)]
        |x| ops.mul(cap, Tanh {}.eval(isa, ops.mul(x, inverse))),
    );
}

/// Turns each pair `(head[i], head[i + pairs])` by its angle.
#[inline(always)]
pub(super) fn rotate(head: &mut [f32], (cosines, sines): (&[f32], &[f32])) {
    let (xs, ys) = head.split_at_mut(cosines.len());
    for ((x, y), (cos, sin)) in xs.iter_mut().zip(ys).zip(cosines.iter().zip(sines)) {
        (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
    }
}

/// Replaces `values`, which fill whole vectors, by `exp(value - peak)`, and returns their sum.
#[inline(always)]
pub(super) fn exponentiate<I: Isa>(isa: I, values: &mut [f32], peak: f32) -> f32 {
    let ops = isa.f32();
    let peak = ops.splat(peak);
    let mut sum = ops.zero();
    for vector in values.chunks_exact_mut(ops.len()) {
        let power = exp_nonpositive(isa, ops.sub(ops.load(vector), peak));
        sum = ops.add(sum, power);
        ops.store(power, vector);
    }
    ops.sum(sum)
}

/// `exp(x)` for `x <= 0`, in half the instructions of a general one.
///
/// Below 2⁻⁸⁰ it is zero. That is lost beside a softmax's greatest term, which is 1, and it keeps
/// subnormal numbers, which some CPUs are very slow with, out of the products that follow.
#[inline(always)]
pub(super) fn exp_nonpositive<I: Isa>(isa: I, x: I::F32) -> I::F32 {
    /// Adding this rounds to a whole number, and leaves its biased exponent in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32 + 127.0;
    /// Taylor's series of 2ᶠ, good to 2e-7 for |f| <= 1/2.
    const SERIES: [f32; 7] = {
        let mut terms = [1.0; 7];
        let mut power = 1;
        while power < terms.len() {
            terms[power] = terms[power - 1] * LN_2 / power as f32;
            power += 1;
        }
        terms
    };

    let ops = isa.f32();
    let exponent = ops.mul(x, ops.splat(LOG2_E));
    let rounded = ops.add(exponent, ops.splat(ROUNDER));
    let fraction = ops.sub(exponent, ops.sub(rounded, ops.splat(ROUNDER)));
    let mut series = ops.splat(SERIES[6]);
    for power in (0..6).rev() {
        series = ops.mul_add(series, fraction, ops.splat(SERIES[power]));
    }
    let whole = isa.i32().shift_left::<23>(rounded.reinterpret_cast());
    let power = ops.mul(series, whole.reinterpret_cast());
    ops.select(ops.zero(), power, ops.lt(exponent, ops.splat(-80.0)))
}

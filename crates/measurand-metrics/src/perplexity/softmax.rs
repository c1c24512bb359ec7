//! A token's log-probability from the logits of a whole vocabulary.

use half::slice::HalfFloatSliceExt;
use rten_simd::{Isa, SimdOp};

/// Independent running values, which the compiler keeps in vector registers.
const LANES: usize = 32;
/// One f32 sum over a whole vocabulary would move perplexity's fourth digit, so blocks add in f64.
const BLOCK: usize = 16 * LANES;

/// A type in which logits come: `f32`, `f64`, or the `half` crate's `f16` or `bf16`.
pub trait Logit: Copy + Into<f64> + Sync {
    /// The greatest of `logits`, and Σ exp(logit - greatest).
    fn exponential_sum(logits: &[Self]) -> (f64, f64);
}

/// ln softmax(`logits`) at `target`. It is NaN if a logit is NaN or +∞, or all are -∞.
pub fn log_softmax_at<T: Logit>(logits: &[T], target: usize) -> f64 {
    let (greatest, sum) = T::exponential_sum(logits);
    (logits[target].into() - greatest) - sum.ln()
}

impl Logit for f64 {
    fn exponential_sum(logits: &[f64]) -> (f64, f64) {
        let greatest = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        (
            greatest,
            logits.iter().map(|logit| (logit - greatest).exp()).sum(),
        )
    }
}

impl Logit for f32 {
    fn exponential_sum(logits: &[f32]) -> (f64, f64) {
        ExponentialSum(logits).dispatch()
    }
}

/// Plain loops, compiled for each instruction set. Their result is the same on all.
struct ExponentialSum<'a>(&'a [f32]);

impl SimdOp for ExponentialSum<'_> {
    type Output = (f64, f64);

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> (f64, f64) {
        let Self(logits) = self;
        let greater = |most: f32, logit: f32| if logit > most { logit } else { most };
        let greatest = fold_lanes(logits, f32::NEG_INFINITY, greater);
        let greatest = greatest.into_iter().fold(f32::NEG_INFINITY, greater);
        let mut sum = 0.0;
        for block in logits.chunks(BLOCK) {
            let lanes = fold_lanes(
                block,
                0.0,
                #[inline(always)]
                |sum, logit| sum + exp(logit - greatest),
            );
            sum += lanes.map(f64::from).iter().sum::<f64>();
        }
        (f64::from(greatest), sum)
    }
}

impl Logit for half::f16 {
    fn exponential_sum(logits: &[Self]) -> (f64, f64) {
        f32::exponential_sum(&logits.to_f32_vec())
    }
}

impl Logit for half::bf16 {
    fn exponential_sum(logits: &[Self]) -> (f64, f64) {
        f32::exponential_sum(&logits.to_f32_vec())
    }
}

#[inline(always)]
fn fold_lanes(values: &[f32], start: f32, step: impl Fn(f32, f32) -> f32) -> [f32; LANES] {
    let mut lanes = [start; LANES];
    let (whole, rest) = values.as_chunks::<LANES>();
    for values in whole {
        for (lane, &value) in lanes.iter_mut().zip(values) {
            *lane = step(*lane, value);
        }
    }
    lanes[0] = rest.iter().copied().fold(lanes[0], step);
    lanes
}

/// e^x for x ≤ 0, as 2^n e^r with |r| ≤ ln 2 / 2. Unlike `f32::exp`, it vectorizes.
#[inline(always)]
fn exp(x: f32) -> f32 {
    /// Adding this leaves a number's nearest integer in its low bits.
    const ROUND: f32 = (3 << 22) as f32;
    /// ln 2 in two parts, the first short enough to multiply exactly.
    const LN_2: [f32; 2] = [
        355.0 / 512.0,
        (std::f64::consts::LN_2 - 355.0 / 512.0) as f32,
    ];
    const FACTORIALS: [f32; 7] = [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];

    // Below this 2^n is not a normal float, and beside the greatest logit's 1 it is nothing.
    let x = if x < -87.0 { -87.0 } else { x };
    let rounded = x * std::f32::consts::LOG2_E + ROUND;
    let n = rounded - ROUND;
    let r = x - n * LN_2[0] - n * LN_2[1];
    let series = FACTORIALS
        .iter()
        .fold(1.0 / 5040.0, |sum, factorial| sum * r + 1.0 / factorial);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_and_masked_logits_are_borne() {
        let logits = [1000.0, 1000.0 + 3_f64.ln(), f64::NEG_INFINITY];
        assert!((log_softmax_at(&logits, 0).exp() - 0.25).abs() < 1e-12);
        assert_eq!(log_softmax_at(&logits, 2), f64::NEG_INFINITY);
        assert_eq!(log_softmax_at(&[f32::MIN, 1e30, f32::NEG_INFINITY], 1), 0.0);
        assert!(log_softmax_at(&[0.0, f32::NAN], 0).is_nan());
        assert!(log_softmax_at(&[f32::NEG_INFINITY; 2], 0).is_nan());
    }

    #[test]
    fn single_precision_agrees_with_double() {
        for x in (0..8700).map(|step| step as f32 * -0.01) {
            assert!(
                (f64::from(exp(x)) / f64::from(x).exp() - 1.0).abs() < 2e-7,
                "{x}"
            );
        }
        let single: Vec<f32> = (0..50_257)
            .map(|class| 9.0 * (class as f32).sin())
            .collect();
        let double: Vec<f64> = single.iter().copied().map(f64::from).collect();
        assert!((log_softmax_at(&single, 7) - log_softmax_at(&double, 7)).abs() < 1e-7);
    }
}

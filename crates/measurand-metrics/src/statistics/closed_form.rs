//! Intervals and tests that need no resampling.

use std::f64::consts::SQRT_2;

use statrs::function::beta::beta_reg;
use statrs::function::erf::{erf_inv, erfc};

/// Past this many discordant pairs the beta function's continued fraction stops converging, and the
/// corrected normal approximation is within 1e-5 of the exact value.
const MOST_EXACT_PAIRS: u64 = 20_000;

/// The `z` for which a standard normal variable lies within `-z..z` with chance `confidence`.
fn critical_value(confidence: f64) -> f64 {
    SQRT_2 * erf_inv(confidence)
}

/// The interval of a normally distributed estimate.
pub fn normal_interval(value: f64, standard_error: f64, confidence: f64) -> [f64; 2] {
    let margin = critical_value(confidence) * standard_error;
    [value - margin, value + margin]
}

/// The two-sided p-value of a normally distributed difference. No difference gives 1.
pub fn normal_p_value(difference: f64, standard_error: f64) -> f64 {
    if difference == 0.0 {
        return 1.0;
    }
    erfc(difference.abs() / standard_error / SQRT_2)
}

/// The score interval of a proportion (Wilson 1927). `trials` is above zero.
pub fn wilson(successes: f64, trials: f64, confidence: f64) -> [f64; 2] {
    let z = critical_value(confidence);
    let centre = successes + z * z / 2.0;
    let margin = z * (successes * (trials - successes) / trials + z * z / 4.0).sqrt();
    let share = successes / trials;
    let [low, high] = [centre - margin, centre + margin].map(|end| end / (trials + z * z));
    // Rounding must not push an end past 0 or 1, nor leave the share itself outside.
    // `clamp` would panic on the impossible counts of a damaged state.
    [low.max(0.0).min(share), high.min(1.0).max(share)]
}

/// McNemar's exact two-sided test (1947), from the rows that only one of two systems got right.
pub fn mcnemar(only_first: u64, only_second: u64) -> f64 {
    let (fewer, more) = (only_first.min(only_second), only_first.max(only_second));
    if more - fewer <= 1 {
        return 1.0;
    }
    let pairs = fewer.saturating_add(more);
    if pairs > MOST_EXACT_PAIRS {
        return normal_p_value((more - fewer - 1) as f64, (pairs as f64).sqrt());
    }
    (2.0 * beta_reg(more as f64, fewer as f64 + 1.0, 0.5)).min(1.0)
}

/// P-values adjusted for being tested together (Holm 1979), in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; order.len()];
    let mut floor = 0.0_f64;
    for (rank, &test) in order.iter().enumerate() {
        floor = floor.max((order.len() - rank) as f64 * p_values[test]);
        adjusted[test] = floor.min(1.0);
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_agrees_with_newcombe_1998() {
        for (successes, trials, expected) in
            [(81.0, 263.0, [0.2553, 0.3662]), (0.0, 20.0, [0.0, 0.1611])]
        {
            let interval = wilson(successes, trials, 0.95);
            assert!((interval[0] - expected[0]).abs() < 5e-5);
            assert!((interval[1] - expected[1]).abs() < 5e-5);
        }
    }

    #[test]
    fn mcnemar_is_a_binomial_tail() {
        assert!((mcnemar(1, 9) - 2.0 * (1.0 + 10.0) / 1024.0).abs() < 1e-12);
        assert!((mcnemar(6, 0) - 2.0 / 64.0).abs() < 1e-12);
        assert_eq!(mcnemar(0, 0), 1.0);
    }

    #[test]
    fn mcnemar_holds_for_many_pairs() {
        for (fewer, more) in [
            (9_990, 10_010),
            (9_900, 10_100),
            (10_000, 10_300),
            (499_900, 500_100),
        ] {
            let pairs = fewer + more;
            let ln_chance =
                |k| statrs::function::factorial::ln_binomial(pairs, k) - pairs as f64 * 2f64.ln();
            let exact: f64 = (fewer - 9_000..=fewer)
                .map(|k| 2.0 * ln_chance(k).exp())
                .sum();
            assert!(
                (mcnemar(fewer, more) - exact).abs() < 1e-5,
                "{fewer} against {more}"
            );
        }
    }

    #[test]
    fn holm_steps_down_and_stays_monotone() {
        assert_eq!(
            holm(&[0.25, 0.0625, 0.125, 0.1875]),
            [0.375, 0.25, 0.375, 0.375]
        );
    }
}

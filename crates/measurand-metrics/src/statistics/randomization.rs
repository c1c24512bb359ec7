//! Approximate randomization (Noreen 1989): swap two systems' outputs on random units.

use rayon::prelude::*;

use super::draws::{generator, split_in_two};
use super::{Resampling, Sample};
use crate::progress::{Cancelled, Progress, Unit};

/// Each metric's two-sided p-value for the two systems of `pair`, or NaN where it is undefined.
pub fn randomization(
    sample: &dyn Sample,
    [a, b]: [usize; 2],
    resampling: Resampling,
    progress: &Progress,
) -> Result<Vec<f64>, Cancelled> {
    let seen = sample.units().as_seen();
    let gaps = |kept: &[f64], swapped: &[f64]| -> Vec<f64> {
        let [first, second] = [[(a, kept), (b, swapped)], [(b, kept), (a, swapped)]].map(|parts| {
            let mut values = vec![f64::NAN; sample.metrics()];
            sample.score_mixture(parts, &mut values);
            values
        });
        first
            .iter()
            .zip(second)
            .map(|(x, y)| (x - y).abs())
            .collect()
    };
    progress.start(
        "randomizing",
        Some(resampling.resamples as u64),
        Unit::Items,
    );
    let trials: Vec<Vec<f64>> = (0..resampling.resamples)
        .into_par_iter()
        .map_init(
            || (seen.clone(), seen.clone()),
            |(kept, swapped), trial| {
                split_in_two(&seen, &mut generator(resampling.seed, trial), kept, swapped);
                progress.advance(1).map(|()| gaps(kept, swapped))
            },
        )
        .collect::<Result<_, _>>()?;

    let p_value = |(metric, observed): (usize, f64)| {
        if observed.is_nan() {
            return f64::NAN;
        }
        // Equal gaps that were summed in another order must still count as ties.
        let threshold = observed - 1e-10 * observed.max(1e-3);
        let smaller = trials
            .iter()
            .filter(|gaps| gaps[metric] < threshold)
            .count();
        (1 + trials.len() - smaller) as f64 / (1 + trials.len()) as f64
    };
    let observed = gaps(&seen, &vec![0.0; seen.len()]);
    Ok(observed.into_iter().enumerate().map(p_value).collect())
}

//! The percentile bootstrap (Efron 1979), paired across systems (Koehn 2004).

use std::fmt;

use rayon::prelude::*;

use super::draws::{Multinomial, generator};
use super::{FEWEST_UNITS, Resampling, Sample};
use crate::progress::{Cancelled, Progress, Unit};

/// Leaving out more undefined resamples than this share would visibly move the percentiles.
const MOST_UNDEFINED: f64 = 0.05;

/// Why resampling gives no interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoInterval {
    /// The sample has fewer than [`FEWEST_UNITS`] independent units.
    TooFewUnits(u64),
    /// The metric is undefined in many resamples.
    OftenUndefined,
    /// The resamples agree on one value, which is no proof that other data would.
    ZeroWidth,
    /// The value lies outside the resamples' interval.
    Biased,
}

impl fmt::Display for NoInterval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooFewUnits(units) => write!(
                f,
                "resampling needs {FEWEST_UNITS} independent units, and the data has {units}"
            ),
            Self::OftenUndefined => f.write_str("the metric is undefined in too many resamples"),
            Self::ZeroWidth => f.write_str("the resamples all give the same value"),
            Self::Biased => f.write_str("resampling is biased for this metric on this data"),
        }
    }
}

/// Every metric of every system, on each resample of one sample.
#[derive(Debug)]
pub struct Bootstrap {
    /// A row for each resample, laid out as [`Sample::score`] writes it.
    values: Vec<f64>,
    metrics: usize,
    width: usize,
    units: u64,
    confidence: f64,
}

impl Bootstrap {
    /// Resamples `sample` in parallel.
    pub fn new(
        sample: &dyn Sample,
        resampling: Resampling,
        progress: &Progress,
    ) -> Result<Self, Cancelled> {
        let units = sample.units();
        let width = sample.systems() * sample.metrics();
        let mut values = Vec::new();
        if units.total() >= FEWEST_UNITS && width > 0 {
            progress.start("resampling", Some(resampling.resamples as u64), Unit::Items);
            let multinomial = Multinomial::new(units);
            values.resize(resampling.resamples * width, f64::NAN);
            values.par_chunks_mut(width).enumerate().try_for_each_init(
                || vec![0.0; units.distinct()],
                |draws, (resample, values)| {
                    multinomial.draw(&mut generator(resampling.seed, resample), draws);
                    sample.score(draws, values);
                    progress.advance(1)
                },
            )?;
        }
        Ok(Self {
            values,
            metrics: sample.metrics(),
            width,
            units: units.total(),
            confidence: resampling.confidence,
        })
    }

    /// The interval of one system's metric, whose value on the whole sample is `value`.
    pub fn interval(
        &self,
        system: usize,
        metric: usize,
        value: f64,
    ) -> Result<[f64; 2], NoInterval> {
        let at = system * self.metrics + metric;
        self.percentiles(self.defined(|row| row[at])?, value)
    }

    /// The interval of a metric's `difference`, which is `system` less `baseline`.
    pub fn difference_interval(
        &self,
        [baseline, system]: [usize; 2],
        metric: usize,
        difference: f64,
    ) -> Result<[f64; 2], NoInterval> {
        self.percentiles(self.differences([baseline, system], metric)?, difference)
    }

    /// The two-sided p-value of that difference. Ties count on both sides, so identical systems give 1.
    pub fn p_value(&self, pair: [usize; 2], metric: usize) -> Result<f64, NoInterval> {
        let differences = self.differences(pair, metric)?;
        let at_most_zero = differences.iter().filter(|&&d| d <= 0.0).count();
        let at_least_zero = differences.iter().filter(|&&d| d >= 0.0).count();
        let tail = (1 + at_most_zero.min(at_least_zero)) as f64 / (differences.len() + 1) as f64;
        Ok((2.0 * tail).min(1.0))
    }

    fn differences(&self, pair: [usize; 2], metric: usize) -> Result<Vec<f64>, NoInterval> {
        let [baseline, system] = pair.map(|system| system * self.metrics + metric);
        self.defined(|row| row[system] - row[baseline])
    }

    fn defined(&self, statistic: impl Fn(&[f64]) -> f64) -> Result<Vec<f64>, NoInterval> {
        if self.values.is_empty() {
            return Err(NoInterval::TooFewUnits(self.units));
        }
        let rows = self.values.chunks_exact(self.width);
        let needed = (1.0 - MOST_UNDEFINED) * rows.len() as f64;
        let defined: Vec<f64> = rows.map(statistic).filter(|v| v.is_finite()).collect();
        if (defined.len() as f64) < needed {
            return Err(NoInterval::OftenUndefined);
        }
        Ok(defined)
    }

    fn percentiles(&self, mut values: Vec<f64>, value: f64) -> Result<[f64; 2], NoInterval> {
        let tail = (1.0 - self.confidence) / 2.0;
        let [low, high] = [tail, 1.0 - tail].map(|share| quantile(&mut values, share));
        let rounding = 1e-12 * value.abs().max(1.0);
        if high - low <= rounding {
            Err(NoInterval::ZeroWidth)
        } else if value < low - rounding || value > high + rounding {
            Err(NoInterval::Biased)
        } else {
            Ok([low, high])
        }
    }
}

/// The value of rank `share * (n + 1)`, interpolated, which agrees with the p-value's `n + 1`.
fn quantile(values: &mut [f64], share: f64) -> f64 {
    let count = values.len() as f64;
    let position = (share * (count + 1.0)).clamp(1.0, count) - 1.0;
    let (_, &mut below, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let next = above.iter().copied().reduce(f64::min).unwrap_or(below);
    below + position.fract() * (next - below)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_interpolate_between_ranks() {
        let mut values = [40.0, 10.0, 30.0, 20.0];
        assert_eq!(quantile(&mut values, 0.5), 25.0);
        assert_eq!(quantile(&mut values, 0.01), 10.0);
        assert_eq!(quantile(&mut values, 0.99), 40.0);
    }
}

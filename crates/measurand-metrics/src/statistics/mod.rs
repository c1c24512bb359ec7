//! Intervals and paired tests, written once for any data that can be resampled.

mod bootstrap;
mod closed_form;
mod draws;
mod randomization;
mod records;

pub use bootstrap::{Bootstrap, NoInterval};
pub use closed_form::{holm, mcnemar, normal_interval, normal_p_value, wilson};
pub use randomization::randomization;
pub use records::{BUCKETS, Records};

/// Resampling fewer units than this gives intervals far narrower than they claim to be.
pub const FEWEST_UNITS: u64 = 10;

/// The independent units of a sample: rows, segments, clusters or stretches of text.
#[derive(Clone, Copy, Debug)]
pub enum Units<'a> {
    /// This many units, each seen once.
    Each(usize),
    /// Distinct units with the number of times that each was seen, such as a confusion matrix's cells.
    Repeated(&'a [u64]),
}

impl Units<'_> {
    /// The number of distinct units, which is the length of a slice of draws.
    pub fn distinct(self) -> usize {
        match self {
            Self::Each(count) => count,
            Self::Repeated(times) => times.len(),
        }
    }

    /// The number of units, repeats included.
    pub fn total(self) -> u64 {
        match self {
            Self::Each(count) => count as u64,
            Self::Repeated(times) => times.iter().fold(0, |sum, &n| sum.saturating_add(n)),
        }
    }

    /// The draws that give back the sample as it was seen.
    pub fn as_seen(self) -> Vec<f64> {
        match self {
            Self::Each(count) => vec![1.0; count],
            Self::Repeated(times) => times.iter().map(|&n| n as f64).collect(),
        }
    }
}

/// Several systems' outputs on the same units, which can be scored under any count of each unit.
///
/// A metric that is undefined under some draws is written as NaN.
pub trait Sample: Sync {
    /// The units that are drawn.
    fn units(&self) -> Units<'_>;

    /// The number of systems.
    fn systems(&self) -> usize;

    /// The number of metrics that are scored for each system.
    fn metrics(&self) -> usize;

    /// Scores every system with unit `u` counted `draws[u]` times, into `values[system * metrics + metric]`.
    fn score(&self, draws: &[f64], values: &mut [f64]);

    /// Scores one made-up system into `values[metric]`. For both `(system, draws)` of `parts`, it
    /// holds that system's output on unit `u`, `draws[u]` times.
    fn score_mixture(&self, parts: [(usize, &[f64]); 2], values: &mut [f64]);
}

/// How a sample is resampled.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Resampling {
    /// The share of samples whose interval should hold the true value.
    pub confidence: f64,
    /// The number of resamples.
    pub resamples: usize,
    /// The seed of the random draws.
    pub seed: u64,
}

impl Default for Resampling {
    fn default() -> Self {
        Self {
            confidence: 0.95,
            resamples: 1000,
            seed: 12345,
        }
    }
}

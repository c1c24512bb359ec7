//! One system against the baseline, on one metric.

use measurand_metrics::statistics::holm;
use serde::{Deserialize, Serialize};

use crate::definition::{self, Better};

/// What a difference amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The system is better than the baseline, beyond noise.
    Better,
    /// The system is worse than the baseline, beyond noise.
    Worse,
    /// Chance could explain the difference.
    WithinNoise,
}

/// One system against the baseline, on one metric.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Comparison {
    /// The metric's name.
    pub name: String,
    /// The baseline's name.
    pub baseline: String,
    /// The other system's name.
    pub system: String,
    /// The system's value less the baseline's.
    pub difference: f64,
    /// The confidence interval of the difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<[f64; 2]>,
    /// Why no sound interval could be made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_interval: Option<String>,
    /// The two-sided p-value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p_value: Option<f64>,
    /// The p-value after Holm's correction over the systems compared on this metric.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p_adjusted: Option<f64>,
    /// The test behind the p-value, such as `paired-bootstrap` or `mcnemar`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    /// What the adjusted p-value says of the difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

impl Comparison {
    /// Records the interval of the difference, or why there is none.
    pub(crate) fn set_interval(&mut self, interval: Result<[f64; 2], impl ToString>) {
        match interval {
            Ok(interval) => self.interval = Some(interval),
            Err(reason) => self.no_interval = Some(reason.to_string()),
        }
    }

    /// Records the p-value that `test` gave, in place of any other.
    pub(crate) fn set_test(&mut self, test: &str, p_value: f64) {
        self.p_value = Some(p_value).filter(|p| p.is_finite());
        self.test = self.p_value.map(|_| test.to_owned());
    }

    /// Whether the system's value is on the bad side of the baseline's, by however little.
    pub(crate) fn leans_worse(&self) -> bool {
        match definition::find(&self.name).map(|definition| definition.better) {
            Some(Better::Lower) => self.difference > 0.0,
            _ => self.difference < 0.0,
        }
    }
}

pub(crate) fn find<'a>(
    all: &'a [Comparison],
    system: &str,
    metric: &str,
) -> Option<&'a Comparison> {
    all.iter().find(|c| c.system == system && c.name == metric)
}

/// Adjusts the p-values of each metric together, and gives each its verdict.
pub(super) fn judge(comparisons: &mut [Comparison], confidence: f64) {
    let mut tested: Vec<_> = comparisons
        .iter_mut()
        .filter(|c| c.p_value.is_some())
        .collect();
    tested.sort_by(|a, b| a.name.cmp(&b.name));
    for family in tested.chunk_by_mut(|a, b| a.name == b.name) {
        let p_values: Vec<f64> = family.iter().filter_map(|c| c.p_value).collect();
        for (comparison, adjusted) in family.iter_mut().zip(holm(&p_values)) {
            comparison.p_adjusted = Some(adjusted);
            comparison.verdict = Some(
                if adjusted > 1.0 - confidence || comparison.difference == 0.0 {
                    Verdict::WithinNoise
                } else if comparison.leans_worse() {
                    Verdict::Worse
                } else {
                    Verdict::Better
                },
            );
        }
    }
}

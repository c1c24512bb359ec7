//! One metric's value, with all that qualifies it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Error, Result};

/// A metric's value, how sure it is, and the settings behind it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metric {
    /// The unrounded value, unless it is undefined or infinite.
    pub value: Option<f64>,
    /// Why there is no value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undefined: Option<String>,
    /// The confidence interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<[f64; 2]>,
    /// How the interval was made, such as `wilson` or `bootstrap`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval_method: Option<String>,
    /// Why no sound interval could be made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_interval: Option<String>,
    /// Every setting that can change the value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    /// The figures that the value is made of.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub details: Map<String, Value>,
    /// The formula worked on these data, a step a line, if that was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub explanation: Vec<String>,
}

impl Metric {
    /// A metric of this value or, where that is NaN or infinite, one that is undefined for `reason`.
    pub(crate) fn new(value: f64, reason: &str) -> Self {
        let defined = value.is_finite();
        Self {
            value: defined.then_some(value),
            undefined: (!defined).then(|| reason.to_owned()),
            ..Self::default()
        }
    }

    /// Records the interval that `method` gave, or why it gave none.
    pub(crate) fn set_interval(&mut self, method: &str, interval: Result<[f64; 2], impl ToString>) {
        match interval {
            Ok(interval) => {
                self.interval = Some(interval);
                self.interval_method = Some(method.to_owned());
            }
            Err(reason) => self.no_interval = Some(reason.to_string()),
        }
    }

    pub(super) fn defined_value(&self, name: &str) -> Result<f64> {
        self.value.ok_or_else(|| {
            let reason = self.undefined.as_deref().unwrap_or_default();
            Error::input(format!("{name} is undefined: {reason}"))
        })
    }
}

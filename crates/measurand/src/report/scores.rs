//! The scores of a system, or of one of its classes or groups.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize, Serializer};

use super::Metric;
use crate::rows::Cell;
use crate::{Error, Result};

/// Metrics by name, in the order that tables show them.
pub type Metrics = IndexMap<String, Metric>;

/// The scores of a system, or of one of its classes or groups.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Scores {
    /// The system's, class's or group's name.
    pub name: String,
    /// The number of items scored; for a class, of those that truly belong to it.
    pub count: u64,
    /// The class that `precision`, `recall` and their relatives speak of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub positive: Option<String>,
    /// The metrics, with the most telling one first.
    pub metrics: Metrics,
    /// Each class against the rest, sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<Scores>,
    /// Each group of `--by`, sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Scores>,
    /// Each metric's mean and spread over the groups.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub group_summary: IndexMap<String, Summary>,
    /// How often each class was taken for each other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confusion: Option<Confusion>,
}

/// A confusion matrix without its zeros.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Confusion {
    /// The classes along both axes.
    pub labels: Vec<String>,
    /// The truth's index, the prediction's index, and the rows' count or weight; sorted.
    #[serde(serialize_with = "with_whole_counts")]
    pub cells: Vec<(usize, usize, f64)>,
}

fn with_whole_counts<S: Serializer>(
    cells: &[(usize, usize, f64)],
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_seq(
        cells
            .iter()
            .map(|&(truth, predicted, count)| (truth, predicted, Cell::count(count))),
    )
}

/// A metric over the groups in which it is defined, each counting the same.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The mean of the groups' values.
    pub mean: f64,
    /// Their sample standard deviation, given two groups or more.
    pub standard_deviation: Option<f64>,
    /// The number of those groups.
    pub groups: usize,
}

impl Summary {
    fn of(values: &[f64]) -> Option<Self> {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        mean.is_finite().then(|| Self {
            mean,
            standard_deviation: Some((squares / (count - 1.0)).sqrt()).filter(|d| d.is_finite()),
            groups: values.len(),
        })
    }
}

impl Scores {
    pub(crate) fn new(name: impl Into<String>, count: u64, metrics: Metrics) -> Self {
        Self {
            name: name.into(),
            count,
            metrics,
            ..Self::default()
        }
    }

    /// The metric called `name`. If there is none, the error lists those that there are.
    pub fn metric(&self, name: &str) -> Result<&Metric> {
        self.metrics.get(name).ok_or_else(|| {
            let names: Vec<&str> = self.metrics.keys().map(String::as_str).collect();
            Error::input(format!(
                "no metric {name:?} here; there are {}",
                names.join(", ")
            ))
        })
    }

    /// That metric's value. An undefined one is an error that gives the reason.
    pub fn value(&self, name: &str) -> Result<f64> {
        self.metric(name)?.defined_value(name)
    }

    /// The class called `name`.
    pub fn class(&self, name: &str) -> Result<&Scores> {
        named(&self.classes, name, "class")
    }

    /// The group called `name`.
    pub fn group(&self, name: &str) -> Result<&Scores> {
        named(&self.groups, name, "group")
    }

    /// The value of the metric called `name`, if it is here and defined.
    pub(crate) fn get(&self, name: &str) -> Option<f64> {
        self.metrics.get(name)?.value
    }

    pub(super) fn summarise_groups(&mut self) {
        let summary = |name: &String| {
            let values: Vec<f64> = self
                .groups
                .iter()
                .filter_map(|group| group.get(name))
                .collect();
            Summary::of(&values).map(|summary| (name.clone(), summary))
        };
        self.group_summary = self.metrics.keys().filter_map(summary).collect();
    }
}

pub(super) fn named<'a>(all: &'a [Scores], name: &str, kind: &str) -> Result<&'a Scores> {
    all.iter()
        .find(|scores| scores.name == name)
        .ok_or_else(|| {
            Error::input(format!(
                "no {kind} {name:?} here; there are {}",
                list_names(all)
            ))
        })
}

pub(super) fn list_names(all: &[Scores]) -> String {
    let names: Vec<&str> = all.iter().map(|scores| &*scores.name).collect();
    format!("{names:?}")
}

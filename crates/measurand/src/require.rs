//! Conditions on a report, for gating a pipeline.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::definition::{self, Definition};
use crate::report::{Comparison, Scores, Verdict, comparison};
use crate::{Error, Result};

/// Whether a requirement holds for one system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The requirement as it was given.
    pub requirement: String,
    /// The system's name.
    pub system: String,
    /// Whether it holds. What cannot be checked does not.
    pub holds: bool,
    /// What was found.
    pub found: String,
}

#[derive(Clone, Copy, Debug)]
struct Bound {
    relation: fn(&f64, &f64) -> bool,
    limit: f64,
}

impl Bound {
    fn check(self, what: &str, value: f64) -> (bool, String) {
        (
            (self.relation)(&value, &self.limit),
            format!("{what} is {value}"),
        )
    }
}

#[derive(Clone, Copy, Debug)]
enum Condition {
    Value(Bound),
    Difference(Bound),
    NotWorse,
}

/// One `--require`.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    text: String,
    metric: &'static str,
    condition: Condition,
}

impl FromStr for Requirement {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |cause: String| Error::input(format!("--require {text:?}: {cause}"));
        let (name, condition) = parse_condition(text.trim()).ok_or_else(|| {
            refuse(
                "write it, in quotes, like 'f1>=0.8', 'bleu.difference>=-0.5' or 'wer:not-worse'"
                    .into(),
            )
        })?;
        let known = definition::all().find(|known| known.name.eq_ignore_ascii_case(name.trim()));
        let known = known.ok_or_else(|| {
            let names: Vec<&str> = definition::all().map(|known| known.name).collect();
            refuse(format!(
                "no metric is called {name:?}; there are {}",
                names.join(", ")
            ))
        })?;
        if let Condition::Value(bound) = condition {
            check_scale(known, bound.limit).map_err(refuse)?;
        }
        Ok(Self {
            text: text.to_owned(),
            metric: known.name,
            condition,
        })
    }
}

/// A bound on another scale, such as 'f1<=80' or 'wer<=10', would pass or fail whatever the data.
fn check_scale(metric: &Definition, limit: f64) -> Result<(), String> {
    let (name, (least, most)) = (metric.name, metric.range);
    if !(least..=most).contains(&limit) {
        return Err(format!("{name} runs from {least} to {most}"));
    }
    if matches!(name, "wer" | "cer") && limit > 1.0 {
        return Err(format!(
            "{name} is a fraction, so write {limit}% as {}",
            limit / 100.0
        ));
    }
    Ok(())
}

fn parse_condition(text: &str) -> Option<(&str, Condition)> {
    if let Some(name) = text.strip_suffix(":not-worse") {
        return Some((name, Condition::NotWorse));
    }
    let (subject, rest) = text.split_at(text.find(['<', '>'])?);
    let limit = rest[1..].strip_prefix('=').unwrap_or(&rest[1..]);
    let relation = match &rest[..rest.len() - limit.len()] {
        ">=" => f64::ge,
        "<=" => f64::le,
        ">" => f64::gt,
        _ => f64::lt,
    };
    let limit = limit
        .trim()
        .parse()
        .ok()
        .filter(|limit: &f64| limit.is_finite())?;
    let bound = Bound { relation, limit };
    Some(match subject.trim().strip_suffix(".difference") {
        Some(name) => (name, Condition::Difference(bound)),
        None => (subject, Condition::Value(bound)),
    })
}

impl Requirement {
    /// The outcome for each system that the requirement speaks of.
    pub(crate) fn check(
        &self,
        systems: &[Scores],
        baseline: usize,
        comparisons: &[Comparison],
    ) -> Vec<Outcome> {
        // A lone system is not skipped as the baseline, or the requirement would pass unchecked.
        let skips_baseline = systems.len() > 1 && !matches!(self.condition, Condition::Value(_));
        (systems.iter().enumerate())
            .filter(|&(index, _)| !(skips_baseline && index == baseline))
            .map(|(_, system)| {
                let checked = self.check_system(system, comparisons);
                let (holds, found) = checked.unwrap_or_else(|error| (false, error.to_string()));
                Outcome {
                    requirement: self.text.clone(),
                    system: system.name.clone(),
                    holds,
                    found,
                }
            })
            .collect()
    }

    fn check_system(&self, system: &Scores, comparisons: &[Comparison]) -> Result<(bool, String)> {
        let value = system.value(self.metric)?;
        let comparison = || {
            comparison::find(comparisons, &system.name, self.metric)
                .ok_or_else(|| Error::input(format!("no baseline is compared on {}", self.metric)))
        };
        Ok(match self.condition {
            Condition::Value(bound) => bound.check(self.metric, value),
            Condition::Difference(bound) => bound.check("the difference", comparison()?.difference),
            Condition::NotWorse => not_worse(comparison()?),
        })
    }
}

fn not_worse(comparison: &Comparison) -> (bool, String) {
    let (holds, finding) = match comparison.verdict {
        Some(Verdict::Worse) => (false, "worse beyond noise"),
        Some(Verdict::WithinNoise) => (true, "within noise"),
        None if comparison.leans_worse() => (false, "worse, and no test could call that noise"),
        Some(Verdict::Better) | None => (true, "not worse"),
    };
    (
        holds,
        format!("the difference of {} is {finding}", comparison.difference),
    )
}

//! Which metrics of decisions a report holds, and where each stands.

use measurand_metrics::classification::outcomes::{CLASS_METRICS, ClassMetric, Fraction};
use measurand_metrics::classification::registry::{Applies, SUMMARY_METRICS, SummaryMetric};
use measurand_metrics::classification::summary::{Answer, Scheme, Summary};

use super::Decisions;
use crate::classification::classes::Classes;
use crate::classification::report::worked;
use crate::inference::Slot;
use crate::report::Metric;

#[derive(Clone, Copy)]
enum Formula {
    Summary(&'static SummaryMetric),
    Class(&'static ClassMetric, usize),
}

/// One metric of a system, or of one of its classes.
#[derive(Clone, Copy)]
pub struct Measure {
    pub slot: Slot<'static>,
    formula: Formula,
}

impl Measure {
    /// The system's metrics in the report's order, then those of each `listed` class.
    pub fn all(decisions: &Decisions, listed: &[usize]) -> Vec<Self> {
        let classes = decisions.classes;
        let answer = classes.scheme.answer;
        let is_given = |metric: &ClassMetric| {
            (decisions.has_beta || metric.name != "fbeta")
                && !(answer == Answer::Spans && metric.needs_negatives())
        };
        let of_class = |class: usize, at: Option<usize>| {
            let metrics = CLASS_METRICS.iter().filter(move |metric| is_given(metric));
            metrics.map(move |metric| Self {
                slot: Slot {
                    name: metric.name,
                    class: at,
                },
                formula: Formula::Class(metric, class),
            })
        };
        let applies = |metric: &&SummaryMetric| match metric.applies {
            Applies::Always => metric.averages().is_none_or(is_given),
            Applies::OneLabel => answer == Answer::Label,
            Applies::Ordered => answer == Answer::Label && classes.is_ordered,
            Applies::Multilabel => answer == Answer::Labels,
        };
        let summaries = SUMMARY_METRICS.iter().filter(applies);
        let mut all: Vec<Self> = summaries
            .map(|metric| Self {
                slot: Slot::system(metric.name),
                formula: Formula::Summary(metric),
            })
            .collect();
        if let Some(positive) = classes.positive {
            // They follow accuracy and its baseline.
            all.splice(2..2, of_class(positive as usize, None));
        }
        if answer == Answer::Spans {
            // Most tokens are in no span, so their accuracy says little.
            let leading = ["micro_f1", "micro_precision", "micro_recall", "macro_f1"];
            all.sort_by_key(|measure| {
                leading
                    .iter()
                    .position(|&name| name == measure.slot.name)
                    .unwrap_or(leading.len())
            });
        }
        all.extend(
            listed
                .iter()
                .enumerate()
                .flat_map(|(at, &class)| of_class(class, Some(at))),
        );
        all
    }

    pub fn fraction(&self, summary: &Summary, scheme: &Scheme) -> Fraction {
        match self.formula {
            Formula::Summary(metric) => metric.fraction(summary),
            Formula::Class(metric, class) => {
                (metric.fraction)(&summary.outcomes()[class], scheme.beta)
            }
        }
    }

    /// Writes the value of each of `measures` for a row of `statistics`, with NaN where undefined.
    pub fn evaluate(measures: &[Self], scheme: &Scheme, statistics: &[f64], values: &mut [f64]) {
        let summary = Summary::new(scheme, statistics);
        for (measure, value) in measures.iter().zip(values) {
            *value = measure
                .fraction(&summary, scheme)
                .value()
                .unwrap_or(f64::NAN);
        }
    }

    pub fn metric(&self, fraction: Fraction, undecided: Option<&str>) -> Metric {
        let undefined = match self.formula {
            Formula::Summary(metric) => metric.undefined(),
            Formula::Class(metric, _) => metric.undefined,
        };
        let value = fraction
            .value()
            .filter(|_| undecided.is_none() || !self.is_estimate());
        Metric::new(value.unwrap_or(f64::NAN), undecided.unwrap_or(undefined))
    }

    /// The formula with these numbers in it.
    pub fn explanation(&self, fraction: Fraction) -> String {
        let formula = match self.formula {
            Formula::Summary(metric) => metric.formula(),
            Formula::Class(metric, _) => metric.formula.to_owned(),
        };
        worked(self.slot.name, &formula, fraction)
    }

    /// Whether `--explain` works it out: of the averages, only those that the main table shows.
    pub fn is_explained(&self, classes: &Classes) -> bool {
        match self.formula {
            Formula::Class(..) => true,
            Formula::Summary(metric) if metric.applies == Applies::Ordered => {
                classes.positive.is_none()
            }
            Formula::Summary(metric) if metric.averages().is_none() => true,
            Formula::Summary(metric) => match metric.name {
                "macro_precision" | "macro_recall" | "macro_f1" => classes.positive.is_none(),
                "micro_precision" | "micro_recall" | "micro_f1" => {
                    classes.scheme.answer != Answer::Label
                }
                _ => false,
            },
        }
    }

    /// Whether it measures the system, and so gets an interval.
    pub fn is_estimate(&self) -> bool {
        self.slot.name != "baseline_accuracy"
    }

    pub fn is_accuracy(&self, scheme: &Scheme) -> bool {
        matches!(self.formula, Formula::Summary(metric) if metric.is_accuracy(scheme))
    }

    /// Whether it is the share of some items that are successes.
    pub fn is_proportion(&self, scheme: &Scheme) -> bool {
        self.is_accuracy(scheme)
            || matches!(self.formula, Formula::Class(metric, _) if metric.is_proportion)
    }

    /// A proportion's successes and trials, which for accuracy's other names are not its `fraction`'s terms.
    pub fn trials(&self, fraction: Fraction, summary: &Summary) -> Fraction {
        match self.formula {
            Formula::Summary(_) => summary.accuracy(),
            Formula::Class(..) => fraction,
        }
    }
}

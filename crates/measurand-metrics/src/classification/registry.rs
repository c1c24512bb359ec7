//! The metrics over all classes: their names, formulas and the tasks that have them.

use super::outcomes::{self, ClassMetric, Fraction};
use super::summary::{Answer, Average, Scheme, Summary};

/// The tasks in which a metric means something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applies {
    /// All.
    Always,
    /// Those with one label an item.
    OneLabel,
    /// Those with one label an item, and classes that have an order.
    Ordered,
    /// Those with any number of labels an item.
    Multilabel,
}

#[derive(Debug)]
enum Formula {
    Own(&'static str, fn(&Summary) -> Fraction),
    Average(Average, &'static ClassMetric),
}

/// A metric over all classes.
#[derive(Debug)]
pub struct SummaryMetric {
    /// Its key in the report.
    pub name: &'static str,
    /// Where it is reported.
    pub applies: Applies,
    formula: Formula,
}

impl SummaryMetric {
    /// Its value.
    pub fn fraction(&self, summary: &Summary) -> Fraction {
        match self.formula {
            Formula::Own(_, fraction) => fraction(summary),
            Formula::Average(average, metric) => summary.average(average, metric),
        }
    }

    /// Its formula, for a reader.
    pub fn formula(&self) -> String {
        match self.formula {
            Formula::Own(text, _) => text.to_owned(),
            Formula::Average(Average::Macro, metric) => format!("Σ {} / classes", metric.name),
            Formula::Average(Average::Micro, metric) => {
                format!("{}, over all classes", metric.formula)
            }
            Formula::Average(Average::Weighted, metric) => {
                format!("Σ size × {} / Σ size", metric.name)
            }
        }
    }

    /// The metric of each class that it averages, if it is an average.
    pub fn averages(&self) -> Option<&'static ClassMetric> {
        match self.formula {
            Formula::Own(..) => None,
            Formula::Average(_, metric) => Some(metric),
        }
    }

    /// Whether under `scheme` it is accuracy, under that name or another.
    pub fn is_accuracy(&self, scheme: &Scheme) -> bool {
        let pools_every_item = scheme.answer == Answer::Label && scheme.scored == scheme.labels;
        self.name == "accuracy"
            || pools_every_item
                && matches!(
                    self.name,
                    "micro_precision"
                        | "micro_recall"
                        | "micro_f1"
                        | "micro_fbeta"
                        | "weighted_recall"
                )
    }

    /// Why its denominator can be zero.
    pub fn undefined(&self) -> &'static str {
        match self.formula {
            Formula::Average(Average::Micro, metric) => metric.undefined,
            _ if self.name.starts_with("kappa") => {
                "truth and predictions hold one and the same class"
            }
            _ => "the truth holds none of the classes",
        }
    }
}

const fn metric(
    name: &'static str,
    applies: Applies,
    formula: &'static str,
    fraction: fn(&Summary) -> Fraction,
) -> SummaryMetric {
    SummaryMetric {
        name,
        applies,
        formula: Formula::Own(formula, fraction),
    }
}

const fn average(
    name: &'static str,
    average: Average,
    metric: &'static ClassMetric,
) -> SummaryMetric {
    SummaryMetric {
        name,
        applies: Applies::Always,
        formula: Formula::Average(average, metric),
    }
}

/// Every metric over all classes, in the order of the report.
#[rustfmt::skip]
pub const SUMMARY_METRICS: &[SummaryMetric] = {
    use Applies::{Always, Multilabel, OneLabel, Ordered};
    use Average::{Macro, Micro, Weighted};
    &[
        metric("accuracy", Always, "right / all", |s| s.accuracy()),
        metric("baseline_accuracy", OneLabel, "commonest class / all", |s| s.baseline_accuracy()),
        metric("balanced_accuracy", OneLabel, "Σ recall / classes", |s| s.balanced_accuracy()),
        metric("mcc", OneLabel, "Σ (TP TN - FP FN) / √(Σ (TP + FN)(TN + FP) Σ (TP + FP)(TN + FN))",
            |s| s.mcc()),
        metric("kappa", OneLabel, "Σ (TP TN - FP FN) / Σ (TP + FN)(TN + FN)", |s| s.kappa()),
        metric("kappa_linear", Ordered, "(distance by chance - distance) / distance by chance",
            |s| s.kappa_linear()),
        metric("kappa_quadratic", Ordered, "(distance² by chance - distance²) / distance² by chance",
            |s| s.kappa_quadratic()),
        metric("hamming_loss", Multilabel, "Σ (FP + FN) / (items × labels)", |s| s.hamming_loss()),
        metric("samples_f1", Multilabel, "Σ F1 of an item / items", |s| s.samples_f1()),
        average("macro_precision", Macro, &outcomes::PRECISION),
        average("macro_recall", Macro, &outcomes::RECALL),
        average("macro_f1", Macro, &outcomes::F1),
        average("macro_fbeta", Macro, &outcomes::FBETA),
        average("macro_specificity", Macro, &outcomes::SPECIFICITY),
        average("macro_npv", Macro, &outcomes::NPV),
        average("macro_jaccard", Macro, &outcomes::JACCARD),
        average("micro_precision", Micro, &outcomes::PRECISION),
        average("micro_recall", Micro, &outcomes::RECALL),
        average("micro_f1", Micro, &outcomes::F1),
        average("micro_fbeta", Micro, &outcomes::FBETA),
        average("micro_specificity", Micro, &outcomes::SPECIFICITY),
        average("micro_npv", Micro, &outcomes::NPV),
        average("micro_jaccard", Micro, &outcomes::JACCARD),
        average("weighted_precision", Weighted, &outcomes::PRECISION),
        average("weighted_recall", Weighted, &outcomes::RECALL),
        average("weighted_f1", Weighted, &outcomes::F1),
        average("weighted_fbeta", Weighted, &outcomes::FBETA),
        average("weighted_specificity", Weighted, &outcomes::SPECIFICITY),
        average("weighted_npv", Weighted, &outcomes::NPV),
        average("weighted_jaccard", Weighted, &outcomes::JACCARD),
    ]
};

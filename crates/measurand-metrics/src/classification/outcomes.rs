//! The four outcomes of deciding on one class, and the metrics made of them.

use std::ops::Add;

/// A metric before its division, which is what `--explain` and Wilson's interval need.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fraction {
    /// What is divided.
    pub numerator: f64,
    /// What it is divided by.
    pub denominator: f64,
}

impl Fraction {
    /// `numerator / denominator`.
    #[inline]
    pub fn new(numerator: f64, denominator: f64) -> Self {
        Self {
            numerator,
            denominator,
        }
    }

    /// The quotient, unless there is nothing to divide by.
    #[inline]
    pub fn value(self) -> Option<f64> {
        (self.denominator > 0.0).then(|| self.numerator / self.denominator)
    }
}

/// The number, or the total weight, of items with each outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcomes {
    /// True positives: in the class, and said to be.
    pub tp: f64,
    /// False positives: not in the class, but said to be.
    pub fp: f64,
    /// False negatives: in the class, but not said to be.
    pub fn_: f64,
    /// True negatives: not in the class, nor said to be.
    pub tn: f64,
}

impl Outcomes {
    /// The items that are in the class.
    pub fn actual(&self) -> f64 {
        self.tp + self.fn_
    }

    /// The items that were said to be in the class.
    pub fn predicted(&self) -> f64 {
        self.tp + self.fp
    }

    /// The items that are not in the class.
    pub fn negatives(&self) -> f64 {
        self.tn + self.fp
    }

    /// TP / (TP + FP).
    pub fn precision(&self) -> Fraction {
        Fraction::new(self.tp, self.predicted())
    }

    /// TP / (TP + FN).
    pub fn recall(&self) -> Fraction {
        Fraction::new(self.tp, self.actual())
    }

    /// TN / (TN + FP).
    pub fn specificity(&self) -> Fraction {
        Fraction::new(self.tn, self.negatives())
    }

    /// Van Rijsbergen 1979, *Information Retrieval*, chapter 7.
    pub fn f_score(&self, beta: f64) -> Fraction {
        let square = beta * beta;
        let found = (1.0 + square) * self.tp;
        Fraction::new(found, found + square * self.fn_ + self.fp)
    }
}

impl Add for Outcomes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            tp: self.tp + other.tp,
            fp: self.fp + other.fp,
            fn_: self.fn_ + other.fn_,
            tn: self.tn + other.tn,
        }
    }
}

/// A metric of one class.
#[derive(Debug)]
pub struct ClassMetric {
    /// Its key in the report.
    pub name: &'static str,
    /// Its formula, for a reader.
    pub formula: &'static str,
    /// Its value, given the outcomes and F-beta's beta.
    pub fraction: fn(&Outcomes, f64) -> Fraction,
    /// Why its denominator can be zero.
    pub undefined: &'static str,
    /// Whether the numerator counts successes among the denominator's trials.
    pub is_proportion: bool,
}

impl ClassMetric {
    /// Whether it needs true negatives, which spans do not have.
    pub fn needs_negatives(&self) -> bool {
        self.formula.contains("TN")
    }
}

const NO_POSITIVES: &str = "the truth never holds this class";
const NO_NEGATIVES: &str = "the truth holds no other class";
const NEVER_SEEN: &str = "the class is in neither the truth nor the predictions";

pub(super) const PRECISION: ClassMetric = ClassMetric {
    name: "precision",
    formula: "TP / (TP + FP)",
    fraction: |o, _| o.precision(),
    undefined: "the class is never predicted",
    is_proportion: true,
};
pub(super) const RECALL: ClassMetric = ClassMetric {
    name: "recall",
    formula: "TP / (TP + FN)",
    fraction: |o, _| o.recall(),
    undefined: NO_POSITIVES,
    is_proportion: true,
};
pub(super) const F1: ClassMetric = ClassMetric {
    name: "f1",
    formula: "2 TP / (2 TP + FP + FN)",
    fraction: |o, _| o.f_score(1.0),
    undefined: NEVER_SEEN,
    is_proportion: false,
};
pub(super) const FBETA: ClassMetric = ClassMetric {
    name: "fbeta",
    formula: "(1 + β²) TP / ((1 + β²) TP + β² FN + FP)",
    fraction: Outcomes::f_score,
    undefined: NEVER_SEEN,
    is_proportion: false,
};
pub(super) const SPECIFICITY: ClassMetric = ClassMetric {
    name: "specificity",
    formula: "TN / (TN + FP)",
    fraction: |o, _| o.specificity(),
    undefined: NO_NEGATIVES,
    is_proportion: true,
};
pub(super) const NPV: ClassMetric = ClassMetric {
    name: "npv",
    formula: "TN / (TN + FN)",
    fraction: |o, _| Fraction::new(o.tn, o.tn + o.fn_),
    undefined: "no other class is ever predicted",
    is_proportion: true,
};
const FPR: ClassMetric = ClassMetric {
    name: "fpr",
    formula: "FP / (FP + TN)",
    fraction: |o, _| Fraction::new(o.fp, o.negatives()),
    undefined: NO_NEGATIVES,
    is_proportion: true,
};
const FNR: ClassMetric = ClassMetric {
    name: "fnr",
    formula: "FN / (FN + TP)",
    fraction: |o, _| Fraction::new(o.fn_, o.actual()),
    undefined: NO_POSITIVES,
    is_proportion: true,
};
pub(super) const JACCARD: ClassMetric = ClassMetric {
    name: "jaccard",
    formula: "TP / (TP + FP + FN)",
    fraction: |o, _| Fraction::new(o.tp, o.tp + o.fp + o.fn_),
    undefined: NEVER_SEEN,
    is_proportion: true,
};
const LR_POSITIVE: ClassMetric = ClassMetric {
    name: "lr_positive",
    formula: "TP (FP + TN) / (FP (TP + FN))",
    fraction: |o, _| Fraction::new(o.tp * o.negatives(), o.fp * o.actual()),
    undefined: "there are no false positives, or no positives",
    is_proportion: false,
};
const LR_NEGATIVE: ClassMetric = ClassMetric {
    name: "lr_negative",
    formula: "FN (FP + TN) / (TN (TP + FN))",
    fraction: |o, _| Fraction::new(o.fn_ * o.negatives(), o.tn * o.actual()),
    undefined: "there are no true negatives, or no positives",
    is_proportion: false,
};

/// Every metric of one class, in the order of the report.
pub const CLASS_METRICS: &[ClassMetric] = &[
    PRECISION,
    RECALL,
    F1,
    FBETA,
    SPECIFICITY,
    NPV,
    FPR,
    FNR,
    JACCARD,
    LR_POSITIVE,
    LR_NEGATIVE,
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heart_patients_give_the_values_worked_by_hand() {
        let outcomes = Outcomes {
            tp: 43.0,
            fp: 7.0,
            fn_: 8.0,
            tn: 33.0,
        };
        let expected = [
            43.0 / 50.0,
            43.0 / 51.0,
            86.0 / 101.0,
            215.0 / 254.0,
            33.0 / 40.0,
            33.0 / 41.0,
            7.0 / 40.0,
            8.0 / 51.0,
            43.0 / 58.0,
            (43.0 / 51.0) / (7.0 / 40.0),
            (8.0 / 51.0) / (33.0 / 40.0),
        ];
        assert_eq!(CLASS_METRICS.len(), expected.len());
        for (metric, expected) in CLASS_METRICS.iter().zip(expected) {
            let value = (metric.fraction)(&outcomes, 2.0).value().unwrap();
            assert!((value - expected).abs() < 1e-14, "{}", metric.name);
            assert!(crate::definition::find(metric.name).is_some());
        }
    }
}

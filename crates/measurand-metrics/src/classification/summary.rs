//! The statistics of a system's decisions, which add up over items, and the metrics over all classes.

use super::outcomes::{ClassMetric, Fraction, Outcomes};

/// What an item's answer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// One label.
    Label,
    /// Any number of labels.
    Labels,
    /// The typed spans of a sentence.
    Spans,
}

/// A place in a system's row of statistics.
#[derive(Clone, Copy, Debug)]
pub enum Statistic {
    /// Items, or for spans, tokens.
    Total,
    /// Those of them that are exactly right.
    Right,
    /// The sum of each item's own F1.
    ItemF1,
    /// The sum of the distances between true and predicted class.
    Distance,
    /// The sum of their squares.
    SquaredDistance,
    /// A class's true positives.
    TruePositives(usize),
    /// A class's false positives.
    FalsePositives(usize),
    /// A class's false negatives.
    FalseNegatives(usize),
}

impl Statistic {
    /// Its index in the row.
    #[inline]
    pub fn index(self) -> usize {
        match self {
            Self::Total => 0,
            Self::Right => 1,
            Self::ItemF1 => 2,
            Self::Distance => 3,
            Self::SquaredDistance => 4,
            Self::TruePositives(class) => 5 + 3 * class,
            Self::FalsePositives(class) => 6 + 3 * class,
            Self::FalseNegatives(class) => 7 + 3 * class,
        }
    }
}

/// The classes of a task and how they count.
#[derive(Clone, Debug)]
pub struct Scheme {
    /// What an item's answer is.
    pub answer: Answer,
    /// The number of labels that a truth or a prediction can hold.
    pub labels: usize,
    /// How many of them, from the first, are classes that are reported and averaged.
    pub scored: usize,
    /// Whether a class is averaged even where neither truth nor prediction holds it.
    pub averages_absent: bool,
    /// F-beta's beta.
    pub beta: f64,
}

impl Scheme {
    /// The length of a system's row of statistics.
    pub fn width(&self) -> usize {
        Statistic::TruePositives(self.labels).index()
    }
}

/// A way to make one value of a metric of each class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Average {
    /// The plain mean.
    Macro,
    /// The metric of all classes' outcomes added together.
    Micro,
    /// The mean, weighted by each class's size in the truth.
    Weighted,
}

/// A system's decisions, summed over items.
#[derive(Debug)]
pub struct Summary<'a> {
    scheme: &'a Scheme,
    statistics: &'a [f64],
    outcomes: Vec<Outcomes>,
    /// The sum of the averaged classes' outcomes.
    pooled: Outcomes,
}

impl<'a> Summary<'a> {
    /// Reads a row of summed statistics.
    pub fn new(scheme: &'a Scheme, statistics: &'a [f64]) -> Self {
        let total = statistics[Statistic::Total.index()];
        let outcomes_of = |class| {
            let tp = statistics[Statistic::TruePositives(class).index()];
            let fp = statistics[Statistic::FalsePositives(class).index()];
            let fn_ = statistics[Statistic::FalseNegatives(class).index()];
            let rest = total - tp - fp - fn_;
            // Sums of weights leave rounding error where there are no true negatives.
            let is_residue = rest < total * 1e-12 && rest != rest.abs().round();
            Outcomes {
                tp,
                fp,
                fn_,
                tn: if is_residue { 0.0 } else { rest },
            }
        };
        let outcomes = (0..scheme.labels).map(outcomes_of).collect();
        let unpooled = Self {
            scheme,
            statistics,
            outcomes,
            pooled: Outcomes::default(),
        };
        Self {
            pooled: unpooled
                .classes()
                .fold(Outcomes::default(), |sum, o| sum + *o),
            ..unpooled
        }
    }

    /// The outcomes of each label.
    pub fn outcomes(&self) -> &[Outcomes] {
        &self.outcomes
    }

    /// Whether a scored class is reported and averaged.
    pub fn has_class(&self, class: usize) -> bool {
        self.scheme.averages_absent || self.outcomes[class].actual() + self.outcomes[class].fp > 0.0
    }

    fn classes(&self) -> impl Iterator<Item = &Outcomes> {
        (0..self.scheme.scored)
            .filter(|&class| self.has_class(class))
            .map(|class| &self.outcomes[class])
    }

    fn get(&self, statistic: Statistic) -> f64 {
        self.statistics[statistic.index()]
    }

    fn total(&self) -> f64 {
        self.get(Statistic::Total)
    }

    fn sum(&self, term: impl Fn(&Outcomes) -> f64) -> f64 {
        self.outcomes.iter().map(term).sum()
    }

    /// As in scikit-learn, a class's undefined value counts as 0 in a mean.
    pub(super) fn average(&self, average: Average, metric: &ClassMetric) -> Fraction {
        let fraction = |outcomes: &Outcomes| (metric.fraction)(outcomes, self.scheme.beta);
        if average == Average::Micro {
            return fraction(&self.pooled);
        }
        self.classes().fold(Fraction::new(0.0, 0.0), |sum, o| {
            let weight = if average == Average::Weighted {
                o.actual()
            } else {
                1.0
            };
            Fraction::new(
                sum.numerator + weight * fraction(o).value().unwrap_or(0.0),
                sum.denominator + weight,
            )
        })
    }

    /// The share of items, or of tokens, that are exactly right.
    pub fn accuracy(&self) -> Fraction {
        Fraction::new(self.get(Statistic::Right), self.total())
    }

    pub(super) fn baseline_accuracy(&self) -> Fraction {
        let commonest = self
            .outcomes
            .iter()
            .map(Outcomes::actual)
            .fold(0.0, f64::max);
        Fraction::new(commonest, self.total())
    }

    /// Brodersen et al. 2010, over the classes that the truth holds.
    pub(super) fn balanced_accuracy(&self) -> Fraction {
        Fraction::new(
            self.sum(|o| o.recall().value().unwrap_or(0.0)),
            self.sum(|o| f64::from(o.actual() > 0.0)),
        )
    }

    /// n² times the agreement beyond chance, in a form that does not cancel when one class dominates.
    fn covariance(&self) -> f64 {
        self.sum(|o| o.tp * o.tn - o.fp * o.fn_)
    }

    /// Gorodkin 2004, "Comparing two K-category assignments by a K-category correlation coefficient".
    pub(super) fn mcc(&self) -> Fraction {
        let truth_variance = self.sum(|o| o.actual() * o.negatives());
        let prediction_variance = self.sum(|o| o.predicted() * (o.tn + o.fn_));
        let spread = (truth_variance * prediction_variance).sqrt();
        // A constant side has no correlation; scikit-learn gives the limit, 0.
        if spread > 0.0 {
            Fraction::new(self.covariance(), spread)
        } else {
            Fraction::new(0.0, self.total())
        }
    }

    /// Cohen 1960, "A coefficient of agreement for nominal scales".
    pub(super) fn kappa(&self) -> Fraction {
        Fraction::new(self.covariance(), self.sum(|o| o.actual() * (o.tn + o.fn_)))
    }

    /// Cohen 1968, "Weighted kappa". The distance between classes is the boundaries between them.
    pub(super) fn kappa_linear(&self) -> Fraction {
        let (all_actual, all_predicted) =
            (self.sum(Outcomes::actual), self.sum(Outcomes::predicted));
        let (mut actual, mut predicted, mut crossings) = (0.0, 0.0, 0.0);
        for o in &self.outcomes {
            actual += o.actual();
            predicted += o.predicted();
            crossings += actual * (all_predicted - predicted) + predicted * (all_actual - actual);
        }
        let expected = crossings / self.total();
        Fraction::new(expected - self.get(Statistic::Distance), expected)
    }

    /// Cohen 1968. For independent sides, E(a - p)² = var a + var p + (E a - E p)².
    pub(super) fn kappa_quadratic(&self) -> Fraction {
        let total = self.total();
        let moments = |weight: fn(&Outcomes) -> f64| {
            let shares = || {
                (0u32..)
                    .map(f64::from)
                    .zip(self.outcomes.iter().map(|o| weight(o) / total))
            };
            let mean: f64 = shares().map(|(rank, share)| rank * share).sum();
            (
                mean,
                shares()
                    .map(|(rank, share)| (rank - mean).powi(2) * share)
                    .sum::<f64>(),
            )
        };
        let (actual, predicted) = (moments(Outcomes::actual), moments(Outcomes::predicted));
        let expected = total * (actual.1 + predicted.1 + (actual.0 - predicted.0).powi(2));
        Fraction::new(expected - self.get(Statistic::SquaredDistance), expected)
    }

    pub(super) fn samples_f1(&self) -> Fraction {
        Fraction::new(self.get(Statistic::ItemF1), self.total())
    }

    pub(super) fn hamming_loss(&self) -> Fraction {
        let pooled = self.pooled;
        Fraction::new(
            pooled.fp + pooled.fn_,
            self.total() * self.scheme.scored as f64,
        )
    }
}

/// Calls `add` with the statistics of an item that has one label.
pub fn label_statistics(truth: usize, predicted: usize, mut add: impl FnMut(Statistic, f64)) {
    add(Statistic::Total, 1.0);
    if truth == predicted {
        add(Statistic::Right, 1.0);
        add(Statistic::TruePositives(truth), 1.0);
    } else {
        let distance = truth.abs_diff(predicted) as f64;
        add(Statistic::Distance, distance);
        add(Statistic::SquaredDistance, distance * distance);
        add(Statistic::FalseNegatives(truth), 1.0);
        add(Statistic::FalsePositives(predicted), 1.0);
    }
}

/// F1 between an item's true and predicted labels. Predicting none for none is right.
pub fn item_f1(shared: usize, truth: usize, predicted: usize) -> f64 {
    Fraction::new(2.0 * shared as f64, (truth + predicted) as f64)
        .value()
        .unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classification::registry::SUMMARY_METRICS;

    #[test]
    fn three_ordered_classes_give_the_values_worked_by_hand() {
        let scheme = Scheme {
            answer: Answer::Label,
            labels: 3,
            scored: 3,
            averages_absent: false,
            beta: 1.0,
        };
        let mut statistics = vec![0.0; scheme.width()];
        for (truth, predicted) in [(0, 0), (1, 0), (2, 2), (1, 1), (0, 2)] {
            label_statistics(truth, predicted, |at, value| {
                statistics[at.index()] += value
            });
        }
        let summary = Summary::new(&scheme, &statistics);
        for (name, expected) in [
            ("accuracy", 0.6),
            ("balanced_accuracy", 2.0 / 3.0),
            ("mcc", 7.0 / 16.0),
            ("kappa", 7.0 / 17.0),
            ("kappa_linear", 1.0 - 3.0 / 4.6),
            ("kappa_quadratic", 1.0 - 5.0 / 7.0),
            ("macro_f1", 11.0 / 18.0),
            ("weighted_precision", 0.7),
        ] {
            let metric = SUMMARY_METRICS
                .iter()
                .find(|metric| metric.name == name)
                .unwrap();
            let value = metric.fraction(&summary).value().unwrap();
            assert!((value - expected).abs() < 1e-14, "{name} is {value}");
        }
        assert!(
            SUMMARY_METRICS
                .iter()
                .all(|metric| crate::definition::find(metric.name).is_some())
        );
    }
}

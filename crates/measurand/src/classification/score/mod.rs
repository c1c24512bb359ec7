//! The metrics of scores, and the decisions that scores lead to.

mod curves;
mod decide;
mod inference;
mod rows;
mod sorted;

use std::borrow::Cow;

use measurand_metrics::classification::outcomes::Fraction;
use measurand_metrics::classification::probability::{Calibration, Scale};
use measurand_metrics::classification::ranking::Areas;
use measurand_metrics::classification::summary::Answer;
use rayon::prelude::*;

use super::Options;
use super::classes::Classes;
use super::count::cells::{PREDICTED, TRUTH};
use super::count::{Block, Counted};
use super::report::{Part, Scope, worked};
use crate::report::exhibits::Curves;
use crate::report::{Metric, Metrics, Scores};
use crate::{Result, Run};
pub(super) use decide::{Cutoff, Decided};
use rows::Rows;

/// With more scores than this, intervals come from each row's influence and not from resampling.
const MOST_RESAMPLED: usize = 100_000;

/// The metrics that are, or behave as, a mean over rows. The first two are the areas.
const MEANS: [&str; 5] = [
    "roc_auc",
    "average_precision",
    "log_loss",
    "brier",
    "top_k_accuracy",
];

pub(super) const NOT_PROBABILITIES: &str =
    "the scores are not between 0 and 1; if they are logits, pass --logits";

/// One class against the rest.
#[derive(Clone, Copy)]
struct Target {
    class: u32,
    column: usize,
}

/// The scores of all rows, and how to read them.
pub(super) struct Scoring<'a> {
    counted: &'a Counted,
    classes: &'a Classes,
    options: &'a Options,
    pub blocks: Cow<'a, [Block]>,
    pub scale: Scale,
    /// Whether each system's scores are, or give, probabilities.
    pub are_probabilities: Vec<bool>,
    /// Whether only the positive class is ranked.
    is_binary: bool,
}

/// What one system's scores come to.
#[derive(Default)]
struct Evaluation {
    /// Those of each target.
    areas: Vec<(Target, Areas)>,
    /// The value of each of [`MEANS`], or NaN.
    means: [f64; MEANS.len()],
    weight: f64,
    calibration: Calibration,
    curves: Vec<Curves>,
}

/// The mean over classes of each area, without those for which it is undefined.
fn mean_areas(areas: impl Iterator<Item = Areas>) -> [f64; 2] {
    let mut sums = [(0.0, 0.0); 2];
    for areas in areas {
        for (sum, area) in sums
            .iter_mut()
            .zip([areas.roc_auc(), areas.average_precision()])
        {
            *sum = area.map_or(*sum, |area| (sum.0 + area, sum.1 + 1.0));
        }
    }
    sums.map(|(sum, classes)| sum / classes)
}

impl<'a> Scoring<'a> {
    /// Unless the rows have no scores.
    pub fn new(counted: &'a Counted, classes: &'a Classes, options: &'a Options) -> Option<Self> {
        let width = counted.shape.score_width;
        if width == 0 {
            return None;
        }
        let scale = match options.logits {
            false => Scale::Given,
            true if width == 1 || options.multilabel => Scale::Logit,
            true => Scale::Odds,
        };
        let in_range = |scores: &[f64]| {
            scores
                .iter()
                .fold(true, |all, &score| all & (0.0..=1.0).contains(&score))
        };
        let are_probabilities = |system| {
            options.logits
                || counted
                    .blocks
                    .par_iter()
                    .all(|block| in_range(block.scores_of(system, width)))
        };
        let has_positive = |columns: &Vec<u32>| {
            classes
                .positive
                .is_some_and(|positive| columns.contains(&positive))
        };
        let mut scoring = Self {
            counted,
            classes,
            options,
            blocks: Cow::Borrowed(&counted.blocks),
            scale,
            are_probabilities: (0..counted.shape.systems).map(are_probabilities).collect(),
            is_binary: width <= 2 && classes.of_column.iter().all(has_positive),
        };
        scoring.make_missing_scores_wrong();
        Some(scoring)
    }

    /// Gives a row that lacks a score the least for its true class, and the greatest for another.
    fn make_missing_scores_wrong(&mut self) {
        let width = self.width();
        for &(block, at) in &self.counted.missing_scores {
            let block = &mut self.blocks.to_mut()[block];
            let (rows, row, system) = (block.len(), at % block.len(), at / block.len() / width);
            let truth = self.counted.cells.key(block.cells[row])[TRUTH];
            let (least, mut greatest) = match self.scale {
                Scale::Given if self.are_probabilities[system] => (0.0, 1.0),
                Scale::Odds => (0.0, f64::INFINITY),
                _ => (f64::NEG_INFINITY, f64::INFINITY),
            };
            for (column, &class) in self.classes.of_column[system].iter().enumerate() {
                block.scores[(system * width + column) * rows + row] =
                    match self.classes.holds(truth, class) {
                        true => least,
                        false if self.options.multilabel => greatest,
                        false => std::mem::replace(&mut greatest, least),
                    };
            }
        }
    }

    /// Whether a system's class scores look like probabilities, but some row's are far from adding up to 1.
    pub fn is_unnormalised(&self, system: usize) -> bool {
        let width = self.width();
        // Each may have been rounded to two decimals.
        let slack = (0.005 * width as f64).min(0.1) + 1e-9;
        let has_stray_row = |block: &Block| {
            let mut sums = vec![0.0; block.len()];
            for column in block.scores_of(system, width).chunks_exact(block.len()) {
                sums.iter_mut()
                    .zip(column)
                    .for_each(|(sum, score)| *sum += score);
            }
            sums.iter().any(|sum| (sum - 1.0).abs() > slack)
        };
        let should_add_up = width > 1 && self.scale == Scale::Given && !self.options.multilabel;
        should_add_up && self.are_probabilities[system] && self.blocks.par_iter().any(has_stray_row)
    }

    /// Whether a system's one score is never below a half, even where it predicts the other class.
    pub fn looks_like_confidence(&self, system: usize) -> bool {
        let is_negative = |key: &[u32]| {
            let predicted = key.get(PREDICTED + system);
            predicted.is_some_and(|&label| {
                Some(self.classes.of_label[label as usize]) == self.classes.negative
            })
        };
        let is_high = |block: &Block| {
            block
                .scores_of(system, 1)
                .iter()
                .all(|score| (0.5..=1.0).contains(score))
        };
        self.width() == 1
            && self.scale == Scale::Given
            && self.is_binary
            && self.counted.cells.keys().any(is_negative)
            && self.blocks.iter().all(is_high)
    }

    fn width(&self) -> usize {
        self.counted.shape.score_width
    }

    fn targets(&self, system: usize) -> Vec<Target> {
        let is_ranked = |class: u32| {
            if self.is_binary {
                Some(class) == self.classes.positive
            } else {
                (class as usize) < self.classes.scheme.scored
            }
        };
        let columns = self.classes.of_column[system].iter().enumerate();
        columns
            .filter(|column| is_ranked(*column.1))
            .map(|(column, &class)| Target { class, column })
            .collect()
    }

    fn column<'b>(&self, block: &'b Block, system: usize, column: usize) -> &'b [f64] {
        &block.scores_of(system, self.width())[column * block.len()..][..block.len()]
    }

    /// The score that ranks a row for the positive class, if that is the only class ranked.
    pub fn positive_scores<'b>(&self, block: &'b Block, system: usize) -> Option<&'b [f64]> {
        self.is_binary
            .then(|| self.column(block, system, self.targets(system)[0].column))
    }

    /// Whether the scores can be sorted without their rows, which is several times faster.
    fn is_sortable(&self) -> bool {
        self.width() == 1
            && self.is_binary
            && self.counted.shape.is_plain()
            && !self.counted.shape.has_frequencies
    }

    fn is_large(&self) -> bool {
        let rows: usize = self.blocks.iter().map(Block::len).sum();
        rows * if self.is_binary { 1 } else { self.width() } > MOST_RESAMPLED
    }

    /// Scores the rows of `blocks`.
    pub fn score(&self, blocks: &[Block], scope: Scope, run: &Run) -> Result<Part> {
        let has_intervals = !run.statistics.no_intervals;
        let pairs_rows = has_intervals && self.counted.shape.systems > 1;
        let resamples = has_intervals && (!self.is_large() || run.statistics.test.is_some());
        if self.is_sortable() && self.is_large() && scope.is_whole && !pairs_rows && !resamples {
            return sorted::score(self, blocks, scope, run);
        }
        let rows = Rows::new(self, blocks);
        let evaluate =
            |system| rows.evaluate(system, resamples, scope.is_whole && run.exhibits, run);
        let (evaluations, influences): (Vec<_>, Vec<_>) = (0..self.counted.shape.systems)
            .map(evaluate)
            .collect::<Result<_>>()?;
        let mut part = self.describe(evaluations, scope, run)?;
        inference::infer(&rows, &influences, resamples, scope, &mut part, run)?;
        Ok(part)
    }

    fn describe(&self, evaluations: Vec<Evaluation>, scope: Scope, run: &Run) -> Result<Part> {
        let mut curves = Vec::new();
        let mut systems = Vec::new();
        for (system, mut evaluation) in evaluations.into_iter().enumerate() {
            let mut scores = Scores::new(
                &scope.systems[system],
                0,
                self.metrics(system, &evaluation, run),
            );
            if scope.is_whole && run.explain {
                self.explain(&evaluation, &mut scores.metrics);
            }
            if scope.is_whole && !self.is_binary {
                let class = |(target, areas): &(Target, Areas)| {
                    Scores::new(
                        &self.classes.names[target.class as usize],
                        0,
                        area_metrics(mean_areas([*areas].into_iter())),
                    )
                };
                scores.classes = evaluation.areas.iter().map(class).collect();
            }
            curves.append(&mut evaluation.curves);
            systems.push(scores);
        }
        let mut part = Part::compared(systems, scope, run)?;
        if let Some(reason) = part
            .systems
            .iter()
            .find_map(|scores| scores.metrics.get("ece")?.no_interval.clone())
        {
            let of_calibration = part
                .comparisons
                .iter_mut()
                .filter(|comparison| comparison.name == "ece");
            of_calibration.for_each(|comparison| comparison.no_interval = Some(reason.clone()));
        }
        Ok(Part { curves, ..part })
    }

    fn metrics(&self, system: usize, evaluation: &Evaluation, run: &Run) -> Metrics {
        let [roc_auc, average_precision, log_loss, brier, top_k] = evaluation.means;
        let mut metrics = area_metrics([roc_auc, average_precision]);
        if self.classes.scheme.answer == Answer::Label {
            for (name, value) in [
                ("log_loss", log_loss),
                ("brier", brier),
                ("ece", evaluation.calibration.expected_error()),
            ] {
                let metric = match self.are_probabilities[system] {
                    true => Metric::new(value, "the rows have no weight"),
                    false => Metric::new(f64::NAN, NOT_PROBABILITIES),
                };
                metrics.insert(name.to_owned(), metric);
            }
            let ece = &mut metrics["ece"];
            if ece.value.is_some() && !run.statistics.no_intervals {
                ece.no_interval =
                    Some("noise adds to calibration error, so resampling is biased".to_owned());
            }
        }
        if let Some(k) = self.options.top_k {
            let mut metric = Metric::new(top_k, "the rows have no weight");
            metric.details.insert("k".to_owned(), k.into());
            metrics.insert("top_k_accuracy".to_owned(), metric);
        }
        metrics
    }

    fn explain(&self, evaluation: &Evaluation, metrics: &mut Metrics) {
        let defined = |area: fn(&Areas) -> Option<f64>| {
            evaluation
                .areas
                .iter()
                .filter_map(|target| area(&target.1))
                .count() as f64
        };
        let areas = match evaluation.areas[..] {
            [(_, areas)] if self.is_binary => {
                let (positives, negatives) = areas.totals();
                [
                    (
                        "pairs in the right order / (positives × negatives)",
                        positives * negatives,
                    ),
                    ("Σ precision at each positive / positives", positives),
                ]
            }
            _ => [
                ("Σ ROC AUC of a class / classes", defined(Areas::roc_auc)),
                (
                    "Σ average precision of a class / classes",
                    defined(Areas::average_precision),
                ),
            ],
        };
        let means = [
            "Σ -ln p(true class) / all",
            "Σ (p - outcome)² / all",
            "true class in the top k / all",
            "Σ over bins |Σ p - Σ outcome| / all",
        ];
        let formulas = areas
            .into_iter()
            .chain(means.map(|formula| (formula, evaluation.weight)));
        for (name, (formula, denominator)) in MEANS.into_iter().chain(["ece"]).zip(formulas) {
            if let Some(metric) = metrics.get_mut(name)
                && let Some(value) = metric.value
            {
                metric.explanation.push(worked(
                    name,
                    formula,
                    Fraction::new(value * denominator, denominator),
                ));
            }
        }
    }
}

fn area_metrics([roc_auc, average_precision]: [f64; 2]) -> Metrics {
    Metrics::from([
        (
            "roc_auc".to_owned(),
            Metric::new(roc_auc, "the truth holds one class"),
        ),
        (
            "average_precision".to_owned(),
            Metric::new(average_precision, "the truth holds no positives"),
        ),
    ])
}

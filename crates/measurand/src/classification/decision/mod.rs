//! The metrics of decisions: labels that were predicted, or that scores led to.

mod jackknife;
mod measures;
mod sample;
mod statistics;

use measurand_metrics::classification::summary::{Answer, Statistic, Summary};
use measurand_metrics::statistics::{mcnemar, wilson};

use super::classes::Classes;
use super::count::cells::{Cells, PREDICTED, TRUTH};
use super::count::{Counted, Shape};
use super::report::{Part, Scope};
use crate::inference::{self, Slot};
use crate::report::{Comparison, Confusion, Metrics, Scores};
use crate::{Result, Run};
use measures::Measure;
use sample::Resampled;

/// With more classes, only the system's own metrics are resampled.
const MOST_RESAMPLED_CLASSES: usize = 100;
/// Past about this many nanoseconds a resample, the jackknife stands in for the bootstrap.
const MOST_WORK: u64 = 500_000;

const TUNED: &str = "the threshold was chosen on these data; choose it on others with --choose-on";

/// Every system's answers beside the truth.
pub(super) struct Decisions<'a> {
    pub classes: &'a Classes,
    counted: &'a Counted,
    /// Answers are classes or, for lists, codes of `sets` or of the counts' own lists.
    pub cells: Cells,
    sets: Vec<Vec<u32>>,
    items: u64,
    /// Why a system made no decisions, if it did not.
    pub undecided: Vec<Option<&'static str>>,
    /// Whether the decisions were fitted to these very rows, which would bias any interval.
    pub is_tuned: bool,
    pub has_beta: bool,
}

impl<'a> Decisions<'a> {
    /// From `cells` whose answers are classes, or codes of `sets` or of sentences.
    pub fn new(
        counted: &'a Counted,
        classes: &'a Classes,
        cells: Cells,
        sets: Vec<Vec<u32>>,
    ) -> Self {
        Self {
            classes,
            counted,
            cells,
            sets,
            items: counted.count(),
            undecided: vec![None; counted.shape.systems],
            is_tuned: false,
            has_beta: false,
        }
    }

    /// From the predictions that were counted.
    pub fn predicted(counted: &'a Counted, classes: &'a Classes) -> Self {
        let cells = match classes.scheme.answer {
            Answer::Label => counted
                .cells
                .recoded(|label| classes.of_label[label as usize]),
            _ => counted.cells.recoded(|list| list),
        };
        Self::new(counted, classes, cells, classes.sets.clone())
    }

    fn shape(&self) -> &Shape {
        &self.counted.shape
    }

    /// Whether counts of items are counts of independent trials.
    fn has_closed_forms(&self) -> bool {
        self.shape().is_plain() && self.classes.scheme.answer != Answer::Spans
    }

    /// Scores the rows in `cells`.
    pub fn score(&self, cells: &[u32], scope: Scope, run: &Run) -> Result<Part> {
        let width = self.classes.scheme.width();
        let totals = self.totals(cells, |cell| self.cells.weights[cell as usize]);
        let summaries: Vec<Summary> = totals
            .chunks_exact(width)
            .map(|row| Summary::new(&self.classes.scheme, row))
            .collect();
        let listed = if scope.is_whole {
            self.listed_classes(&summaries)
        } else {
            Vec::new()
        };
        let measures = Measure::all(self, &listed);
        let counts = self.class_counts(cells, &listed, &summaries[0]);

        let mut systems = Vec::new();
        for (system, summary) in summaries.iter().enumerate() {
            let mut scores = Scores::new(&scope.systems[system], 0, Metrics::new());
            let class = |(&class, &count): (&usize, &u64)| {
                Scores::new(&self.classes.names[class], count, Metrics::new())
            };
            scores.classes = listed.iter().zip(&counts).map(class).collect();
            self.describe(
                &measures,
                summary,
                self.undecided[system],
                &mut scores,
                scope.is_whole && run.explain,
                run,
            )?;
            scores.confusion = self.confusion(cells, system);
            systems.push(scores);
        }
        let mut part = Part::compared(systems, scope, run)?;
        if !run.statistics.no_intervals {
            self.infer(cells, &measures, &totals, scope, &mut part, run)?;
        }
        for ((scores, summary), undecided) in
            part.systems.iter_mut().zip(&summaries).zip(&self.undecided)
        {
            // A class that only another system predicts is none of this one's.
            let mut classes = listed.iter();
            scores.classes.retain(|_| {
                undecided.is_none()
                    && classes
                        .next()
                        .is_some_and(|&class| summary.has_class(class))
            });
        }
        Ok(part)
    }

    fn listed_classes(&self, summaries: &[Summary]) -> Vec<usize> {
        (0..self.classes.scheme.scored)
            .filter(|&class| summaries.iter().any(|summary| summary.has_class(class)))
            .collect()
    }

    /// The number of items, not their weight, that each of the `listed` classes truly has.
    fn class_counts(&self, cells: &[u32], listed: &[usize], summary: &Summary) -> Vec<u64> {
        if !self.shape().has_weights {
            return listed
                .iter()
                .map(|&class| summary.outcomes()[class].actual() as u64)
                .collect();
        }
        let totals = self.totals(cells, |cell| self.cells.counts[cell as usize] as f64);
        let count = |class| {
            totals[Statistic::TruePositives(class).index()]
                + totals[Statistic::FalseNegatives(class).index()]
        };
        listed.iter().map(|&class| count(class) as u64).collect()
    }

    fn describe(
        &self,
        measures: &[Measure],
        summary: &Summary,
        undecided: Option<&str>,
        scores: &mut Scores,
        explain: bool,
        run: &Run,
    ) -> Result<()> {
        let confidence = run
            .statistics
            .resampling()?
            .map(|resampling| resampling.confidence);
        for measure in measures {
            let fraction = measure.fraction(summary, &self.classes.scheme);
            let mut metric = measure.metric(fraction, undecided);
            if explain && metric.value.is_some() && measure.is_explained(self.classes) {
                metric.explanation.push(measure.explanation(fraction));
            }
            if let (Some(confidence), Some(_), true) =
                (confidence, metric.value, measure.is_estimate())
            {
                if self.is_tuned {
                    metric.no_interval = Some(TUNED.to_owned());
                } else if self.has_closed_forms() && measure.is_proportion(&self.classes.scheme) {
                    let trials = measure.trials(fraction, summary);
                    metric.set_interval(
                        "wilson",
                        Ok::<_, &str>(wilson(trials.numerator, trials.denominator, confidence)),
                    );
                }
            }
            let owner = measure
                .slot
                .class
                .map_or(&mut scores.metrics, |at| &mut scores.classes[at].metrics);
            if owner.is_empty() {
                owner.reserve(if measure.slot.class.is_some() { 12 } else { 48 });
            }
            owner.insert(measure.slot.name.to_owned(), metric);
        }
        Ok(())
    }

    fn confusion(&self, cells: &[u32], system: usize) -> Option<Confusion> {
        if self.classes.scheme.answer != Answer::Label || self.undecided[system].is_some() {
            return None;
        }
        let entry = |&cell: &u32| {
            let key = self.cells.key(cell);
            (
                key[TRUTH] as usize,
                key[PREDICTED + system] as usize,
                self.cells.weights[cell as usize],
            )
        };
        let mut entries: Vec<_> = cells
            .iter()
            .map(entry)
            .filter(|entry| entry.2 > 0.0)
            .collect();
        entries
            .sort_unstable_by_key(|&(truth, predicted, _)| (truth as u64) << 32 | predicted as u64);
        entries.dedup_by(|next, kept| {
            let is_same = (next.0, next.1) == (kept.0, kept.1);
            kept.2 += if is_same { next.2 } else { 0.0 };
            is_same
        });
        Some(Confusion {
            labels: self.classes.names.clone(),
            cells: entries,
        })
    }

    /// Adds the intervals and tests that have no closed form, and McNemar's test.
    fn infer(
        &self,
        cells: &[u32],
        measures: &[Measure],
        totals: &[f64],
        scope: Scope,
        part: &mut Part,
        run: &Run,
    ) -> Result<()> {
        if self.is_tuned {
            part.comparisons
                .iter_mut()
                .for_each(|comparison| comparison.no_interval = Some(TUNED.to_owned()));
            return Ok(());
        }
        let scheme = &self.classes.scheme;
        let is_accuracy = |name: &str| {
            measures
                .iter()
                .any(|measure| measure.slot.name == name && measure.is_accuracy(scheme))
        };
        for comparison in part
            .comparisons
            .iter_mut()
            .filter(|c| self.has_closed_forms() && is_accuracy(&c.name))
        {
            self.test_accuracy(cells, scope, comparison);
        }
        let is_resampled = |measure: &&Measure| {
            let has_closed_form = self.has_closed_forms() && measure.is_proportion(scheme);
            measure.is_estimate()
                && (measure.slot.class.is_none()
                    || scheme.scored <= MOST_RESAMPLED_CLASSES && !has_closed_form)
        };
        let measures: Vec<Measure> = measures.iter().filter(is_resampled).copied().collect();
        if self.work(scope) > MOST_WORK && run.statistics.test.is_none() {
            return run
                .install(|| jackknife::infer(self, cells, &measures, totals, scope, part, run));
        }
        let slots: Vec<Slot> = measures.iter().map(|measure| measure.slot).collect();
        inference::resample(
            &Resampled::new(self, cells, &measures),
            &slots,
            &mut part.systems,
            &mut part.comparisons,
            run,
        )
    }

    /// Roughly the nanoseconds that one resample of the whole, or of every group, would take.
    fn work(&self, scope: Scope) -> u64 {
        let (cells, systems) = (self.cells.len() as u64, self.shape().systems as u64);
        let draws = if self.shape().has_clusters {
            cells
        } else {
            self.items.min(24 * cells)
        };
        2 * draws
            + systems
                * (5 * cells + scope.peers as u64 * (1000 + 60 * self.classes.scheme.labels as u64))
    }

    fn test_accuracy(&self, cells: &[u32], scope: Scope, comparison: &mut Comparison) {
        let mut only = [0_u64; 2];
        for &cell in cells {
            let key = self.cells.key(cell);
            let [first, second] = scope
                .pair(comparison)
                .map(|system| self.is_right(key[TRUTH], key[PREDICTED + system]));
            if first != second {
                only[usize::from(second)] += self.cells.counts[cell as usize];
            }
        }
        comparison.set_test("mcnemar", mcnemar(only[0], only[1]));
    }
}

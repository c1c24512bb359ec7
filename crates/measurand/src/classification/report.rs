//! Puts the metrics of decisions and of scores together, for all rows and for each group.

use measurand_metrics::classification::label;
use measurand_metrics::classification::outcomes::Fraction;
use measurand_metrics::classification::probability::BINS;

use super::classes::{Classes, Seen};
use super::count::cells::GROUP;
use super::count::{Block, Counted};
use super::decision::Decisions;
use super::options::refuse;
use super::score::{Cutoff, Scoring};
use super::{Classification, items, notes};
use crate::report::exhibits::Curves;
use crate::report::{Comparison, Report, Scores, Task};
use crate::{Error, Result, Run, inference};

const MOST_GROUPS: usize = 10_000;
/// Each group's confusion matrix names every class.
const MOST_GROUP_CLASSES: usize = 10_000_000;

/// A line of `--explain`.
pub(super) fn worked(name: &str, formula: &str, fraction: Fraction) -> String {
    let Fraction {
        numerator,
        denominator,
    } = fraction;
    let [numerator, denominator, value] =
        [numerator, denominator, numerator / denominator].map(crate::render::figure);
    format!("{name} = {formula} = {numerator} / {denominator} = {value}")
}

/// Which rows are being scored.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    /// The systems' names.
    pub systems: &'a [String],
    /// Whether these are all rows, and not one group's.
    pub is_whole: bool,
    /// The number of scopes like this one.
    pub peers: usize,
}

impl Scope<'_> {
    /// The indices of a comparison's baseline and system.
    pub fn pair(&self, comparison: &Comparison) -> [usize; 2] {
        [&comparison.baseline, &comparison.system].map(|name| {
            self.systems
                .iter()
                .position(|system| system == name)
                .unwrap_or(0)
        })
    }
}

/// Some of the metrics of each system.
pub(super) struct Part {
    pub systems: Vec<Scores>,
    pub comparisons: Vec<Comparison>,
    pub curves: Vec<Curves>,
}

impl Part {
    pub fn compared(systems: Vec<Scores>, scope: Scope, run: &Run) -> Result<Self> {
        let comparisons = if scope.is_whole {
            inference::differences(&systems, run)?
        } else {
            Vec::new()
        };
        Ok(Self {
            systems,
            comparisons,
            curves: Vec::new(),
        })
    }

    /// Adds the metrics of scores, in front if they are all that the systems gave.
    fn add_scores(&mut self, other: Self, lead: bool) {
        for (ours, mut theirs) in self.systems.iter_mut().zip(other.systems) {
            if lead {
                std::mem::swap(&mut ours.metrics, &mut theirs.metrics);
            }
            ours.metrics.extend(theirs.metrics);
            let mut classes: foldhash::HashMap<_, _> = theirs
                .classes
                .into_iter()
                .map(|class| (class.name, class.metrics))
                .collect();
            ours.classes.iter_mut().for_each(|class| {
                class
                    .metrics
                    .extend(classes.remove(&class.name).unwrap_or_default())
            });
        }
        let at = if lead { 0 } else { self.comparisons.len() };
        self.comparisons.splice(at..at, other.comparisons);
        self.curves = other.curves;
    }
}

/// All rows, with their classes and decisions settled.
pub(super) struct Settled<'a> {
    pub counted: &'a Counted,
    pub decisions: Decisions<'a>,
    pub scoring: Option<Scoring<'a>>,
    /// How each system's scores decide, unless there are predictions.
    pub cutoffs: Vec<Cutoff>,
}

impl Classification {
    /// The rows so far and their classes, unless they cannot be scored.
    pub(super) fn classes(&self) -> Result<(&Counted, Seen<'_>, Classes)> {
        let Some(counted) = self
            .counted
            .as_ref()
            .filter(|counted| counted.cells.len() > 0)
        else {
            let left_out = self
                .counted
                .as_ref()
                .is_some_and(|counted| counted.rows > 0);
            return Err(Error::input(if left_out {
                "every row is ignored, dropped or of frequency 0, so there is nothing to score"
            } else {
                "there are no rows to score"
            }));
        };
        let weight: f64 = counted.cells.weights.iter().sum();
        refuse(&[
            (
                counted.count() > 1 << 53,
                "there are more than 2^53 items, which is the limit",
            ),
            (
                !(1e-60..=1e60).contains(&weight),
                "the weights must add up to between 1e-60 and 1e60",
            ),
        ])?;
        let seen = Seen::of(counted, &self.options);
        let classes = Classes::new(counted, &seen, &self.options)?;
        Ok((counted, seen, classes))
    }

    pub(super) fn build_report(&self, run: &Run) -> Result<Report> {
        let systems = run.system_names(&self.systems)?;
        let (counted, seen, classes) = self.classes()?;
        let settled = self.settle(counted, &classes, run)?;
        let scope = Scope {
            systems: &systems,
            is_whole: true,
            peers: 1,
        };
        let cells: Vec<u32> = (0..settled.decisions.cells.len() as u32).collect();
        let blocks = settled
            .scoring
            .as_ref()
            .map_or(&[][..], |scoring| &scoring.blocks);
        let mut whole = settled.score(&cells, blocks, scope, run)?;
        settled.add_groups(&mut whole.systems, blocks, &systems, run)?;
        if let Some(rows) = &run.items {
            items::write(&settled, &systems, rows, run)?;
        }

        let signature = self.signature(counted, &classes);
        for (system, scores) in whole.systems.iter_mut().enumerate() {
            if let Some(threshold) = settled
                .cutoffs
                .get(system)
                .and_then(|cutoff| cutoff.metric())
            {
                scores.metrics.insert("threshold".to_owned(), threshold);
            }
            scores
                .metrics
                .values_mut()
                .for_each(|metric| metric.signature = Some(signature.clone()));
        }
        let item = if self.options.spans {
            "sentence"
        } else {
            "row"
        };
        let mut report = Report::new(Task::Classify, item, whole.systems, whole.comparisons, run)?;
        report.inputs.clone_from(&self.inputs);
        report.notes = self
            .notes
            .iter()
            .cloned()
            .chain(notes::on(&settled, &seen, &report.systems))
            .collect();
        report.exhibits.curves = whole.curves;
        Ok(report)
    }

    fn settle<'a>(
        &'a self,
        counted: &'a Counted,
        classes: &'a Classes,
        run: &Run,
    ) -> Result<Settled<'a>> {
        let scoring = Scoring::new(counted, classes, &self.options);
        let (mut decisions, cutoffs) =
            match scoring.as_ref().filter(|_| !counted.shape.has_predictions) {
                Some(scoring) => {
                    let cutoffs = scoring.cutoffs(&self.thresholds);
                    (scoring.decide(&cutoffs, run)?, cutoffs)
                }
                None => (Decisions::predicted(counted, classes), Vec::new()),
            };
        decisions.is_tuned = self.options.choose_threshold.is_some() && self.thresholds.is_empty();
        decisions.has_beta = self.options.beta.is_some();
        Ok(Settled {
            counted,
            decisions,
            scoring,
            cutoffs,
        })
    }

    /// The settings as given, with those that the data settled.
    fn signature(&self, counted: &Counted, classes: &Classes) -> String {
        let mut fields = self.settings();
        let (options, shape) = (&self.options, &counted.shape);
        let positive = classes.positive.filter(|_| options.positive.is_none());
        fields.extend(positive.map(|class| format!("positive:{}", classes.names[class as usize])));
        fields.extend(
            classes
                .strict
                .filter(|_| options.scheme.is_none())
                .map(|scheme| format!("scheme:{scheme}")),
        );
        fields.extend(shape.has_weights.then(|| "weighted:yes".to_owned()));
        fields.extend((shape.score_width > 0).then(|| format!("bins:{BINS}")));
        fields.push(format!("measurand:{}", crate::VERSION));
        fields.join("|")
    }
}

impl Settled<'_> {
    fn score(&self, cells: &[u32], blocks: &[Block], scope: Scope, run: &Run) -> Result<Part> {
        let mut part = self.decisions.score(cells, scope, run)?;
        if let Some(scoring) = &self.scoring {
            let is_by_threshold = self
                .cutoffs
                .first()
                .is_some_and(|cutoff| cutoff.metric().is_some());
            part.add_scores(scoring.score(blocks, scope, run)?, is_by_threshold);
        }
        let (classes, counts) = (self.decisions.classes, &self.decisions.cells.counts);
        let count = cells.iter().map(|&cell| counts[cell as usize]).sum();
        for scores in &mut part.systems {
            scores.count = count;
            scores.positive = classes
                .positive
                .map(|class| classes.names[class as usize].clone());
        }
        Ok(part)
    }

    fn add_groups(
        &self,
        whole: &mut [Scores],
        blocks: &[Block],
        systems: &[String],
        run: &Run,
    ) -> Result<()> {
        if !self.counted.shape.has_groups {
            return Ok(());
        }
        let names = &self.counted.names.groups;
        let mut cells = vec![Vec::new(); names.len()];
        (0..)
            .zip(self.decisions.cells.keys())
            .for_each(|(cell, key)| cells[key[GROUP] as usize].push(cell));
        let mut groups: Vec<(&String, usize)> = names
            .iter()
            .zip(0..)
            .filter(|&(_, group)| !cells[group].is_empty())
            .collect();
        if groups.len() > MOST_GROUPS
            || groups.len() * self.decisions.classes.names.len() > MOST_GROUP_CLASSES
        {
            return Err(Error::input(format!(
                "--by makes {} groups; the limit is {MOST_GROUPS}, and {MOST_GROUP_CLASSES} for groups times classes",
                groups.len()
            )));
        }
        groups.sort_by(|a, b| label::compare(a.0, b.0));
        let mut places = vec![Vec::new(); names.len()];
        for (index, block) in (0..).zip(blocks) {
            (0..).zip(&block.cells).for_each(|(row, &cell)| {
                places[self.counted.cells.key(cell)[GROUP] as usize].push((index, row))
            });
        }
        let scope = Scope {
            systems,
            is_whole: false,
            peers: groups.len(),
        };
        for (name, group) in groups {
            run.progress.check()?;
            let part = self.score(
                &cells[group],
                &[Block::gather(blocks, &places[group])],
                scope,
                run,
            )?;
            for (system, mut scores) in whole.iter_mut().zip(part.systems) {
                scores.name.clone_from(name);
                system.groups.push(scores);
            }
        }
        Ok(())
    }
}

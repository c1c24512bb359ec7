//! The answers that scores give: by a threshold, or by the greatest.

use measurand_metrics::classification::probability::argmax;
use measurand_metrics::classification::threshold::Goal;
use rayon::prelude::*;

use super::rows::Rows;
use super::{Scoring, sorted};
use crate::classification::count::Block;
use crate::classification::count::cells::{Cells, Finder, PREDICTED, TRUTH};
use crate::classification::decision::Decisions;
use crate::report::Metric;
use crate::{Result, Run};

/// How one system's scores become answers.
#[derive(Clone, Copy)]
pub enum Cutoff {
    /// The class with the greatest score wins.
    Greatest,
    /// A class is called from this stored score on, which the report shows as the second number.
    From(f64, f64),
    /// No threshold is known, for this reason.
    Unknown(&'static str),
}

impl Cutoff {
    /// The report's `threshold`, if there is or should be one.
    pub fn metric(self) -> Option<Metric> {
        match self {
            Self::Greatest => None,
            Self::From(_, shown) => Some(Metric::new(
                shown,
                "it is best to call no finite score positive, or every one",
            )),
            Self::Unknown(reason) => Some(Metric::new(f64::NAN, reason)),
        }
    }
}

/// A system's answers on a block: classes, or with several labels a row, sets of them.
pub enum Decided {
    Classes(Vec<u32>),
    Sets(Vec<Vec<u32>>),
}

impl<'a> Scoring<'a> {
    /// The stored score from which each system best meets `goal` on these rows, if any does.
    pub fn choose(&self, goal: Goal) -> Vec<Option<f64>> {
        let choose = |system| match self.targets(system)[..] {
            [_] if self.is_sortable() && self.is_large() => {
                goal.choose(&sorted::sort(self, &self.blocks, system))
            }
            [target] => {
                let rows = Rows::new(self, &self.blocks);
                goal.choose(&rows.place(system, target, None).weigh(rows.weights()))
            }
            _ => None,
        };
        (0..self.counted.shape.systems).map(choose).collect()
    }

    /// Each system's cutoff, given the thresholds that were `chosen` on other data, if any were.
    pub fn cutoffs(&self, chosen: &[f64]) -> Vec<Cutoff> {
        let from = |score: f64| Cutoff::From(score, self.scale.probability(score));
        if let Some(goal) = self.options.choose_threshold {
            let unmet = Cutoff::Unknown("no threshold meets the goal of --choose-threshold");
            return match chosen {
                [] => self
                    .choose(goal)
                    .into_iter()
                    .map(|score| score.map_or(unmet, from))
                    .collect(),
                _ => chosen.iter().copied().map(from).collect(),
            };
        }
        let at = |threshold: f64| Cutoff::From(self.scale.threshold(threshold), threshold);
        let cutoff = |&are_probabilities: &bool| match self.options.threshold {
            Some(threshold) => at(threshold),
            None if self.width() > 1 && !self.options.multilabel => Cutoff::Greatest,
            None if are_probabilities => at(0.5),
            None => Cutoff::Unknown(
                "the scores are not between 0 and 1, so give --threshold, --choose-threshold or --logits",
            ),
        };
        self.are_probabilities.iter().map(cutoff).collect()
    }

    pub fn decide_block(&self, block: &Block, system: usize, cutoff: Cutoff) -> Decided {
        let (classes, columns) = (self.classes, &self.classes.of_column[system]);
        let threshold = if let Cutoff::From(score, _) = cutoff {
            score
        } else {
            f64::NAN
        };
        if self.options.multilabel {
            let mut sets = vec![Vec::new(); block.len()];
            let mut targets = self.targets(system);
            targets.sort_by_key(|target| target.class);
            for target in targets {
                let called = sets
                    .iter_mut()
                    .zip(self.column(block, system, target.column))
                    .filter(|row| *row.1 >= threshold);
                called.for_each(|(set, _)| set.push(target.class));
            }
            return Decided::Sets(sets);
        }
        Decided::Classes(
            match (
                cutoff,
                self.positive_scores(block, system),
                classes.positive,
                classes.negative,
            ) {
                (
                    Cutoff::From(..) | Cutoff::Unknown(_),
                    Some(scores),
                    Some(positive),
                    Some(negative),
                ) => scores
                    .iter()
                    .map(|&score| {
                        if score >= threshold {
                            positive
                        } else {
                            negative
                        }
                    })
                    .collect(),
                _ => argmax(block.scores_of(system, self.width()), block.len())
                    .into_iter()
                    .map(|column| columns[column as usize])
                    .collect(),
            },
        )
    }

    /// Counts the answers that the scores give.
    pub fn decide(&self, cutoffs: &[Cutoff], run: &Run) -> Result<Decisions<'a>> {
        let mut cells = Cells::new(cutoffs.len());
        let mut sets = self.classes.sets.clone();
        if self.options.multilabel {
            let mut known = foldhash::HashMap::default();
            let mut code = |set: Vec<u32>| {
                *known.entry(set).or_insert_with_key(|set| {
                    sets.push(set.clone());
                    sets.len() as u32 - 1
                })
            };
            for block in self.blocks.iter() {
                cells.add_all(&self.count_block(block, cutoffs, &mut code, run)?);
            }
        } else {
            let count = |block| self.count_block(block, cutoffs, |_| 0, run);
            self.blocks
                .par_iter()
                .map(count)
                .collect::<Result<Vec<_>>>()?
                .iter()
                .for_each(|block| cells.add_all(block));
        }
        let mut decisions = Decisions::new(self.counted, self.classes, cells, sets);
        decisions.undecided = cutoffs
            .iter()
            .map(|&cutoff| {
                if let Cutoff::Unknown(reason) = cutoff {
                    Some(reason)
                } else {
                    None
                }
            })
            .collect();
        Ok(decisions)
    }

    fn count_block(
        &self,
        block: &Block,
        cutoffs: &[Cutoff],
        mut code_of_set: impl FnMut(Vec<u32>) -> u32,
        run: &Run,
    ) -> Result<Cells> {
        run.progress.check()?;
        let mut columns = vec![block.cells.clone()];
        for (system, &cutoff) in cutoffs.iter().enumerate() {
            columns.push(match self.decide_block(block, system, cutoff) {
                Decided::Classes(classes) => classes,
                Decided::Sets(sets) => sets.into_iter().map(&mut code_of_set).collect(),
            });
        }
        let (mut cells, mut of_row, mut key) =
            (Cells::new(cutoffs.len()), vec![0; block.len()], Vec::new());
        Finder::new(block.len()).find_all(&columns, &mut of_row, |_, codes| {
            key.clear();
            key.extend(
                self.counted.cells.key(codes[0])[..PREDICTED]
                    .iter()
                    .chain(&codes[1..]),
            );
            if !self.options.multilabel {
                key[TRUTH] = self.classes.of_label[key[TRUTH] as usize];
            }
            Ok(cells.find(&key))
        })?;
        cells.add_rows(&of_row, &block.weights, &block.frequencies);
        Ok(cells)
    }
}

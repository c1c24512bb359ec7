//! Scores that stay with their rows, so that they can be weighted, clustered and paired.

use measurand_metrics::classification::probability::{Calibration, Forecast};
use measurand_metrics::classification::ranking::{Areas, Influence, Placement, Ranked};
use measurand_metrics::classification::summary::Answer;
use rayon::prelude::*;

use super::{Evaluation, MEANS, Scoring, Target, curves, mean_areas};
use crate::classification::count::Block;
use crate::classification::count::cells::TRUTH;
use crate::report::exhibits::Curves;
use crate::{Result, Run};

/// The classes are ranked in this many batches at once, each with its own sums of influences.
const LANES: usize = 8;

/// The rows of some blocks, end to end.
pub struct Rows<'a> {
    pub scoring: &'a Scoring<'a>,
    pub blocks: &'a [Block],
    /// The code of each row's true answer.
    truth: Vec<u32>,
}

/// What intervals and tests need of one system.
#[derive(Default)]
pub struct Influences {
    /// For each of [`MEANS`] that is defined, a value for each row, whose weighted mean it is.
    ///
    /// Those of the areas are pseudo-values: the area, plus the row's influence times the total weight.
    pub values: [Vec<f64>; MEANS.len()],
    /// The ranking of each target, if it will be resampled.
    pub placements: Vec<Placement>,
}

/// The rankings of some targets.
#[derive(Default)]
struct Lane {
    areas: Vec<(Target, Areas)>,
    /// Each row's influence on the sums of the areas.
    influences: Vec<Influence>,
    placements: Vec<Placement>,
    curves: Vec<Curves>,
}

impl<'a> Rows<'a> {
    pub fn new(scoring: &'a Scoring<'a>, blocks: &'a [Block]) -> Self {
        let truth_of: Vec<u32> = match blocks {
            // A group's one block may have far fewer rows than there are cells.
            [block] => {
                return Self {
                    scoring,
                    blocks,
                    truth: block
                        .cells
                        .iter()
                        .map(|&cell| scoring.counted.cells.key(cell)[TRUTH])
                        .collect(),
                };
            }
            _ => scoring.counted.cells.keys().map(|key| key[TRUTH]).collect(),
        };
        let mut truth = Vec::with_capacity(blocks.iter().map(Block::len).sum());
        blocks.iter().for_each(|block| {
            truth.extend(block.cells.iter().map(|&cell| truth_of[cell as usize]))
        });
        Self {
            scoring,
            blocks,
            truth,
        }
    }

    pub fn len(&self) -> usize {
        self.truth.len()
    }

    /// Something of each row, from its block and its place there.
    pub fn each<T>(&self, of: impl Fn(&Block, usize) -> T + Copy) -> impl Iterator<Item = T> {
        self.blocks
            .iter()
            .flat_map(move |block| (0..block.len()).map(move |row| of(block, row)))
    }

    /// Each row's weight times its frequency.
    pub fn weights(&self) -> impl Iterator<Item = f64> {
        self.each(Block::weight)
    }

    pub fn are_of(&self, class: u32) -> Vec<bool> {
        let classes = self.scoring.classes;
        match classes.scheme.answer {
            Answer::Label => self
                .truth
                .iter()
                .map(|&label| classes.of_label[label as usize] == class)
                .collect(),
            _ => self
                .truth
                .iter()
                .map(|&answer| classes.holds(answer, class))
                .collect(),
        }
    }

    pub(super) fn scores(&self, system: usize, target: Target) -> Vec<f64> {
        let columns: Vec<&[f64]> = self
            .blocks
            .iter()
            .map(|block| self.scoring.column(block, system, target.column))
            .collect();
        columns.concat()
    }

    /// A target's ranking, with a step at every `stride`th row's score too.
    pub(super) fn place(&self, system: usize, target: Target, stride: Option<usize>) -> Placement {
        Placement::new(
            &self.scores(system, target),
            &self.are_of(target.class),
            stride,
        )
    }

    /// How well one class's scores are calibrated, if they are probabilities.
    pub(super) fn calibration(&self, system: usize, target: Target) -> Calibration {
        let Scoring {
            classes,
            counted,
            scale,
            ..
        } = self.scoring;
        let mut calibration = Calibration::default();
        if self.scoring.are_probabilities[system] {
            for block in self.blocks {
                let scores = self.scoring.column(block, system, target.column);
                for (row, (&score, &cell)) in scores.iter().zip(&block.cells).enumerate() {
                    let came_true = classes.holds(counted.cells.key(cell)[TRUTH], target.class);
                    calibration.add(scale.probability(score), came_true, block.weight(row));
                }
            }
        }
        calibration
    }

    pub(super) fn evaluate(
        &self,
        system: usize,
        resamples: bool,
        exhibits: bool,
        run: &Run,
    ) -> Result<(Evaluation, Influences)> {
        let has_intervals = !run.statistics.no_intervals;
        let mut evaluation = Evaluation {
            weight: self.weights().sum(),
            means: [f64::NAN; MEANS.len()],
            ..Evaluation::default()
        };
        let mut influences = Influences::default();
        let targets = self.scoring.targets(system);
        let size = targets.len().div_ceil(LANES).max(1);
        let rank = |(lane, targets): (usize, &[Target])| {
            let shown = if exhibits {
                curves::MOST_SHOWN.saturating_sub(lane * size)
            } else {
                0
            };
            self.rank(system, targets, shown, resamples, run)
        };
        let forecast = || {
            if self.scoring.classes.scheme.answer == Answer::Label {
                let influences = has_intervals.then_some(&mut influences);
                self.add_forecasts(system, &mut evaluation, influences);
            }
        };
        let lanes = targets.par_chunks(size).enumerate().map(rank);
        let mut lanes = rayon::join(|| lanes.collect::<Result<Vec<_>>>(), forecast).0?;
        for lane in &mut lanes {
            evaluation.areas.append(&mut lane.areas);
            evaluation.curves.append(&mut lane.curves);
            influences.placements.append(&mut lane.placements);
        }
        let areas = || evaluation.areas.iter().map(|target| target.1);
        let defined = [
            areas().filter_map(|areas| areas.roc_auc()).count(),
            areas()
                .filter_map(|areas| areas.average_precision())
                .count(),
        ];
        for (area, mean) in mean_areas(areas()).into_iter().enumerate() {
            evaluation.means[area] = mean;
            if has_intervals && defined[area] > 0 {
                let scale = evaluation.weight / defined[area] as f64;
                let pseudo_value = |row: usize| {
                    mean + scale
                        * lanes
                            .iter()
                            .map(|lane| lane.influences[row][area])
                            .sum::<f64>()
                };
                influences.values[area] = (0..self.len())
                    .into_par_iter()
                    .with_min_len(1 << 14)
                    .map(pseudo_value)
                    .collect();
            }
        }
        Ok((evaluation, influences))
    }

    /// Ranks each of `targets`, and gives the first `shown` their curves.
    fn rank(
        &self,
        system: usize,
        targets: &[Target],
        shown: usize,
        resamples: bool,
        run: &Run,
    ) -> Result<Lane> {
        let mut lane = Lane::default();
        // Curves need steps among the negatives too, which cost a large ranking nothing.
        let stride = Some(self.len().div_ceil(curves::CUTS));
        let is_large = self.scoring.is_large();
        for (index, &target) in targets.iter().enumerate() {
            run.progress.check()?;
            let (placement, calibration) = rayon::join(
                || self.place(system, target, stride.filter(|_| is_large)),
                || (index < shown).then(|| self.calibration(system, target)),
            );
            let weighed = placement.weigh(self.weights());
            let areas = weighed.areas();
            lane.areas.push((target, areas));
            if !run.statistics.no_intervals {
                lane.influences.resize(self.len(), [0.0; 2]);
                let sums = lane
                    .influences
                    .iter_mut()
                    .zip(weighed.row_influences(&areas));
                sums.for_each(|(sum, influence)| {
                    *sum = [sum[0] + influence[0], sum[1] + influence[1]]
                });
            }
            if let Some(calibration) = calibration {
                let finer = (!is_large).then(|| self.place(system, target, stride));
                let finer = finer.as_ref().map(|finer| finer.weigh(self.weights()));
                let ranked = finer.as_ref().unwrap_or(&weighed);
                lane.curves
                    .push(self.scoring.curves(system, target, ranked, &calibration));
            }
            if resamples {
                lane.placements.push(placement);
            }
        }
        Ok(lane)
    }

    fn add_forecasts(
        &self,
        system: usize,
        evaluation: &mut Evaluation,
        mut influences: Option<&mut Influences>,
    ) {
        let (scoring, top_k) = (self.scoring, self.scoring.options.top_k);
        let is_defined = [
            scoring.are_probabilities[system],
            scoring.are_probabilities[system],
            top_k.is_some(),
        ];
        if !is_defined.contains(&true) {
            return;
        }
        let keeps = influences.is_some();
        let of_block = |block: &Block| {
            let (mut sums, mut values, mut calibration) =
                ([0.0; 3], [const { Vec::new() }; 3], Calibration::default());
            for (row, forecast) in scoring.forecasts(block, system).into_iter().enumerate() {
                let is_in_top = top_k.is_some_and(|k| (forecast.rank as usize) < k);
                for (at, value) in [forecast.log_loss, forecast.brier, f64::from(is_in_top)]
                    .into_iter()
                    .enumerate()
                {
                    sums[at] += block.weight(row) * value;
                    if keeps && is_defined[at] {
                        values[at].push(value);
                    }
                }
                calibration.add(forecast.stated, forecast.came_true, block.weight(row));
            }
            (sums, values, calibration)
        };
        let mut totals = [0.0; 3];
        for (sums, values, calibration) in self.blocks.par_iter().map(of_block).collect::<Vec<_>>()
        {
            totals
                .iter_mut()
                .zip(sums)
                .for_each(|(total, sum)| *total += sum);
            evaluation.calibration.merge(&calibration);
            if let Some(influences) = &mut influences {
                influences.values[2..]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(all, values)| all.extend(values));
            }
        }
        for at in (0..3).filter(|&at| is_defined[at]) {
            evaluation.means[2 + at] = totals[at] / evaluation.weight;
        }
    }
}

impl Scoring<'_> {
    /// How a system's probabilities fared on each row of a block, where a row has one label.
    pub fn forecasts(&self, block: &Block, system: usize) -> Vec<Forecast> {
        let class =
            |&cell: &u32| self.classes.of_label[self.counted.cells.key(cell)[TRUTH] as usize];
        if self.width() == 1 {
            let rows = block.scores_of(system, 1).iter().zip(&block.cells);
            return rows
                .map(|(&score, cell)| {
                    Forecast::binary(
                        self.scale,
                        score,
                        Some(class(cell)) == self.classes.positive,
                    )
                })
                .collect();
        }
        let mut column_of = vec![0; self.classes.names.len()];
        (0..)
            .zip(&self.classes.of_column[system])
            .for_each(|(column, &class)| column_of[class as usize] = column);
        let truth: Vec<u32> = block
            .cells
            .iter()
            .map(|cell| column_of[class(cell) as usize])
            .collect();
        let mut forecasts =
            Forecast::multiclass(self.scale, block.scores_of(system, self.width()), &truth);
        if self.width() == 2 {
            // Two columns err alike, and scikit-learn counts that once.
            forecasts
                .iter_mut()
                .for_each(|forecast| forecast.brier /= 2.0);
        }
        for ((forecast, &score), cell) in forecasts
            .iter_mut()
            .zip(self.positive_scores(block, system).unwrap_or_default())
            .zip(&block.cells)
        {
            (forecast.stated, forecast.came_true) = (
                self.scale.probability(score),
                Some(class(cell)) == self.classes.positive,
            );
        }
        forecasts
    }
}

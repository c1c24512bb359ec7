//! The commonest large job, one unweighted score a row, done on sorted scores alone.

use measurand_metrics::classification::probability::{Losses, Moments};
use measurand_metrics::classification::ranking::{Areas, Ranked, Sorted};
use measurand_metrics::classification::sort::Stretch;
use measurand_metrics::classification::spread::{Student, delong_variance};

use super::inference::{set_delong, set_delta};
use super::{Evaluation, Scoring, mean_areas};
use crate::classification::count::Block;
use crate::classification::count::cells::TRUTH;
use crate::classification::report::{Part, Scope};
use crate::{Result, Run};

struct Sided<'a> {
    scores: &'a [f64],
    cells: &'a [u32],
    /// Whether each cell's rows are positive.
    is_positive: &'a [bool],
}

impl Stretch for Sided<'_> {
    fn scores(&self) -> &[f64] {
        self.scores
    }

    fn sides(&self) -> impl Iterator<Item = bool> {
        self.cells
            .iter()
            .map(|&cell| self.is_positive[cell as usize])
    }
}

pub fn sort(scoring: &Scoring, blocks: &[Block], system: usize) -> Sorted {
    let class = scoring.targets(system)[0].class;
    let is_positive: Vec<bool> = scoring
        .counted
        .cells
        .keys()
        .map(|key| scoring.classes.holds(key[TRUTH], class))
        .collect();
    let sided = |block| Sided {
        scores: scoring.column(block, system, 0),
        cells: &block.cells,
        is_positive: &is_positive,
    };
    Sorted::new(&blocks.iter().map(sided).collect::<Vec<_>>())
}

/// The variances of ROC AUC, average precision, log loss and the Brier score.
fn variances(sorted: &Sorted, areas: &Areas, losses: &Losses) -> [f64; 4] {
    let (mut of_positives, mut of_negatives, mut of_precision) = (0.0, 0.0, 0.0);
    areas
        .influences(sorted)
        .for_each(|(step, [above, tied, positive])| {
            let negatives =
                |area: usize| step.above * above[area].powi(2) + step.tied * tied[area].powi(2);
            of_negatives += negatives(0);
            of_positives += step.positives * positive[0].powi(2);
            of_precision += negatives(1) + step.positives * positive[1].powi(2);
        });
    let (positives, negatives) = sorted.totals();
    let rows = positives + negatives;
    let of_mean =
        |loss: Moments| (loss.squares / rows - (loss.sum / rows).powi(2)).max(0.0) / (rows - 1.0);
    [
        delong_variance([(positives, of_positives), (negatives, of_negatives)]),
        of_precision,
        of_mean(losses.log_loss),
        of_mean(losses.brier),
    ]
}

/// Scores each system, with intervals but no tests, since rows cannot be paired.
pub fn score(scoring: &Scoring, blocks: &[Block], scope: Scope, run: &Run) -> Result<Part> {
    let resampling = run.statistics.resampling()?;
    let rows: usize = blocks.iter().map(Block::len).sum();
    let (mut evaluations, mut spreads) = (Vec::new(), Vec::new());
    for system in 0..scoring.counted.shape.systems {
        run.progress.check()?;
        let (sorted, target) = (sort(scoring, blocks, system), scoring.targets(system)[0]);
        run.progress.check()?;
        let losses_and_curves = || {
            let losses = match scoring.are_probabilities[system] {
                true => Losses::of_sorted(&sorted, scoring.scale),
                false => Losses::default(),
            };
            let curves = || scoring.curves(system, target, &sorted, &losses.calibration);
            (losses, Vec::from_iter(run.exhibits.then(curves)))
        };
        let (areas, (losses, curves)) = rayon::join(|| sorted.areas(), losses_and_curves);
        let [roc_auc, average_precision] = mean_areas([areas].into_iter());
        let weight = rows as f64;
        evaluations.push(Evaluation {
            areas: vec![(target, areas)],
            means: [
                roc_auc,
                average_precision,
                losses.log_loss.sum / weight,
                losses.brier.sum / weight,
                f64::NAN,
            ],
            weight,
            calibration: losses.calibration,
            curves,
        });
        spreads.extend(resampling.map(|_| variances(&sorted, &areas, &losses)));
    }
    let mut part = scoring.describe(evaluations, scope, run)?;
    if let Some(resampling) = resampling {
        let student = Student::new(rows as u64, resampling.confidence);
        for (scores, variances) in part.systems.iter_mut().zip(spreads) {
            set_delong(
                &mut scores.metrics["roc_auc"],
                variances[0],
                resampling.confidence,
            );
            for (name, variance) in super::MEANS.into_iter().zip(variances).skip(1) {
                set_delta(
                    name,
                    &mut scores.metrics[name],
                    |_| variance.sqrt(),
                    &student,
                );
            }
        }
    }
    Ok(part)
}

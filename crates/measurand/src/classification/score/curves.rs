//! The ROC, precision-recall and calibration curves: thinned for the HTML page, or whole as rows.

use measurand_metrics::classification::probability::Calibration;
use measurand_metrics::classification::ranking::Ranked;

use super::rows::Rows;
use super::{Scoring, Target};
use crate::report::exhibits::{Curves, Cut};
use crate::{Cell, Result, Run};

/// The most classes whose curves the page shows.
pub const MOST_SHOWN: usize = 16;
/// A shown curve has a point wherever either rate has risen by one part in this many.
pub const CUTS: usize = 200;

fn points(calibration: &Calibration) -> impl Iterator<Item = [f64; 2]> {
    calibration
        .bins()
        .map(|bin| [bin.stated / bin.weight, bin.came_true / bin.weight])
}

impl Scoring<'_> {
    pub(super) fn curves(
        &self,
        system: usize,
        target: Target,
        ranked: &impl Ranked,
        calibration: &Calibration,
    ) -> Curves {
        let (positives, negatives) = ranked.totals();
        let (mut cuts, mut last) = (Vec::new(), Cut::default());
        for (score, outcomes) in ranked.operating_points() {
            let (more_tp, more_fp) = (
                outcomes.tp - last.true_positives,
                outcomes.fp - last.false_positives,
            );
            let is_far = more_tp * CUTS as f64 > positives || more_fp * CUTS as f64 > negatives;
            if is_far || score == f64::NEG_INFINITY && more_tp + more_fp > 0.0 {
                last = Cut {
                    threshold: self.scale.probability(score),
                    true_positives: outcomes.tp,
                    false_positives: outcomes.fp,
                };
                cuts.push(last);
            }
        }
        Curves {
            system,
            class: self.classes.names[target.class as usize].clone(),
            cuts,
            calibration: points(calibration).collect(),
        }
    }

    /// Writes every point of every curve.
    pub fn write_curves(&self, systems: &[String], to: &crate::Rows, run: &Run) -> Result<()> {
        to.begin(&["system", "class", "curve", "threshold", "x", "y"])?;
        let rows = Rows::new(self, &self.blocks);
        for (system, name) in systems.iter().enumerate() {
            for target in self.targets(system) {
                let write = |curve: &str, threshold: f64, [x, y]: [f64; 2]| {
                    run.progress.check()?;
                    let class = &self.classes.names[target.class as usize];
                    to.push(&[
                        Cell::Text(name),
                        Cell::Text(class),
                        Cell::Text(curve),
                        Cell::Number(threshold),
                        Cell::Number(x),
                        Cell::Number(y),
                    ])
                };
                let placement = rows.place(system, target, Some(1));
                let ranked = placement.weigh(rows.weights());
                let cuts = || {
                    let cuts = ranked
                        .operating_points()
                        .zip(ranked.steps())
                        .filter(|(_, step)| step.tied + step.positives > 0.0);
                    cuts.map(|((score, outcomes), _)| (self.scale.probability(score), outcomes))
                };
                write("roc", f64::INFINITY, [0.0; 2])?;
                cuts().try_for_each(|(threshold, o)| {
                    write("roc", threshold, [o.fp / o.negatives(), o.tp / o.actual()])
                })?;
                cuts().try_for_each(|(threshold, o)| {
                    write(
                        "precision_recall",
                        threshold,
                        [o.tp / o.actual(), o.tp / o.predicted()],
                    )
                })?;
                points(&rows.calibration(system, target))
                    .try_for_each(|point| write("calibration", f64::NAN, point))?;
            }
        }
        Ok(())
    }
}

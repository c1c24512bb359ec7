//! The confusion heat map, the curves and the threshold slider.

use maud::{Markup, html};

use super::plots::{Line, unit_square};
use super::{block, heat};
use crate::render::classes::{commonest_confusions, grid};
use crate::render::document::Block;
use crate::render::tables::{name_among, title_for};
use crate::render::words::{figure, shorten};
use crate::report::exhibits::{Curves, Cut};
use crate::report::{Report, Scores};

const MOST_LABELS_IN_MAP: usize = 40;
const MOST_CURVES: usize = 16;
const LONGEST_LABEL: usize = 24;

/// The confusion matrix, each cell shaded by its share of the true class.
pub(super) fn heat_map(system: &Scores, report: &Report) -> Option<Markup> {
    let confusion = system.confusion.as_ref()?;
    if confusion.labels.len() > MOST_LABELS_IN_MAP {
        return commonest_confusions(system, report).map(|table| block(&Block::Table(table)));
    }
    let labels = confusion
        .labels
        .iter()
        .map(|label| shorten(label, LONGEST_LABEL));
    Some(html! {
        section {
            h2 { (title_for("Confusion matrix", system, report)) }
            table.heat {
                tr { th.aside { "truth \\ predicted" } @for label in labels.clone() { th { (label) } } }
                @for (label, counts) in labels.zip(grid(confusion)) {
                    @let total: f64 = counts.iter().sum();
                    tr { th { (label) } @for count in counts { td style=(heat(count / total)) { (figure(count)) } } }
                }
            }
        }
    })
}

/// ROC, precision-recall and calibration curves, with a line for each system and class.
pub(super) fn curves(report: &Report) -> Vec<Markup> {
    let all = &report.exhibits.curves;
    let lines = |points: fn(&Curves, Cut) -> Vec<[f64; 2]>| -> Vec<Line> {
        let line = |curves: &Curves| {
            let system = name_among(report.systems.get(curves.system)?, report);
            let points = points(curves, *curves.cuts.last()?);
            (!points.is_empty()).then(|| (format!("{system} {}", curves.class), points))
        };
        all.iter().take(MOST_CURVES).filter_map(line).collect()
    };
    let roc = lines(|curves, every| {
        let rates = |cut: &Cut| {
            [
                cut.false_positives / every.false_positives,
                cut.true_positives / every.true_positives,
            ]
        };
        [[0.0, 0.0]]
            .into_iter()
            .chain(curves.cuts.iter().map(rates))
            .collect()
    });
    let precision_recall = lines(|curves, every| {
        let precision = |cut: &Cut| cut.true_positives / (cut.true_positives + cut.false_positives);
        curves
            .cuts
            .iter()
            .map(|cut| [cut.true_positives / every.true_positives, precision(cut)])
            .collect()
    });
    let calibration = lines(|curves, _| curves.calibration.clone());
    [
        ("ROC curve", ["false positive rate", "recall"], roc, true),
        (
            "Precision and recall",
            ["recall", "precision"],
            precision_recall,
            false,
        ),
        (
            "Calibration",
            ["predicted probability", "share that is positive"],
            calibration,
            true,
        ),
    ]
    .into_iter()
    .filter(|(_, _, lines, _)| !lines.is_empty())
    .map(|(title, axes, lines, diagonal)| unit_square(title, axes, &lines, diagonal))
    .collect()
}

/// A binary system's confusion matrix at any threshold. The page's script fills in the cells.
pub(super) fn slider(index: usize, report: &Report) -> Option<Markup> {
    let system = report.systems.get(index)?;
    let positive = system.positive.as_ref()?;
    let curves = report
        .exhibits
        .curves
        .iter()
        .find(|c| c.system == index && c.class == *positive)?;
    // Thresholds are text, since JSON has no infinite numbers.
    let cuts = curves.cuts.iter().rev();
    let cuts: Vec<_> = cuts
        .map(|cut| {
            (
                format!("{:?}", cut.threshold),
                cut.true_positives,
                cut.false_positives,
            )
        })
        .collect();
    let threshold = system.get("threshold").unwrap_or(0.5);
    let start = curves
        .cuts
        .iter()
        .filter(|cut| cut.threshold < threshold)
        .count();
    let positive = shorten(positive, LONGEST_LABEL);
    Some(html! {
        section.slider data-cuts=(serde_json::to_string(&cuts).ok()?) {
            h2 { (title_for("Try a threshold", system, report)) }
            label {
                "Positive at " output name="threshold" {} " or more"
                input type="range" max=(cuts.len().checked_sub(1)?) value=(start);
            }
            table.heat {
                tr { th.aside { "truth \\ predicted" } th { "not " (positive) } th { (positive) } }
                tr { th { "not " (positive) } td { output name="tn" {} } td { output name="fp" {} } }
                tr { th { (positive) } td { output name="fn" {} } td { output name="tp" {} } }
            }
            p.aside {
                "precision " output name="precision" {} ", recall " output name="recall" {}
                ", F1 " output name="f1" {}
            }
        }
    })
}

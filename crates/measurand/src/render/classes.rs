//! The tables that only a classification report has.

use super::tables::{Table, title_for};
use super::words::{figure, label, rounded};
use crate::report::{Confusion, Report, Scores};

/// A larger grid cannot be read at a glance, so its commonest confusions stand in for it.
const MOST_LABELS_IN_GRID: usize = 12;
/// The most classes, or confusions, that a table in text lists.
pub(super) const MOST_ROWS: usize = 20;

const CLASS_METRICS: [&str; 6] = ["precision", "recall", "specificity", "npv", "f1", "fbeta"];
const AVERAGES: [&str; 3] = ["macro", "weighted", "micro"];
const SECONDARY: [&str; 7] = [
    "fpr",
    "fnr",
    "jaccard",
    "lr_positive",
    "lr_negative",
    "kappa_linear",
    "kappa_quadratic",
];

/// Whether a metric belongs in the main table, rather than under the classes or in the line of others.
pub(super) fn is_headline(name: &str, system: &Scores) -> bool {
    match name.split_once('_') {
        Some(("macro", "f1")) => system.positive.is_none(),
        // With one label an item, these three merely repeat accuracy.
        Some(("micro", "precision" | "recall" | "f1")) => {
            !system.metrics.contains_key("baseline_accuracy")
        }
        Some((average, _)) if AVERAGES.contains(&average) => false,
        _ => !SECONDARY.contains(&name),
    }
}

/// The metrics that no table shows, in a line.
pub(super) fn secondary(system: &Scores, report: &Report) -> Option<String> {
    // With two classes, the weighted kappas merely repeat kappa.
    let is_telling = |name: &&&str| system.classes.len() > 2 || !name.starts_with("kappa");
    let values = SECONDARY.iter().filter(is_telling).filter_map(|&name| {
        Some(format!(
            "{} {}",
            label(name),
            rounded(name, Some(system.get(name)?))
        ))
    });
    let values: Vec<String> = values.collect();
    (!values.is_empty()).then(|| {
        format!(
            "{}: {}",
            title_for("Also", system, report),
            values.join(", ")
        )
    })
}

/// The columns of the table of classes.
pub(super) fn class_metrics(class: &Scores) -> Vec<&'static str> {
    CLASS_METRICS
        .into_iter()
        .filter(|&name| class.metrics.contains_key(name))
        .collect()
}

/// Each class or, past `most`, those with the worst F1.
pub(super) fn classes(system: &Scores, report: &Report, most: usize) -> Option<Table> {
    let names = class_metrics(system.classes.first()?);
    let mut classes: Vec<&Scores> = system.classes.iter().collect();
    let mut title = "Classes".to_owned();
    if classes.len() > most {
        title = format!("Classes, the {most} of {} with the worst F1", classes.len());
        let f1 = |class: &Scores| class.get("f1").unwrap_or(f64::INFINITY);
        classes.sort_by(|a, b| f1(a).total_cmp(&f1(b)).then(b.count.cmp(&a.count)));
        classes.truncate(most);
    }
    let header = ["count"]
        .into_iter()
        .chain(names.iter().map(|name| label(name)));
    let mut table = Table::new(title_for(&title, system, report), &["class"], header);
    for class in classes {
        let values = names.iter().map(|name| rounded(name, class.get(name)));
        table.push(&[&class.name, &class.count.to_string()], values);
    }
    for average in AVERAGES {
        let values =
            names.iter().map(
                |name| match system.metrics.get(&format!("{average}_{name}")) {
                    Some(metric) => rounded(name, metric.value),
                    None => String::new(),
                },
            );
        table.push(&[&format!("({average} average)"), ""], values);
    }
    Some(table)
}

pub(super) fn confusion(system: &Scores, report: &Report) -> Option<Table> {
    let confusion = system.confusion.as_ref()?;
    if confusion.labels.len() > MOST_LABELS_IN_GRID {
        return commonest_confusions(system, report);
    }
    let title = title_for("Confusion matrix", system, report);
    let mut table = Table::new(title, &["truth \\ predicted"], &confusion.labels);
    for (label, counts) in confusion.labels.iter().zip(grid(confusion)) {
        table.push(&[label], counts.into_iter().map(figure));
    }
    Some(table)
}

pub(super) fn grid(confusion: &Confusion) -> Vec<Vec<f64>> {
    let size = confusion.labels.len();
    let mut grid = vec![vec![0.0; size]; size];
    for &(truth, predicted, count) in &confusion.cells {
        if let Some(cell) = grid.get_mut(truth).and_then(|row| row.get_mut(predicted)) {
            *cell = count;
        }
    }
    grid
}

pub(super) fn commonest_confusions(system: &Scores, report: &Report) -> Option<Table> {
    let Confusion { labels, cells } = system.confusion.as_ref()?;
    let mut errors: Vec<_> = cells
        .iter()
        .filter(|(truth, predicted, _)| truth != predicted)
        .collect();
    let commonest_first = |a: &&(usize, usize, f64), b: &&(usize, usize, f64)| {
        b.2.total_cmp(&a.2).then((a.0, a.1).cmp(&(b.0, b.1)))
    };
    let last = errors.len().min(MOST_ROWS).checked_sub(1)?;
    errors.select_nth_unstable_by(last, commonest_first);
    errors.truncate(last + 1);
    errors.sort_by(commonest_first);
    let title = title_for("Commonest confusions", system, report);
    let mut table = Table::new(title, &["truth", "predicted"], ["count"]);
    for &(truth, predicted, count) in errors {
        table.push(
            &[labels.get(truth)?, labels.get(predicted)?],
            [figure(count)],
        );
    }
    Some(table)
}

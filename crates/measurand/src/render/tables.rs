//! The tables that every task's report has, before they take any format.

use indexmap::{IndexMap, IndexSet};

use super::classes::is_headline;
use super::words::{bracketed, detail, figure, label, rounded, with_interval};
use crate::report::{Comparison, Report, Scores, Verdict};

/// More metrics than this side by side would not fit a terminal.
const MOST_METRICS_ACROSS: usize = 4;
const MOST_GROUPS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Align {
    Left,
    Right,
}

/// Plain text in rows, the first of which is the header.
#[derive(Debug)]
pub(super) struct Table {
    pub title: String,
    /// The number of leading columns that say what a row is about.
    pub names: usize,
    pub align: Vec<Align>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// A table whose columns of `names` are followed by columns of `numbers`.
    pub(super) fn new<S: ToString>(
        title: impl ToString,
        names: &[&str],
        numbers: impl IntoIterator<Item = S>,
    ) -> Self {
        let header = row(names, numbers.into_iter().map(|name| name.to_string()));
        let mut align = vec![Align::Left; names.len()];
        align.resize(header.len(), Align::Right);
        Self {
            title: title.to_string(),
            names: names.len(),
            align,
            rows: vec![header],
        }
    }

    pub(super) fn push(&mut self, names: &[&str], numbers: impl IntoIterator<Item = String>) {
        self.rows.push(row(names, numbers));
    }

    fn without_empty_columns(mut self) -> Self {
        for column in (0..self.align.len()).rev() {
            if self.rows[1..].iter().all(|row| row[column].is_empty()) {
                self.align.remove(column);
                self.names -= usize::from(column < self.names);
                self.rows
                    .iter_mut()
                    .for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }
}

fn row(names: &[&str], numbers: impl IntoIterator<Item = String>) -> Vec<String> {
    names
        .iter()
        .map(ToString::to_string)
        .chain(numbers)
        .collect()
}

/// `95% interval`.
pub(super) fn interval_name(report: &Report) -> String {
    let percent = report
        .resampling
        .map(|resampling| figure(100.0 * resampling.confidence));
    format!("{}% interval", percent.unwrap_or_default())
}

/// `title`, with the system's name where there are several.
pub(super) fn title_for(title: &str, system: &Scores, report: &Report) -> String {
    match report.systems.len() {
        1 => title.to_owned(),
        _ => format!("{}: {title}", system.name),
    }
}

/// The system's name, or nothing where it is the only one.
pub(super) fn name_among<'a>(system: &'a Scores, report: &Report) -> &'a str {
    if report.systems.len() > 1 {
        &system.name
    } else {
        ""
    }
}

/// The metrics of the main table, in the order in which the systems have them.
pub(super) fn headlines(report: &Report) -> Vec<&str> {
    let mut names = Vec::new();
    for system in &report.systems {
        for name in system.metrics.keys() {
            if is_headline(name, system) && !names.contains(&name.as_str()) {
                names.push(name.as_str());
            }
        }
    }
    names
}

pub(super) fn scores(report: &Report) -> Table {
    let names = headlines(report);
    let cell = |name: &str, system: &Scores| match system.metrics.get(name) {
        None => String::new(),
        metric => with_interval(name, metric),
    };
    let title = match report.resampling {
        Some(_) => format!("Scores, with {}s", interval_name(report)),
        None => "Scores".to_owned(),
    };
    let mut table;
    if let [system] = report.systems.as_slice() {
        table = Table::new("", &["metric"], ["value", &interval_name(report)]);
        for name in names {
            let metric = &system.metrics[name];
            table.push(
                &[label(name)],
                [
                    rounded(name, metric.value),
                    bracketed(name, metric.interval),
                ],
            );
        }
        return table.without_empty_columns();
    } else if names.len() <= MOST_METRICS_ACROSS.max(report.systems.len()) {
        table = Table::new(title, &["system"], names.iter().map(|name| label(name)));
        for system in &report.systems {
            table.push(&[&system.name], names.iter().map(|name| cell(name, system)));
        }
    } else {
        table = Table::new(
            title,
            &["metric"],
            report.systems.iter().map(|system| &system.name),
        );
        for name in names {
            table.push(
                &[label(name)],
                report.systems.iter().map(|system| cell(name, system)),
            );
        }
    }
    // Values line up at their first digit, whether or not an interval follows.
    table.align.fill(Align::Left);
    table
}

/// One table for each set of metrics that have the same details.
pub(super) fn details(report: &Report) -> Vec<Table> {
    let mut tables: IndexMap<Vec<&String>, Table> = IndexMap::new();
    for name in headlines(report) {
        for system in &report.systems {
            let Some(metric) = system.metrics.get(name).filter(|m| !m.details.is_empty()) else {
                continue;
            };
            let keys = metric.details.keys();
            let header = keys.clone().map(|key| key.replace('_', " "));
            (tables.entry(keys.collect()))
                .or_insert_with(|| Table::new("", &["metric", "system"], header))
                .push(
                    &[label(name), name_among(system, report)],
                    metric.details.values().map(detail),
                );
        }
    }
    tables.into_values().map(behind).collect()
}

/// Names a table of details after its metrics, and stands a single row upright.
fn behind(mut table: Table) -> Table {
    let metrics: IndexSet<&str> = table.rows[1..].iter().map(|row| &*row[0]).collect();
    table.title = format!("Behind {}", Vec::from_iter(metrics).join(", "));
    let [header, only] = table.rows.as_slice() else {
        return table.without_empty_columns();
    };
    let mut upright = Table::new(&table.title, &["detail"], ["value"]);
    for (name, value) in header.iter().zip(only).skip(table.names) {
        upright.push(&[name], [value.clone()]);
    }
    upright
}

pub(super) fn groups(system: &Scores, report: &Report) -> Option<Table> {
    let first = system.groups.first()?;
    let mut names = headlines(report);
    names.retain(|&name| first.metrics.contains_key(name) && name != "baseline_accuracy");
    // Beside the first metric, those most often asked of a classifier's groups and folds.
    let wanted = ["precision", "recall", "f1", "macro_f1", "roc_auc"];
    if let Some(others) = names.get_mut(1..) {
        others.sort_by_key(|name| !wanted.contains(name));
    }
    names.truncate(MOST_METRICS_ACROSS);

    let title = match system.groups.len() {
        count if count > MOST_GROUPS => format!("Groups, the first {MOST_GROUPS} of {count}"),
        _ => "Groups".to_owned(),
    };
    let header = ["count"]
        .into_iter()
        .chain(names.iter().map(|name| label(name)));
    let mut table = Table::new(title_for(&title, system, report), &["group"], header);
    table.align[2..].fill(Align::Left);
    for group in system.groups.iter().take(MOST_GROUPS) {
        let values = names
            .iter()
            .map(|&name| with_interval(name, group.metrics.get(name)));
        table.push(&[&group.name, &group.count.to_string()], values);
    }
    let summaries = names
        .iter()
        .map(|&name| (name, system.group_summary.get(name)));
    table.push(
        &["(mean)", ""],
        summaries
            .clone()
            .map(|(name, s)| rounded(name, s.map(|s| s.mean))),
    );
    let deviations = summaries.map(|(name, s)| rounded(name, s.and_then(|s| s.standard_deviation)));
    table.push(&["(deviation)", ""], deviations);
    Some(table)
}

pub(super) fn headline_comparisons(report: &Report) -> Vec<&Comparison> {
    let names = headlines(report);
    report
        .comparisons
        .iter()
        .filter(|c| names.contains(&c.name.as_str()))
        .collect()
}

pub(super) fn comparisons(report: &Report) -> Option<Table> {
    let comparisons = headline_comparisons(report);
    let title = format!("Against {}", comparisons.first()?.baseline);
    let p_name = if report.systems.len() > 2 {
        "p (Holm)"
    } else {
        "p"
    };
    let header = ["difference", &interval_name(report), p_name, "verdict"];
    let mut table = Table::new(title, &["metric", "system"], header);
    table.align[5] = Align::Left;
    for comparison in comparisons {
        let name = &comparison.name;
        let sign = if comparison.difference > 0.0 { "+" } else { "" };
        let p_value = comparison.p_adjusted.map(|p| {
            if p < 0.001 {
                "<0.001".to_owned()
            } else {
                format!("{p:.3}")
            }
        });
        let verdict = match comparison.verdict {
            Some(Verdict::Better) => "better, beyond noise",
            Some(Verdict::Worse) => "worse, beyond noise",
            Some(Verdict::WithinNoise) => "within noise",
            None if report.resampling.is_some() => "not tested",
            None => "",
        };
        let cells = [
            format!("{sign}{}", rounded(name, Some(comparison.difference))),
            bracketed(name, comparison.interval),
            p_value.unwrap_or_default(),
            verdict.to_owned(),
        ];
        table.push(&[label(name), &comparison.system], cells);
    }
    Some(table.without_empty_columns())
}

pub(super) fn requirements(report: &Report) -> Option<Table> {
    report.requirements.first()?;
    let mut table = Table::new(
        "Requirements",
        &["result", "requirement", "system", "found"],
        [""; 0],
    );
    for outcome in &report.requirements {
        let result = if outcome.holds { "holds" } else { "FAILS" };
        table.push(
            &[
                result,
                &outcome.requirement,
                &outcome.system,
                &outcome.found,
            ],
            [],
        );
    }
    Some(table)
}

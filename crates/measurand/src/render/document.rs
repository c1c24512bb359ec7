//! The order and wording of a report's parts, shared by every format that a person reads.

use indexmap::{IndexMap, IndexSet};

use super::classes;
use super::tables::{self, Table};
use super::words::{counted, label};
use crate::definition;
use crate::report::{Metric, Report};

/// A part of a report, in plain text that each format escapes in its own way.
#[derive(Debug)]
pub(super) enum Block {
    Paragraph(String),
    Table(Table),
    /// A title and its entries.
    List(String, Vec<String>),
}

pub(super) fn blocks(report: &Report) -> Vec<Block> {
    let mut blocks = vec![
        Block::Paragraph(subject(report)),
        Block::Table(tables::scores(report)),
    ];
    blocks.extend(tables::comparisons(report).map(Block::Table));
    blocks.extend(tables::details(report).into_iter().map(Block::Table));
    for system in &report.systems {
        blocks.extend(classes::secondary(system, report).map(Block::Paragraph));
        blocks.extend(classes::confusion(system, report).map(Block::Table));
        blocks.extend(classes::classes(system, report, classes::MOST_ROWS).map(Block::Table));
        blocks.extend(tables::groups(system, report).map(Block::Table));
    }
    blocks.extend(closing(report));
    blocks
}

/// All that follows the numbers.
pub(super) fn closing(report: &Report) -> Vec<Block> {
    let mut blocks = explanations(report);
    for (title, entries) in [("Method", method(report)), ("Notes", notes(report))] {
        if !entries.is_empty() {
            blocks.push(Block::List(title.to_owned(), entries));
        }
    }
    blocks.extend(tables::requirements(report).map(Block::Table));
    blocks
}

/// `predictions.csv: 91 rows, positive class "1"`.
pub(super) fn subject(report: &Report) -> String {
    let Some(first) = report.systems.first() else {
        return String::new();
    };
    let who = match report.systems.len() {
        1 => first.name.clone(),
        count => counted(count as u64, "system"),
    };
    let positive = first
        .positive
        .iter()
        .map(|class| format!(", positive class \"{class}\""));
    format!(
        "{who}: {}{}",
        counted(first.count, &report.item),
        String::from_iter(positive)
    )
}

/// The main table's metrics, each with its name.
fn shown(report: &Report) -> Vec<(&str, &Metric)> {
    let names = tables::headlines(report);
    let metrics = report.systems.iter().flat_map(|system| &system.metrics);
    let metrics = metrics.map(|(name, metric)| (name.as_str(), metric));
    metrics.filter(|(name, _)| names.contains(name)).collect()
}

/// Each distinct fact, with the labels of the metrics that it is true of.
fn by_fact<'a>(
    facts: impl Iterator<Item = (&'a str, &'a Option<String>)>,
) -> Vec<(&'a str, String)> {
    let mut metrics: IndexMap<&str, IndexSet<&str>> = IndexMap::new();
    for (name, fact) in facts {
        if let Some(fact) = fact {
            metrics.entry(fact).or_default().insert(label(name));
        }
    }
    metrics
        .into_iter()
        .map(|(fact, names)| (fact, Vec::from_iter(names).join(", ")))
        .collect()
}

/// Each distinct signature, with the systems and the metrics that it is of, unless those are all.
fn signatures(report: &Report, shown: &[(&str, &Metric)]) -> Vec<String> {
    let signatures = by_fact(
        shown
            .iter()
            .map(|(name, metric)| (*name, &metric.signature)),
    );
    let is_only = signatures.len() == 1 && shown.iter().all(|(_, m)| m.signature.is_some());
    let entry = |(signature, metrics): (&str, String)| {
        let has_it = |metric: &Metric| metric.signature.as_deref() == Some(signature);
        let systems = report.systems.iter();
        let owners = Vec::from_iter(systems.filter(|system| system.metrics.values().any(has_it)));
        let names = Vec::from_iter(owners.iter().map(|system| &*system.name)).join(", ");
        if is_only {
            format!("signature: {signature}")
        } else if owners.len() == report.systems.len() {
            format!("signature of {metrics}: {signature}")
        } else if owners[0].metrics.values().next().is_some_and(has_it) {
            format!("signature of {names}: {signature}")
        } else {
            format!("signature of {metrics} for {names}: {signature}")
        }
    };
    signatures.into_iter().map(entry).collect()
}

fn method(report: &Report) -> Vec<String> {
    let shown = shown(report);
    let mut entries = report.inputs.clone();
    entries.extend(signatures(report, &shown));

    let intervals = by_fact(
        shown
            .iter()
            .map(|(name, metric)| (*name, &metric.interval_method)),
    );
    let comparisons = tables::headline_comparisons(report);
    let tests = by_fact(comparisons.iter().map(|c| (c.name.as_str(), &c.test)));
    for (kind, methods) in [("intervals", intervals), ("test", tests)] {
        let is_only = methods.len() == 1;
        for (method, names) in methods {
            let mut entry = format!("{kind}: {method}");
            let is_random = method.contains("bootstrap") || method == "randomization";
            if let Some(resampling) = report.resampling.filter(|_| is_random) {
                entry += &format!(
                    " ({} resamples, seed {})",
                    resampling.resamples, resampling.seed
                );
            }
            entries.push(if is_only {
                entry
            } else {
                format!("{entry} for {names}")
            });
        }
    }
    entries
}

fn notes(report: &Report) -> Vec<String> {
    let shown = shown(report);
    let undefined = by_fact(
        shown
            .iter()
            .map(|(name, metric)| (*name, &metric.undefined)),
    );
    let no_interval = by_fact(
        shown
            .iter()
            .map(|(name, metric)| (*name, &metric.no_interval)),
    );
    (report.notes.iter().map(|note| note.message.clone()))
        .chain(
            undefined
                .iter()
                .map(|(reason, names)| format!("No value for {names}: {reason}.")),
        )
        .chain(
            no_interval
                .iter()
                .map(|(reason, names)| format!("No interval for {names}: {reason}.")),
        )
        .collect()
}

fn explanations(report: &Report) -> Vec<Block> {
    let mut blocks = Vec::new();
    for system in &report.systems {
        for (name, metric) in system
            .metrics
            .iter()
            .filter(|(_, m)| !m.explanation.is_empty())
        {
            let meaning = definition::find(name).map(|definition| definition.meaning.to_owned());
            let lines = metric.explanation.iter().cloned().chain(meaning).collect();
            blocks.push(Block::List(
                tables::title_for(label(name), system, report),
                lines,
            ));
        }
        // Where the system has a positive class, its own metrics have shown the classes' formulas.
        let classes = system.classes.iter().filter(|_| system.positive.is_none());
        for class in classes.take(classes::MOST_ROWS) {
            let lines = class
                .metrics
                .values()
                .flat_map(|metric| metric.explanation.clone());
            let lines: Vec<String> = lines.collect();
            if !lines.is_empty() {
                let title = format!("class \"{}\"", class.name);
                blocks.push(Block::List(
                    tables::title_for(&title, system, report),
                    lines,
                ));
            }
        }
    }
    blocks
}

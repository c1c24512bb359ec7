//! One self-contained web page. Every text passes through `maud`, which escapes it.

mod classification;
mod examples;
mod plots;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::classes;
use super::document::{self, Block};
use super::tables::{self, Align, Table};
use super::words::shorten;
use crate::definition;
use crate::report::Report;

/// The page's size, which parts that would pass it are left out to keep.
const MOST_BYTES: usize = 4_500_000;
const LONGEST_CELL: usize = 200;
const LONGEST_ENTRY: usize = 2000;
const MOST_CLASSES: usize = 1000;

/// Nothing may be fetched, so the page works offline and leaks nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub(super) fn page(report: &Report) -> String {
    let mut budget = Budget(MOST_BYTES);
    let subject = document::subject(report);
    let subject = shorten(&subject, LONGEST_CELL);
    // The budget is spent in order of importance, which is not the order on the page.
    let scores = budget.fit(overview(report));
    let closing = budget.fit(
        document::closing(report)
            .iter()
            .map(block)
            .chain([glossary(report)]),
    );
    let systems = budget.fit(systems(report));
    let examples = budget.fit(examples::parts(report));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (subject) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header { p { "Measurand " (report.version) } h1 { (subject) } }
                main { (scores) (systems) (examples) (closing) }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

struct Budget(usize);

impl Budget {
    /// The first of `parts` that fit. Later ones are never made.
    fn fit(&mut self, parts: impl IntoIterator<Item = Markup>) -> Markup {
        let mut fitted = String::new();
        for part in parts {
            let Some(left) = self.0.checked_sub(part.0.len()) else {
                let notice = html! { p.wide { "More is left out to keep this page small; the JSON report has every number." } };
                return PreEscaped(fitted + &notice.0);
            };
            self.0 = left;
            fitted += &part.0;
        }
        PreEscaped(fitted)
    }
}

fn overview(report: &Report) -> impl Iterator<Item = Markup> {
    let mut scores = tables::scores(report);
    if scores.title.is_empty() {
        scores.title = "Scores".to_owned();
    }
    let differences = tables::comparisons(report).map(|differences| {
        html! { section.wide { (table(&differences, &plots::forest(report))) } }
    });
    let details = tables::details(report).into_iter().map(Block::Table);
    [block(&Block::Table(scores))]
        .into_iter()
        .chain(differences)
        .chain(details.map(|table| block(&table)))
}

fn systems(report: &Report) -> impl Iterator<Item = Markup> {
    let each = report
        .systems
        .iter()
        .enumerate()
        .flat_map(move |(index, system)| {
            let classes = classes::classes(system, report, MOST_CLASSES).map(|classes| {
            html! { section.sortable {
                (table(&classes, &[]))
                @if let Some(others) = classes::secondary(system, report) { p.aside { (others) } }
            } }
        });
            let groups = tables::groups(system, report)
                .map(|groups| html! { section.sortable { (table(&groups, &[])) } });
            let parts = [
                classification::heat_map(system, report),
                classification::slider(index, report),
                classes,
                groups,
            ];
            parts.into_iter().flatten()
        });
    classification::curves(report).into_iter().chain(each)
}

fn block(block: &Block) -> Markup {
    html! {
        @match block {
            Block::Paragraph(text) => p.wide { (shorten(text, LONGEST_ENTRY)) },
            Block::Table(contents) => section { (table(contents, &[])) },
            Block::List(title, entries) => section.wide {
                h2 { (shorten(title, LONGEST_CELL)) }
                ul { @for entry in entries { li { (shorten(entry, LONGEST_ENTRY)) } } }
            },
        }
    }
}

/// A table under its title, with a last column of `pictures` if there are any.
fn table(table: &Table, pictures: &[Markup]) -> Markup {
    let class = |column: usize| (table.align[column] == Align::Right).then_some("n");
    html! {
        @if !table.title.is_empty() { h2 { (shorten(&table.title, LONGEST_CELL)) } }
        table {
            thead { tr {
                @for (column, name) in table.rows[0].iter().enumerate() {
                    th class=[class(column)] { (shorten(name, LONGEST_CELL)) }
                }
                @if !pictures.is_empty() { th {} }
            } }
            tbody {
                @for (index, row) in table.rows[1..].iter().enumerate() {
                    tr {
                        @for (column, cell) in row.iter().enumerate() {
                            td class=[class(column)] { (shorten(cell, LONGEST_CELL)) }
                        }
                        @if let Some(picture) = pictures.get(index) { td { (picture) } }
                    }
                }
            }
        }
    }
}

fn glossary(report: &Report) -> Markup {
    let mut names = tables::headlines(report);
    let first_class = report
        .systems
        .first()
        .and_then(|system| system.classes.first());
    for name in first_class.map(classes::class_metrics).unwrap_or_default() {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    html! {
        section.wide {
            h2 { "What the metrics mean" }
            dl { @for metric in names.into_iter().filter_map(definition::find) { dt { (metric.label) } dd { (metric.meaning) } } }
        }
    }
}

/// The style that shades a cell or token, from none at 0 to full at 1.
fn heat(level: f64) -> String {
    format!(
        "--h:{:.2}",
        if level.is_nan() {
            0.0
        } else {
            level.clamp(0.0, 1.0)
        }
    )
}

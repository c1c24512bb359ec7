//! Aligned plain text.

use std::borrow::Cow;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::document::Block;
use super::tables::{Align, Table};
use super::words::shorten;

/// One long label must not push every other column off the screen.
const LONGEST_CELL: usize = 100;
/// A wider table goes on underneath. The terminal is not asked, so that output is the same everywhere.
const LONGEST_LINE: usize = 120;
const GAP: &str = "  ";

/// `text` with its control and direction characters spelt out, so that it cannot drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let spell = |c: char| {
        if is_unsafe(c) {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    text.chars().map(spell).collect()
}

pub(super) fn render(blocks: &[Block]) -> String {
    let paragraphs = blocks.iter().map(|block| match block {
        Block::Paragraph(text) => format!("{}\n", printable(text)),
        Block::Table(table) => aligned(table),
        Block::List(title, entries) => {
            let entries = entries
                .iter()
                .map(|entry| format!("  {}\n", printable(entry)));
            format!("{}\n{}", printable(title), String::from_iter(entries))
        }
    });
    paragraphs.collect::<Vec<_>>().join("\n")
}

fn aligned(table: &Table) -> String {
    let cell = |text: &String| printable(&shorten(text, LONGEST_CELL)).into_owned();
    let mut rows: Vec<Vec<String>> = table
        .rows
        .iter()
        .map(|row| row.iter().map(cell).collect())
        .collect();
    let widths: Vec<usize> = (0..table.align.len())
        .map(|column| {
            rows.iter()
                .map(|row| row[column].width())
                .max()
                .unwrap_or(0)
        })
        .collect();
    rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());

    let mut parts = Vec::new();
    for columns in fold(&widths, table.names) {
        let mut part = String::new();
        for row in &rows {
            let cells = (0..table.names).chain(columns.clone()).map(|column| {
                let (cell, padding) = (&row[column], widths[column] - row[column].width());
                match table.align[column] {
                    Align::Left => format!("{GAP}{cell}{:padding$}", ""),
                    Align::Right => format!("{GAP}{:padding$}{cell}", ""),
                }
            });
            part += String::from_iter(cells).trim_end();
            part.push('\n');
        }
        parts.push(part);
    }
    let line_end = if table.title.is_empty() { "" } else { "\n" };
    format!("{}{line_end}{}", printable(&table.title), parts.join("\n"))
}

/// The columns after the first `names`, in runs that each fit on a line beside those.
fn fold(widths: &[usize], names: usize) -> Vec<Range<usize>> {
    let width =
        |columns: Range<usize>| -> usize { widths[columns].iter().map(|w| w + GAP.len()).sum() };
    let mut runs = Vec::new();
    let mut start = names;
    for column in names + 1..widths.len() {
        if width(0..names) + width(start..column + 1) > LONGEST_LINE {
            runs.push(start..column);
            start = column;
        }
    }
    runs.push(start..widths.len());
    runs
}

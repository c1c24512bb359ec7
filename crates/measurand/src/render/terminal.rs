//! Aligned plain text.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

use super::document::Block;
use super::tables::{Align, Table};
use super::words::shorten;

/// One long label must not push every other column off the screen.
const LONGEST_CELL: usize = 100;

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

    let mut text = printable(&table.title).into_owned();
    if !text.is_empty() {
        text.push('\n');
    }
    for row in rows {
        let mut line = String::new();
        for ((cell, width), align) in row.iter().zip(&widths).zip(&table.align) {
            let padding = " ".repeat(width - cell.width());
            line += &match align {
                Align::Left => format!("  {cell}{padding}"),
                Align::Right => format!("  {padding}{cell}"),
            };
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

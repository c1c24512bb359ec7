//! Rows of several files brought side by side, by position or by key.

mod join;
mod keys;
mod position;

use std::borrow::Cow;
use std::collections::HashSet;

pub(crate) use join::Join;
pub(crate) use position::ByPosition;

use super::format::Part;
use super::{Batch, Content};
use crate::column::number;
use crate::{Column, Result, Unmatched, excerpt};

/// Batches that are built on the thread that iterates over them.
pub(crate) type Job = Box<dyn Iterator<Item = Result<Batch>> + Send>;

/// A column of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pick {
    pub table: usize,
    pub column: usize,
}

/// How a batch is put together from one part of each file. Picks count the columns of parts.
pub(crate) struct Plan {
    /// Each slot's column, and then the copies of it that must agree.
    pub slots: Vec<Vec<Pick>>,
    /// Each table's key, if they are joined.
    pub keys: Vec<Pick>,
    /// Columns of ids that must be in the same order, and whether they surely are ids.
    pub unjoined: Vec<([Pick; 2], bool)>,
    /// How many of the tables, from the first, are files of truth.
    pub references: usize,
    pub unmatched: Unmatched,
    pub content: Content,
}

impl Plan {
    /// The batch of parts that have the same rows.
    pub fn batch(&self, parts: &[Part]) -> Result<Batch> {
        let column = |at: &Pick| &parts[at.table][at.column];
        for ([first, second], certain) in &self.unjoined {
            same_order(column(first), column(second), *certain)?;
        }
        for slot in &self.slots {
            slot[1..]
                .iter()
                .try_for_each(|copy| self.agree(column(&slot[0]), column(copy)))?;
        }
        Ok(Batch {
            columns: self
                .slots
                .iter()
                .map(|slot| column(&slot[0]).clone())
                .collect(),
            ids: self.keys.first().map(|at| column(at).clone()),
        })
    }

    fn agree(&self, truth: &Column, copy: &Column) -> Result<()> {
        let same = |row| match self.content {
            Content::Labels | Content::LabelSets => {
                same_label(&key(truth, row), &key(copy, row))
                    || truth.is_missing(row) && copy.is_missing(row)
            }
            Content::Sentences => key(truth, row) == key(copy, row),
        };
        let same_list = |row| match (truth.list(row), copy.list(row)) {
            (Some(a), Some(b)) => (0..a.len())
                .map(|i| key(&a, i))
                .eq((0..b.len()).map(|i| key(&b, i))),
            _ => false,
        };
        match differing_rows(truth, copy).find(|&row| !same(row) && !same_list(row)) {
            None => Ok(()),
            Some(row) => Err(copy.error(row, format!(
                "the truth is {} here but {} at {}; the tables must agree on it (if their rows are in different orders, pass --id)",
                excerpt(&key(copy, row)), excerpt(&key(truth, row)), truth.place(row),
            ))),
        }
    }
}

/// The rows that may differ: all but those whose text is the same, which is quick to see.
fn differing_rows<'c>(a: &'c Column, b: &'c Column) -> impl Iterator<Item = usize> + 'c {
    let texts = a.as_strs().zip(b.as_strs());
    (0..a.len()).filter(move |&row| texts.is_none_or(|(a, b)| a[row] != b[row]))
}

fn same_order(first: &Column, second: &Column, certain: bool) -> Result<()> {
    let Some(row) = differing_rows(first, second).find(|&row| key(first, row) != key(second, row))
    else {
        return Ok(());
    };
    let is_distinct = |ids: &Column| {
        (0..ids.len())
            .map(|row| key(ids, row))
            .collect::<HashSet<_>>()
            .len()
            == ids.len()
    };
    if !certain && (first.len() == 1 || !is_distinct(first) || !is_distinct(second)) {
        return Ok(());
    }
    let name = second
        .origin
        .source
        .as_ref()
        .and_then(|source| source.column.clone())
        .unwrap_or_default();
    Err(second.error(
        row,
        format!(
            "the id is {} here but {} at {}; pass --id {name} to match the rows by it",
            excerpt(&key(second, row)),
            excerpt(&key(first, row)),
            first.place(row),
        ),
    ))
}

/// A cell as it is compared between files: trimmed, and with `7.0` as `7`. Null is empty.
fn key<'c>(column: &'c Column, row: usize) -> Cow<'c, str> {
    fn plain(text: &str) -> &str {
        let text = text.trim();
        let is_integer = |digits: &&str| digits.parse::<i128>().is_ok();
        text.strip_suffix(".0").filter(is_integer).unwrap_or(text)
    }
    if let Some(texts) = column.as_strs() {
        return plain(texts[row]).into();
    }
    match column.cell(row).into_text().unwrap_or_default() {
        Cow::Borrowed(text) => plain(text).into(),
        Cow::Owned(text) => plain(&text).to_owned().into(),
    }
}

/// Whether two files spell one label differently, as `1`, `1.00` and `TRUE`.
fn same_label(a: &str, b: &str) -> bool {
    let whole = |text: &str| match text.to_ascii_lowercase().parse::<bool>() {
        Ok(value) => Some(f64::from(value)),
        Err(_) => {
            number::parse(text, false).filter(|number| number.fract() == 0.0 && number.abs() < 1e15)
        }
    };
    let both_digits = a.parse::<i128>().is_ok() && b.parse::<i128>().is_ok();
    a == b || !both_digits && whole(a).is_some() && whole(a) == whole(b)
}

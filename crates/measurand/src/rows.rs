//! Tables that are written a row at a time: each item's scores, the points of curves, a report as CSV.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde_json::Value;

use crate::output::OutputFile;
use crate::{Gathered, Result};

/// The largest whole number below which an f64 holds them all.
const WHOLE: f64 = (1_u64 << 53) as f64;

/// One value in a row.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Cell<'a> {
    /// A whole number.
    Count(u64),
    /// A number. NaN and the infinities are null in JSON; NaN is empty in CSV.
    Number(f64),
    /// Text, which stays text in a spreadsheet.
    Text(&'a str),
    /// Anything else, such as a list of tokens or null. CSV holds it as JSON.
    Json(Value),
}

impl Cell<'_> {
    /// A count that may be weighted: a whole one is written without a fraction.
    pub(crate) fn count(count: f64) -> Self {
        if count.fract() == 0.0 && (0.0..=WHOLE).contains(&count) {
            Self::Count(count as u64)
        } else {
            Self::Number(count)
        }
    }

    fn write_field(&self, delimiter: u8, to: &mut impl Write) -> io::Result<()> {
        let text: Cow<str> = match self {
            Self::Json(Value::Null) => return Ok(()),
            Self::Number(number) if number.is_nan() => return Ok(()),
            Self::Number(number) if number.is_infinite() => return write!(to, "{number}"),
            Self::Count(_) | Self::Number(_) => return Ok(serde_json::to_writer(to, self)?),
            Self::Text(text) => defuse(text),
            Self::Json(Value::String(text)) => defuse(text),
            Self::Json(value) => value.to_string().into(),
        };
        // A spreadsheet may split at any of these, whichever we use.
        if text
            .bytes()
            .any(|byte| byte == delimiter || b"\"\r\n,;\t".contains(&byte))
        {
            write!(to, "\"{}\"", text.replace('"', "\"\""))
        } else {
            to.write_all(text.as_bytes())
        }
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn defuse(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if is_formula && !text.parse().is_ok_and(f64::is_finite) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// Writes one line of CSV or TSV.
pub(crate) fn write_delimited(
    cells: &[Cell],
    delimiter: u8,
    to: &mut impl Write,
) -> io::Result<()> {
    for (index, cell) in cells.iter().enumerate() {
        if index > 0 {
            to.write_all(&[delimiter])?;
        }
        cell.write_field(delimiter, to)?;
    }
    to.write_all(b"\n")
}

fn write_json_line(columns: &[String], cells: &[Cell], to: &mut impl Write) -> io::Result<()> {
    serde::Serializer::collect_map(
        &mut serde_json::Serializer::new(&mut *to),
        columns.iter().zip(cells),
    )?;
    to.write_all(b"\n")
}

#[derive(Debug)]
enum Sink {
    Delimited(OutputFile, u8),
    JsonLines(OutputFile),
    Memory(Vec<Gathered>),
}

#[derive(Debug)]
struct Table {
    columns: Vec<String>,
    sink: Sink,
}

/// A table that a task fills, in a file or in memory.
#[derive(Debug)]
pub struct Rows(Mutex<Table>);

impl Rows {
    /// Rows that go to `file`: as CSV or TSV if its name ends so, and otherwise as JSON Lines.
    pub fn to_file(file: OutputFile) -> Self {
        let extension = file
            .path()
            .extension()
            .unwrap_or_default()
            .to_ascii_lowercase();
        Self::to(match extension.to_str() {
            Some("csv") => Sink::Delimited(file, b','),
            Some("tsv") => Sink::Delimited(file, b'\t'),
            _ => Sink::JsonLines(file),
        })
    }

    /// Rows that [`Rows::finish`] hands back.
    pub fn in_memory() -> Self {
        Self::to(Sink::Memory(Vec::new()))
    }

    fn to(sink: Sink) -> Self {
        Self(Mutex::new(Table {
            columns: Vec::new(),
            sink,
        }))
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Names the columns. Only the first call counts, so a task may call it for each batch.
    pub(crate) fn begin<S: AsRef<str>>(&self, columns: &[S]) -> Result<()> {
        let table = &mut *self.table();
        if !table.columns.is_empty() {
            return Ok(());
        }
        table.columns = columns
            .iter()
            .map(|name| name.as_ref().to_owned())
            .collect();
        match &mut table.sink {
            Sink::Delimited(file, delimiter) => {
                let header: Vec<Cell> = table.columns.iter().map(|name| Cell::Text(name)).collect();
                write_delimited(&header, *delimiter, file).map_err(|error| file.failure(&error))?;
            }
            Sink::JsonLines(_) => {}
            Sink::Memory(values) => values.resize_with(columns.len(), Gathered::default),
        }
        Ok(())
    }

    /// Adds a row, with a cell for each column.
    pub(crate) fn push(&self, cells: &[Cell]) -> Result<()> {
        let table = &mut *self.table();
        match &mut table.sink {
            Sink::Delimited(file, delimiter) => {
                write_delimited(cells, *delimiter, file).map_err(|error| file.failure(&error))
            }
            Sink::JsonLines(file) => {
                write_json_line(&table.columns, cells, file).map_err(|error| file.failure(&error))
            }
            Sink::Memory(values) => {
                for (column, cell) in values.iter_mut().zip(cells) {
                    column.push(cell);
                }
                Ok(())
            }
        }
    }

    /// Puts the file in place or, for rows in memory, gives each column's values.
    pub fn finish(self) -> Result<Vec<(String, Gathered)>> {
        let table = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        match table.sink {
            Sink::Delimited(file, _) | Sink::JsonLines(file) => file.commit().map(|()| Vec::new()),
            Sink::Memory(values) => Ok(table.columns.into_iter().zip(values).collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_in_a_spreadsheet() {
        let cells = ["=1+1", " @SUM(A1)", "-1", "a,\"b\"", "x;=2"].map(Cell::Text);
        let mut line = Vec::new();
        write_delimited(&cells, b',', &mut line).unwrap();
        assert_eq!(line, b"'=1+1,' @SUM(A1),-1,\"a,\"\"b\"\"\",\"x;=2\"\n");
    }
}

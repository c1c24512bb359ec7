//! Where a column's rows came from, for error messages.

use std::ops::Range;
use std::sync::Arc;

use super::Buffer;
use crate::excerpt;

/// What all the batches of one column share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    /// A file's or an argument's name.
    pub name: String,
    /// What a file's rows are called, such as "line"; `None` for an argument, which is indexed.
    pub unit: Option<&'static str>,
    pub column: Option<String>,
    pub decimal_commas: bool,
    /// Whether a list can only have been written as text, as in a CSV file.
    pub lists_as_text: bool,
}

impl Source {
    pub fn argument(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }
}

/// The line or index of each row.
#[derive(Clone, Debug)]
pub(crate) enum Rows {
    From(u64),
    /// The items of one list cell share its line.
    All(u64),
    /// Zero stands for a row that a joined file lacks.
    #[cfg_attr(not(feature = "files"), allow(dead_code))]
    Each(Buffer<'static, u64>),
}

impl Rows {
    pub fn line(&self, row: usize) -> u64 {
        match self {
            Self::From(first) => first + row as u64,
            Self::All(line) => *line,
            Self::Each(lines) => lines[row],
        }
    }
}

impl Default for Rows {
    fn default() -> Self {
        Self::From(0)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub source: Option<Arc<Source>>,
    pub rows: Rows,
}

impl Origin {
    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.with_rows(match &self.rows {
            Rows::From(first) => Rows::From(first + rows.start as u64),
            Rows::All(line) => Rows::All(*line),
            Rows::Each(lines) => Rows::Each(lines.slice(rows)),
        })
    }

    pub fn with_rows(&self, rows: Rows) -> Self {
        Self {
            source: self.source.clone(),
            rows,
        }
    }

    pub fn name(&self) -> String {
        self.describe("")
    }

    pub fn place(&self, row: usize) -> String {
        let line = self.rows.line(row);
        self.describe(&match self.source.as_ref().and_then(|source| source.unit) {
            None => format!("[{line}]"),
            Some(_) if line == 0 => ", a key that it lacks".to_owned(),
            Some(unit) => format!(", {unit} {line}"),
        })
    }

    fn describe(&self, row: &str) -> String {
        match self.source.as_deref() {
            None => format!("input{row}"),
            Some(Source {
                name, column: None, ..
            }) => format!("{name}{row}"),
            Some(Source {
                name,
                column: Some(column),
                ..
            }) => {
                format!("{name}{row}, column {}", excerpt(column))
            }
        }
    }
}

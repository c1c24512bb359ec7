//! The wanted fields of JSON records, cut out without building the records.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::column::Rows;
use crate::column::list::to_json;
use crate::files::bytes::FileInfo;
use crate::files::format::Part;
use crate::{Column, Error, Format, Result, excerpt};

/// Parses JSON, allowing the `NaN` and `Infinity` that Python writes.
pub(super) fn parse_value(json: &str) -> serde_json::Result<Value> {
    serde_json::from_str(json)
        .or_else(|error| serde_json::from_str(&to_json(json)).map_err(|_| error))
}

/// The top-level keys of a file's records. Column `keys.len()` is the whole record.
pub(super) struct Fields {
    pub file: FileInfo,
    pub format: Format,
    pub keys: Vec<String>,
}

impl Fields {
    pub fn parse(&self, records: &[&str], rows: Rows, columns: &[usize]) -> Result<Part> {
        self.cut(records, &rows, columns).or_else(|_| {
            let respelled: Vec<_> = records.iter().map(|record| to_json(record)).collect();
            self.cut(
                &respelled.iter().map(String::as_str).collect::<Vec<_>>(),
                &rows,
                columns,
            )
        })
    }

    fn cut(&self, records: &[&str], rows: &Rows, columns: &[usize]) -> Result<Part> {
        let keys: Vec<_> = columns
            .iter()
            .filter_map(|&column| self.keys.get(column).map(String::as_str))
            .collect();
        let mut cells = vec![vec!["null"; records.len()]; keys.len()];
        for (row, record) in records.iter().enumerate() {
            let mut json = serde_json::Deserializer::from_str(record);
            let read = match keys.is_empty() {
                true => IgnoredAny::deserialize(&mut json).map(drop),
                false => Record {
                    keys: &keys,
                    cells: &mut cells,
                    row,
                }
                .deserialize(&mut json),
            };
            read.and_then(|()| json.end())
                .map_err(|error| self.error(rows.line(row), record, &error))?;
        }
        let whole = (keys.len() < columns.len()).then_some(records);
        let cells = cells.iter().map(Vec::as_slice).chain(whole);
        Ok(cells
            .map(|cells| Column::from_json(cells).on_rows(rows.clone()))
            .collect())
    }

    pub fn error(&self, number: u64, record: &str, error: &serde_json::Error) -> Error {
        let unit = if self.format == Format::Json {
            "record"
        } else {
            "line"
        };
        Error::content(
            format!("{}, {unit} {number}", self.file.name),
            describe(error, record),
        )
    }
}

/// serde's message, with the text at fault in place of its position.
pub(super) fn describe(error: &serde_json::Error, json: &str) -> String {
    let line = json
        .lines()
        .nth(error.line().saturating_sub(1))
        .unwrap_or_default();
    let near = &line[line.floor_char_boundary(error.column().saturating_sub(20))..];
    let message = error.to_string();
    match message.split(" at line ").next().unwrap_or_default() {
        "recursion limit exceeded" => "JSON is nested more than 127 levels deep".to_owned(),
        cause => format!("invalid JSON near {}: {cause}", excerpt(near)),
    }
}

/// Writes one record's values for `keys` into row `row` of `cells`.
struct Record<'a, 'j> {
    keys: &'a [&'a str],
    cells: &'a mut [Vec<&'j str>],
    row: usize,
}

#[derive(Deserialize)]
struct Key<'j>(#[serde(borrow)] Cow<'j, str>);

impl<'j> DeserializeSeed<'j> for Record<'_, 'j> {
    type Value = ();

    fn deserialize<D: Deserializer<'j>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_map(self)
    }
}

impl<'j> Visitor<'j> for Record<'_, 'j> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object like the first records")
    }

    fn visit_map<M: MapAccess<'j>>(self, mut members: M) -> Result<(), M::Error> {
        while let Some(Key(key)) = members.next_key()? {
            let value: &RawValue = members.next_value()?;
            if let Some(column) = self.keys.iter().position(|wanted| *wanted == key) {
                self.cells[column][self.row] = value.get();
            }
        }
        Ok(())
    }
}

//! One cell of a column, read as text, a number, a list or JSON.

use std::borrow::Cow;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::list::{self, Items};
use super::{Column, Rows, TextBuilder, Values, number};
use crate::{Error, Result, excerpt, with_integers};

/// A cell as it is stored, with dictionaries and JSON scalars decoded.
#[derive(Clone, Debug)]
pub enum Cell<'c> {
    /// No value.
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer of any width.
    Integer(i128),
    /// A float, which may be NaN.
    Float(f64),
    /// Text, which may spell a number.
    Text(Cow<'c, str>),
    /// A JSON array or object.
    Json(&'c str),
    /// A list's items.
    List(Column<'c>),
}

/// Whether text stands for a missing value: blank, a spreadsheet's error, or `NA`, `NaN` or `null`.
/// `None`, `Na` and `na` are common labels, and so are not missing.
pub fn is_missing_text(text: &str) -> bool {
    match text.trim() {
        "" | "NA" | "N/A" | "n/a" | "<NA>" | "NaN" | "nan" | "NAN" | "null" | "NULL" => true,
        text => matches!(
            text,
            "#N/A" | "#DIV/0!" | "#VALUE!" | "#REF!" | "#NUM!" | "#NAME?"
        ),
    }
}

impl<'c> Cell<'c> {
    /// Decodes valid JSON. A number keeps its spelling, so that long integers stay distinct.
    pub(crate) fn from_json(json: &'c str) -> Self {
        match json.as_bytes() {
            [] | b"null" => Self::Null,
            [b'[' | b'{', ..] => Self::Json(json),
            [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => {
                Self::Text(json[1..json.len() - 1].into())
            }
            [b'"', ..] => Self::Text(match serde_json::from_str::<String>(json) {
                Ok(text) => text.into(),
                // Half of a surrogate pair, which Python writes for text cut inside a character.
                Err(_) => list::unescape(&json[1..json.len() - 1]),
            }),
            _ => Self::Text(json.into()),
        }
    }

    /// The cell as text, with lists and objects as JSON; `None` if it is null.
    pub fn into_text(self) -> Option<Cow<'c, str>> {
        Some(match self {
            Self::Null => return None,
            Self::Bool(value) => value.to_string().into(),
            Self::Integer(value) => value.to_string().into(),
            Self::Float(value) => value.to_string().into(),
            Self::Text(text) => text,
            Self::Json(json) => json.into(),
            Self::List(_) => self.to_json().into(),
        })
    }

    /// The cell written as JSON. Infinities and NaN become strings, which read back as numbers.
    pub(crate) fn to_json(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Bool(value) => value.to_string(),
            Self::Integer(value) => value.to_string(),
            Self::Float(value) if value.is_finite() => json!(value).to_string(),
            Self::Float(value) => json!(value.to_string()).to_string(),
            Self::Text(text) => json!(text).to_string(),
            Self::Json(json) => (*json).to_owned(),
            Self::List(items) => {
                let items: Vec<_> = (0..items.len()).map(|i| items.cell(i).to_json()).collect();
                format!("[{}]", items.join(","))
            }
        }
    }
}

impl Column<'_> {
    /// The cell of a row.
    #[inline]
    pub fn cell(&self, row: usize) -> Cell<'_> {
        if self.nulls().is_some_and(|nulls| nulls[row]) {
            return Cell::Null;
        }
        with_integers!(&self.values,
            cells => Cell::Integer(cells[row].into()),
            Values::Bool(cells) => Cell::Bool(cells[row]),
            Values::F32(cells) => Cell::Float(cells[row].into()),
            Values::F64(cells) => Cell::Float(cells[row]),
            Values::Text(texts) => Cell::Text(texts.as_slice()[row].into()),
            Values::Json(texts) => Cell::from_json(texts.as_slice()[row]),
            Values::Dictionary { codes, entries } => entries.cell(codes[row] as usize),
            Values::List { offsets, items } => {
                Cell::List(self.items_of(row, items.slice(offsets[row]..offsets[row + 1])))
            },
        )
    }

    /// Whether a row is null, NaN, or [text that stands for a missing value](is_missing_text).
    pub fn is_missing(&self, row: usize) -> bool {
        match self.cell(row) {
            Cell::Null => true,
            Cell::Float(value) => value.is_nan(),
            Cell::Text(text) => is_missing_text(&text),
            _ => false,
        }
    }

    /// Every cell at no cost, if all are text and none is null.
    pub fn as_strs(&self) -> Option<&[&str]> {
        match (&self.values, &self.nulls) {
            (Values::Text(texts), None) => Some(texts.as_slice()),
            _ => None,
        }
    }

    /// A row as untrimmed text; `None` if it is null or a float's NaN. A list is an error.
    pub fn text(&self, row: usize) -> Result<Option<Cow<'_, str>>> {
        match self.cell(row) {
            Cell::Json(_) | Cell::List(_) => Err(self.unexpected(row, "a single value")),
            Cell::Float(value) if value.is_nan() => Ok(None),
            cell => Ok(cell.into_text()),
        }
    }

    /// A row as a number, which may be infinite; `None` if it [is missing](Self::is_missing).
    #[inline]
    pub fn number(&self, row: usize) -> Result<Option<f64>> {
        let number = match self.cell(row) {
            Cell::Null => f64::NAN,
            Cell::Bool(value) => f64::from(value),
            Cell::Integer(value) => value as f64,
            Cell::Float(value) => value,
            Cell::Text(text) => self.parse_number(row, &text)?,
            Cell::Json(_) | Cell::List(_) => return Err(self.unexpected(row, "a number")),
        };
        Ok((!number.is_nan()).then_some(number))
    }

    /// Every row as a number, with NaN where one is missing. A column of `f64` is not copied.
    pub fn numbers(&self) -> Result<Cow<'_, [f64]>> {
        let parsed = |(row, text): (usize, &&str)| self.parse_number(row, text);
        let any = |row| Ok(self.number(row)?.unwrap_or(f64::NAN));
        if self.nulls.is_some() {
            return (0..self.len()).map(any).collect();
        }
        with_integers!(&self.values,
            cells => Ok(cells.iter().map(|&x| x as f64).collect()),
            Values::Bool(cells) => Ok(cells.iter().map(|&x| f64::from(x)).collect()),
            Values::F32(cells) => Ok(cells.iter().map(|&x| f64::from(x)).collect()),
            Values::F64(cells) => Ok(Cow::Borrowed(cells)),
            Values::Text(texts) => texts.as_slice().iter().enumerate().map(parsed).collect(),
            _ => (0..self.len()).map(any).collect(),
        )
    }

    #[inline]
    fn parse_number(&self, row: usize, text: &str) -> Result<f64> {
        match number::parse(text, self.has_decimal_commas()) {
            Some(number) => Ok(number),
            None => self.parse_word(row, text.trim()),
        }
    }

    #[cold]
    fn parse_word(&self, row: usize, text: &str) -> Result<f64> {
        if is_missing_text(text) || text == "None" {
            Ok(f64::NAN)
        } else if let Ok(value) = text.to_ascii_lowercase().parse::<bool>() {
            Ok(f64::from(value))
        } else if number::parse(text, !self.has_decimal_commas()).is_some() {
            let problem =
                "could be a fraction or thousands; write it without a thousands separator";
            Err(self.error(row, format!("{} {problem}", excerpt(text))))
        } else {
            Err(self.unexpected(row, "a number"))
        }
    }

    /// The items of a row that is a list, or text that spells one as JSON, Python or NumPy do:
    /// `["a", "b"]`, `{'a', 'b'}`, `[0.1 0.9]`. `None` for any other cell.
    pub fn list(&self, row: usize) -> Option<Column<'_>> {
        self.list_of(row, Some(Items::Any))
    }

    /// The [numbers](Self::numbers) of a row's [list](Self::list), if it is one.
    pub fn list_of_numbers(&self, row: usize) -> Result<Option<Vec<f64>>> {
        let plain = match self.cell(row) {
            Cell::Json(json) => number::parse_list(json),
            Cell::Text(text) if !self.has_decimal_commas() => number::parse_list(&text),
            _ => None,
        };
        let general = || self.list(row).map(|items| Ok(items.numbers()?.into()));
        plain.map(Ok).or_else(general).transpose()
    }

    /// A row as one text or, if it is a list, as several; nulls are left out. Text is taken for a
    /// list only in a CSV file or a sheet, and only if its items are quoted, so `[noise]` is text.
    pub fn texts(&self, row: usize) -> Result<Vec<Cow<'_, str>>> {
        let source = self.origin.source.as_ref();
        let spelled = source.is_some_and(|source| source.lists_as_text);
        let Some(items) = self.list_of(row, spelled.then_some(Items::Quoted)) else {
            return Ok(self.text(row)?.into_iter().collect());
        };
        let owned = |i| Ok(items.text(i)?.map(|text| Cow::Owned(text.into_owned())));
        (0..items.len())
            .filter_map(|i| owned(i).transpose())
            .collect()
    }

    fn list_of(&self, row: usize, spelled: Option<Items>) -> Option<Column<'_>> {
        let items = match self.cell(row) {
            Cell::List(items) => items,
            Cell::Json(json) => json_items(json)?,
            Cell::Text(text) => list::parse(&text, spelled?).or_else(|| match spelled {
                Some(Items::Any) => json_items(&text),
                _ => None,
            })?,
            _ => return None,
        };
        Some(self.items_of(row, items))
    }

    fn items_of<'i>(&self, row: usize, mut items: Column<'i>) -> Column<'i> {
        items.origin = self.origin.with_rows(Rows::All(self.origin.rows.line(row)));
        items
    }

    /// A row as JSON. Text is parsed if it spells a list or an object, and is otherwise a string.
    /// Infinities and NaN are strings.
    pub fn json(&self, row: usize) -> Result<Value> {
        let parsed = match self.cell(row) {
            Cell::Text(text) if text.trim_start().starts_with(['[', '{']) => {
                serde_json::from_str(&text).or_else(|_| serde_json::from_str(&list::to_json(&text)))
            }
            Cell::Json(json) => serde_json::from_str(json),
            cell => serde_json::from_str(&cell.to_json()),
        };
        parsed.map_err(|error| self.error(row, format!("the cell is not valid JSON: {error}")))
    }

    fn unexpected(&self, row: usize, expected: &str) -> Error {
        let found = excerpt(&self.cell(row).into_text().unwrap_or_default());
        self.error(row, format!("expected {expected}, found {found}"))
    }
}

fn json_items(json: &str) -> Option<Column<'static>> {
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    let items: Vec<_> = items.iter().map(|item| item.get()).collect();
    Some(Column::from_json(&items))
}

impl Column<'static> {
    /// Copies valid JSON values, as text unless one of them is an array or an object.
    pub(crate) fn from_json(cells: &[&str]) -> Self {
        if !cells.iter().any(|cell| cell.starts_with(['[', '{'])) {
            return cells
                .iter()
                .map(|cell| Cell::from_json(cell).into_text())
                .collect();
        }
        let mut builder = TextBuilder::default();
        cells.iter().for_each(|cell| builder.push(Some(cell)));
        builder.finish(Values::Json)
    }
}

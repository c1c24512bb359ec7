//! One column of [`Rows`](crate::Rows) in memory, in the most compact form that holds its cells.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Cell;

/// The cells of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Gathered {
    /// Whole numbers.
    Counts(Vec<u64>),
    /// Numbers, with NaN for null.
    Numbers(Vec<f64>),
    /// Text, which mostly repeats.
    Texts {
        /// Each row's index in `texts`.
        codes: Vec<usize>,
        /// The distinct cells.
        texts: IndexSet<String>,
    },
    /// Lists, or a mixture.
    Json(Vec<Value>),
}

impl Default for Gathered {
    fn default() -> Self {
        Self::Counts(Vec::new())
    }
}

impl Gathered {
    pub(crate) fn push(&mut self, cell: &Cell) {
        let text = match cell {
            Cell::Text(text) => Some(*text),
            Cell::Json(value) => value.as_str(),
            _ => None,
        };
        let number = match *cell {
            Cell::Count(count) => Some(count as f64),
            Cell::Number(number) => Some(number),
            Cell::Json(Value::Null) => Some(f64::NAN),
            _ => None,
        };
        match (&mut *self, cell, number, text) {
            (Self::Counts(counts), Cell::Count(count), ..) => counts.push(*count),
            (Self::Numbers(numbers), _, Some(number), _) => numbers.push(number),
            (Self::Texts { codes, texts }, _, _, Some(text)) => {
                let known = texts.get_index_of(text);
                codes.push(known.unwrap_or_else(|| texts.insert_full(text.to_owned()).0));
            }
            (Self::Json(values), ..) => values.push(serde_json::to_value(cell).unwrap_or_default()),
            _ => {
                *self = std::mem::take(self).widened(number.is_some(), text.is_some());
                self.push(cell);
            }
        }
    }

    /// The same cells, in a form that also takes a number, a text, or else anything.
    fn widened(self, for_number: bool, for_text: bool) -> Self {
        match self {
            Self::Counts(counts) if for_number => {
                Self::Numbers(counts.into_iter().map(|count| count as f64).collect())
            }
            Self::Counts(counts) if for_text && counts.is_empty() => Self::Texts {
                codes: Vec::new(),
                texts: IndexSet::new(),
            },
            Self::Counts(counts) => Self::Json(counts.into_iter().map(Value::from).collect()),
            Self::Numbers(numbers) => Self::Json(numbers.into_iter().map(Value::from).collect()),
            Self::Texts { codes, texts } => Self::Json(
                codes
                    .iter()
                    .map(|&code| texts[code].as_str().into())
                    .collect(),
            ),
            json @ Self::Json(_) => json,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn gather(cells: &[Cell]) -> Gathered {
        let mut column = Gathered::default();
        cells.iter().for_each(|cell| column.push(cell));
        column
    }

    #[test]
    fn a_column_widens_without_losing_a_cell() {
        let numbers = gather(&[Cell::Count(2), Cell::Number(f64::INFINITY)]);
        assert_eq!(numbers, Gathered::Numbers(vec![2.0, f64::INFINITY]));
        let null = || Cell::Json(Value::Null);
        let expected = Gathered::Json(vec![json!("a"), json!(null), json!("a")]);
        assert_eq!(
            gather(&[Cell::Text("a"), null(), Cell::Text("a")]),
            expected
        );
        assert_eq!(
            gather(&[null(), Cell::Text("a")]),
            Gathered::Json(vec![json!(null), json!("a")])
        );
    }
}

//! A typed column of cells, and where its rows came from.

#[cfg(feature = "arrow")]
mod arrow;
mod buffer;
mod builder;
mod cell;
mod codes;
mod convert;
pub(crate) mod list;
pub(crate) mod number;
mod origin;

use std::ops::Range;
use std::sync::Arc;

pub use buffer::{Buffer, Texts};
pub(crate) use builder::TextBuilder;
pub use cell::{Cell, is_missing_text};
pub use codes::TextCodes;
pub(crate) use origin::{Origin, Rows, Source};

use crate::Error;

/// A column's cells as they are stored. Match on it for a fast path; the accessors of [`Column`]
/// work on every kind. What a null row holds here is arbitrary.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the numeric variants are their types")]
pub enum Values<'a> {
    Bool(Buffer<'a, bool>),
    I8(Buffer<'a, i8>),
    I16(Buffer<'a, i16>),
    I32(Buffer<'a, i32>),
    I64(Buffer<'a, i64>),
    U8(Buffer<'a, u8>),
    U16(Buffer<'a, u16>),
    U32(Buffer<'a, u32>),
    U64(Buffer<'a, u64>),
    F32(Buffer<'a, f32>),
    F64(Buffer<'a, f64>),
    /// Text, which may spell numbers: every cell of a CSV file, and the scalars of a JSON file.
    Text(Texts<'a>),
    /// One JSON value a cell, for columns that hold arrays or objects.
    Json(Texts<'a>),
    /// Row `i` is row `codes[i]` of `entries`, some of which may be unused or null.
    Dictionary {
        codes: Buffer<'a, u32>,
        entries: Arc<Column<'a>>,
    },
    /// Row `i` is rows `offsets[i]..offsets[i + 1]` of `items`.
    List {
        offsets: Buffer<'a, usize>,
        items: Arc<Column<'a>>,
    },
}

/// Evaluates `$then` with `$cells` bound to the buffer of whichever integer type `$values` holds,
/// and `$otherwise` if it holds none.
///
/// ```
/// use measurand_input::{Column, with_integers};
///
/// let column = Column::from(&[3u8, 4]);
/// let sum = with_integers!(column.values(), cells => cells.iter().map(|&n| n as i128).sum(), _ => 0);
/// assert_eq!(sum, 7);
/// ```
#[macro_export]
macro_rules! with_integers {
    ($values:expr, $cells:ident => $then:expr, $($other:pat => $otherwise:expr),+ $(,)?) => {
        match $values {
            $crate::Values::I8($cells) => $then,
            $crate::Values::I16($cells) => $then,
            $crate::Values::I32($cells) => $then,
            $crate::Values::I64($cells) => $then,
            $crate::Values::U8($cells) => $then,
            $crate::Values::U16($cells) => $then,
            $crate::Values::U32($cells) => $then,
            $crate::Values::U64($cells) => $then,
            $($other => $otherwise),+
        }
    };
}

impl Values<'_> {
    fn len(&self) -> usize {
        with_integers!(self,
            cells => cells.len(),
            Self::Bool(cells) => cells.len(),
            Self::F32(cells) => cells.len(),
            Self::F64(cells) => cells.len(),
            Self::Text(texts) | Self::Json(texts) => texts.as_slice().len(),
            Self::Dictionary { codes, .. } => codes.len(),
            Self::List { offsets, .. } => offsets.len().saturating_sub(1),
        )
    }

    fn slice(&self, rows: Range<usize>) -> Self {
        with_integers!(self,
            cells => cells.slice(rows).into(),
            Self::Bool(cells) => cells.slice(rows).into(),
            Self::F32(cells) => cells.slice(rows).into(),
            Self::F64(cells) => cells.slice(rows).into(),
            Self::Text(texts) => Self::Text(texts.slice(rows)),
            Self::Json(texts) => Self::Json(texts.slice(rows)),
            Self::Dictionary { codes, entries } => Self::Dictionary {
                codes: codes.slice(rows),
                entries: Arc::clone(entries),
            },
            Self::List { offsets, items } => Self::List {
                offsets: offsets.slice(rows.start..rows.end + 1),
                items: Arc::clone(items),
            },
        )
    }
}

/// A column of cells, borrowed or owned. Cloning and slicing copy no cells.
///
/// Slices, arrays and vectors of numbers, booleans and strings convert with `From`.
#[derive(Clone, Debug)]
pub struct Column<'a> {
    values: Values<'a>,
    nulls: Option<Buffer<'a, bool>>,
    pub(crate) origin: Origin,
}

impl<'a> Column<'a> {
    /// A column without nulls.
    pub fn new(values: Values<'a>) -> Self {
        Self {
            values,
            nulls: None,
            origin: Origin::default(),
        }
    }

    /// Marks as null the rows where `nulls` is true.
    ///
    /// # Panics
    /// If `nulls` has another length than the column.
    pub fn with_nulls(mut self, nulls: impl Into<Buffer<'a, bool>>) -> Self {
        let nulls = nulls.into();
        assert_eq!(nulls.len(), self.len(), "one null flag a row");
        self.nulls = nulls.contains(&true).then_some(nulls);
        self
    }

    /// Names the argument that the column was passed as, for errors. A column that has a name or
    /// comes from a file is left as it is.
    pub fn named(mut self, argument: &str) -> Self {
        (self.origin.source).get_or_insert_with(|| Arc::new(Source::argument(argument)));
        self
    }

    #[cfg(feature = "files")]
    pub(crate) fn on_rows(mut self, rows: Rows) -> Self {
        self.origin.rows = rows;
        self
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The cells as they are stored.
    pub fn values(&self) -> &Values<'a> {
        &self.values
    }

    /// Which rows are null, or `None` if none is.
    pub fn nulls(&self) -> Option<&[bool]> {
        self.nulls.as_deref()
    }

    /// The given rows, which keep their places in errors.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            values: self.values.slice(rows.clone()),
            nulls: self.nulls.as_ref().map(|nulls| nulls.slice(rows.clone())),
            origin: self.origin.slice(rows),
        }
    }

    /// Whether the column's file writes `0,5` for a half.
    pub fn has_decimal_commas(&self) -> bool {
        (self.origin.source.as_ref()).is_some_and(|source| source.decimal_commas)
    }

    /// The column in a message: `p.csv, column "pred"`, or an argument's name.
    pub fn name(&self) -> String {
        self.origin.name()
    }

    /// A row in a message: `p.csv, line 4, column "pred"`, or `pred[3]`.
    pub fn place(&self, row: usize) -> String {
        self.origin.place(row)
    }

    /// An error about a row, which begins with its [place](Self::place).
    pub fn error(&self, row: usize, problem: impl ToString) -> Error {
        Error::content(self.place(row), problem)
    }
}

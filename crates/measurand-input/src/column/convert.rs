//! Columns from Rust's own slices and vectors.

use std::sync::Arc;

use super::{Buffer, Column, Texts, Values};

macro_rules! stored_as_given {
    ($($variant:ident: $cell:ty),*) => {$(
        impl<'a> From<Buffer<'a, $cell>> for Values<'a> {
            fn from(cells: Buffer<'a, $cell>) -> Self {
                Self::$variant(cells.into())
            }
        }

        impl<'a> From<&'a [$cell]> for Column<'a> {
            fn from(cells: &'a [$cell]) -> Self {
                Self::new(Buffer::from(cells).into())
            }
        }

        impl<'a> From<Vec<$cell>> for Column<'a> {
            fn from(cells: Vec<$cell>) -> Self {
                Self::new(Buffer::from(cells).into())
            }
        }
    )*};
}

stored_as_given!(
    Bool: bool, I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64,
    F32: f32, F64: f64, Text: &'a str
);

impl<'a> From<&'a [usize]> for Column<'a> {
    fn from(cells: &'a [usize]) -> Self {
        cells.iter().map(|&n| n as u64).collect::<Vec<_>>().into()
    }
}

impl<'a> From<&'a [String]> for Column<'a> {
    fn from(cells: &'a [String]) -> Self {
        cells.iter().map(String::as_str).collect::<Vec<_>>().into()
    }
}

impl From<Vec<String>> for Column<'_> {
    fn from(cells: Vec<String>) -> Self {
        Self::new(Values::Text(Texts::within(Arc::new(cells), |cells| {
            cells.iter().map(String::as_str).collect()
        })))
    }
}

impl<'a, T> From<&'a Vec<T>> for Column<'a>
where
    &'a [T]: Into<Column<'a>>,
{
    fn from(cells: &'a Vec<T>) -> Self {
        cells.as_slice().into()
    }
}

impl<'a, T, const N: usize> From<&'a [T; N]> for Column<'a>
where
    &'a [T]: Into<Column<'a>>,
{
    fn from(cells: &'a [T; N]) -> Self {
        cells.as_slice().into()
    }
}

impl<'a> From<&Column<'a>> for Column<'a> {
    fn from(column: &Column<'a>) -> Self {
        column.clone()
    }
}

impl<'a> Column<'a> {
    /// A column of lists, whose row `i` is the next `lengths[i]` of `items`.
    ///
    /// # Panics
    /// If the lengths do not add up to the number of items.
    pub fn lists(items: impl Into<Column<'a>>, lengths: impl IntoIterator<Item = usize>) -> Self {
        let items = Arc::new(items.into());
        let mut offsets = vec![0];
        let mut end = 0;
        for length in lengths {
            end += length;
            offsets.push(end);
        }
        assert_eq!(end, items.len(), "every item is in one list");
        let offsets = offsets.into();
        Self::new(Values::List { offsets, items })
    }
}

//! The library's columns and matrices, as objects that the Python half builds and passes back.

use std::sync::Arc;

use measurand::classification;
use measurand::input::{self, Buffer, Texts, Values};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::error::{exception, guard};
use crate::work::SMALL;
use crate::{arrow, items, memory};

/// A value a row. It keeps alive the memory that it shares with Python.
#[pyclass(frozen, from_py_object, module = "measurand._native")]
#[derive(Clone)]
pub struct Column(pub input::Column<'static>);

#[pymethods]
impl Column {
    /// From a list or a tuple. Errors call it `name`.
    #[staticmethod]
    fn of_items(objects: &Bound<PyAny>, name: &str) -> PyResult<Self> {
        if let Some(labels) = objects.cast().ok().and_then(items::labels) {
            return Ok(Self(labels.named(name)));
        }
        // Another thread could change a list while the GIL is released.
        let objects = match objects.cast::<PyList>() {
            Ok(list) => list.to_tuple(),
            Err(_) => objects.cast::<PyTuple>()?.clone(),
        };
        guard(|| Ok(Self(items::column(&objects, name, 0)?.named(name))))
    }

    /// From a contiguous buffer of numbers or booleans.
    #[staticmethod]
    fn of_buffer(buffer: &Bound<PyAny>, name: &str) -> PyResult<Self> {
        Ok(Self(
            input::Column::new(memory::numbers(buffer)?).named(name),
        ))
    }

    /// From NumPy's strings, as `width` code points each with zeros at the end.
    #[staticmethod]
    fn of_code_points(
        py: Python,
        buffer: &Bound<PyAny>,
        width: usize,
        name: &str,
    ) -> PyResult<Self> {
        let (Values::U32(points), 1..) = (memory::numbers(buffer)?, width) else {
            return Err(PyTypeError::new_err("expected code points"));
        };
        let texts = py.detach(|| decode(&points, width));
        let texts = texts.ok_or_else(|| {
            PyValueError::new_err(format!("{name} holds text that is not Unicode"))
        })?;
        Ok(Self(input::Column::new(Values::Text(texts)).named(name)))
    }

    /// From an object that exports an Arrow array or a stream of them.
    #[staticmethod]
    fn of_arrow(py: Python, exporter: &Bound<PyAny>, name: &str) -> PyResult<Self> {
        guard(|| {
            let array = arrow::import(exporter)?;
            let column = py.detach(|| input::Column::from_arrow(&array));
            Ok(Self(
                column
                    .map_err(|error| PyTypeError::new_err(format!("{name}: {error}")))?
                    .named(name),
            ))
        })
    }

    /// The rows of this column that a buffer of `uint32` picks.
    fn pick(&self, codes: &Bound<PyAny>) -> PyResult<Self> {
        let Values::U32(codes) = memory::numbers(codes)? else {
            return Err(PyTypeError::new_err("expected codes"));
        };
        let entries = Arc::new(self.0.clone());
        Ok(Self(
            input::Column::new(Values::Dictionary { codes, entries }).named(&self.0.name()),
        ))
    }

    /// The same, with nulls where a buffer of booleans is true.
    fn with_nulls(&self, mask: &Bound<PyAny>) -> PyResult<Self> {
        let Values::Bool(mask) = memory::numbers(mask)? else {
            return Err(PyTypeError::new_err("expected a mask"));
        };
        let mask: Buffer<bool> = match self.0.nulls() {
            Some(nulls) => Vec::from_iter(nulls.iter().zip(&*mask).map(|(a, b)| a | b)).into(),
            None => mask,
        };
        guard(|| Ok(Self(self.0.clone().with_nulls(mask))))
    }

    /// The same values as `rows` lists of `width`.
    fn lists(&self, rows: usize, width: usize) -> PyResult<Self> {
        let lengths = std::iter::repeat_n(width, rows);
        guard(|| {
            Ok(Self(
                input::Column::lists(&self.0, lengths).named(&self.0.name()),
            ))
        })
    }

    /// The first rows as text.
    fn head(&self, rows: usize) -> Vec<String> {
        let text = |row| {
            self.0
                .cell(row)
                .into_text()
                .unwrap_or_default()
                .into_owned()
        };
        (0..rows.min(self.0.len())).map(text).collect()
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }
}

fn decode(points: &[u32], width: usize) -> Option<Texts<'static>> {
    let (mut text, mut ends) = (String::new(), Vec::with_capacity(points.len() / width));
    for cell in points.chunks_exact(width) {
        let length = cell
            .iter()
            .rposition(|&point| point != 0)
            .map_or(0, |last| last + 1);
        for &point in &cell[..length] {
            text.push(char::from_u32(point)?);
        }
        ends.push(text.len());
    }
    Some(Texts::within(Arc::new(text), |text| {
        let mut start = 0;
        ends.iter()
            .map(|&end| &text[std::mem::replace(&mut start, end)..end])
            .collect()
    }))
}

/// The cells and bytes of a column, counted only as far as needed to call it small or not.
pub fn size(column: &input::Column) -> usize {
    let cells = column.len();
    cells
        + match column.values() {
            _ if cells >= SMALL => 0,
            Values::Text(texts) | Values::Json(texts) => {
                texts.as_slice().iter().map(|text| text.len()).sum()
            }
            Values::List { items: inner, .. } | Values::Dictionary { entries: inner, .. } => {
                size(inner)
            }
            _ => 0,
        }
}

/// Scores or indicators, a column for each class.
#[pyclass(frozen, from_py_object, module = "measurand._native")]
#[derive(Clone)]
pub struct Matrix {
    pub inner: classification::Matrix<'static>,
    pub size: usize,
}

#[pymethods]
impl Matrix {
    /// From one column of numbers or of lists, whose `title` may say which class it scores.
    #[staticmethod]
    fn of_column(column: Column, title: Option<&str>) -> Self {
        let (size, matrix) = (size(&column.0), classification::Matrix::from(column.0));
        let inner = match title {
            Some(title) => matrix.called(title),
            None => matrix,
        };
        Self { inner, size }
    }

    /// From columns with their titles.
    #[staticmethod]
    fn of_columns(columns: Vec<(String, Column)>) -> PyResult<Self> {
        let size = columns.iter().map(|(_, column)| size(&column.0)).sum();
        let inner = classification::Matrix::columns(
            columns.into_iter().map(|(title, column)| (title, column.0)),
        );
        Ok(Self {
            inner: inner.map_err(exception)?,
            size,
        })
    }

    /// From rows of `width` values, one row after another.
    #[staticmethod]
    fn of_rows(values: Column, width: usize) -> PyResult<Self> {
        let size = size(&values.0);
        Ok(Self {
            inner: classification::Matrix::row_major(values.0, width).map_err(exception)?,
            size,
        })
    }
}

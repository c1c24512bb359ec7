//! Python's own objects, one by one, as a column or as JSON.

use std::borrow::Cow;
use std::sync::Arc;

use measurand::input::{Column, TextCodes, Texts, Values};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde_json::Value;

use crate::memory;

/// Deeper than any real input, and than a list that holds itself should be followed.
const DEEPEST: usize = 16;
/// An f64 holds every whole number up to this one.
const WHOLE: u64 = 1 << 53;

enum Item<'py> {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(Bound<'py, PyString>),
    List(Bound<'py, PyTuple>),
    Dict(Bound<'py, PyDict>),
}

impl<'py> Item<'py> {
    /// `argument` is what errors call the value that holds `object`.
    fn of(object: &Bound<'py, PyAny>, argument: &str) -> PyResult<Self> {
        static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(item) = Self::built_in(object)? {
            return Ok(item);
        }
        let plain = PLAIN.import(object.py(), "measurand._values", "plain")?;
        Ok(Self::built_in(&plain.call1((object, argument))?)?.unwrap_or(Self::Null))
    }

    fn built_in(object: &Bound<'py, PyAny>) -> PyResult<Option<Self>> {
        Ok(Some(if let Ok(text) = object.cast::<PyString>() {
            Self::Text(text.clone())
        } else if object.is_none() {
            Self::Null
        } else if let Ok(value) = object.cast::<PyBool>() {
            Self::Bool(value.is_true())
        } else if object.is_instance_of::<PyInt>() {
            match object.extract() {
                Ok(value) => Self::Integer(value),
                Err(_) => Self::Text(object.str()?),
            }
        } else if let Ok(value) = object.cast::<PyFloat>() {
            Self::Float(value.value())
        } else if let Ok(items) = object.cast::<PyList>() {
            Self::List(items.to_tuple())
        } else if let Ok(items) = object.cast::<PyTuple>() {
            Self::List(items.clone())
        } else if let Ok(fields) = object.cast::<PyDict>() {
            Self::Dict(fields.copy()?)
        } else {
            return Ok(None);
        }))
    }

    /// pandas marks a missing value of any type by NaN.
    fn is_null(&self) -> bool {
        matches!(self, Self::Null) || matches!(self, Self::Float(value) if value.is_nan())
    }

    fn integer(&self) -> Option<i64> {
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Integer(value) => Some(value),
            _ => self.is_null().then_some(0),
        }
    }

    fn float(&self) -> Option<f64> {
        match *self {
            Self::Float(value) => Some(value),
            _ => self
                .integer()
                .filter(|value| value.unsigned_abs() <= WHOLE)
                .map(|value| value as f64),
        }
    }

    fn text(&self) -> PyResult<Option<Cow<'_, str>>> {
        Ok(Some(match self {
            Self::Text(text) => text.to_str()?.into(),
            Self::Bool(value) => value.to_string().into(),
            Self::Integer(value) => value.to_string().into(),
            Self::Float(value) if !value.is_nan() => value.to_string().into(),
            _ => return Ok(None),
        }))
    }
}

/// A column of the narrowest kind that holds all of `objects`, which lie `depth` lists deep.
pub fn column(objects: &Bound<PyTuple>, argument: &str, depth: usize) -> PyResult<Column<'static>> {
    check_depth(argument, depth)?;
    if let Some(texts) = memory::texts(objects) {
        return Ok(Column::new(Values::Text(texts)));
    }
    if let Some(column) = all_of::<PyInt, i64>(objects).or_else(|| all_of::<PyFloat, f64>(objects))
    {
        return Ok(column);
    }
    let items = objects.iter().map(|object| Item::of(&object, argument));
    let items = items.collect::<PyResult<Vec<_>>>()?;
    let column = if items.iter().any(|item| matches!(item, Item::Dict(_))) {
        json_column(objects, argument, depth)?
    } else if items.iter().any(|item| matches!(item, Item::List(_))) {
        lists(objects, &items, argument, depth)?
    } else {
        scalars(&items, argument)?
    };
    Ok(column.with_nulls(Vec::from_iter(items.iter().map(Item::is_null))))
}

/// A long list of a few short strings, such as labels, as their codes.
///
/// Strings lie scattered in memory, so reading each just once is most of the gain.
pub fn labels(objects: &Bound<PyList>) -> Option<Column<'static>> {
    const FEWEST_ROWS: usize = 1 << 14;
    const MOST_LABELS: usize = 1 << 10;
    const LONGEST: usize = 64;
    if objects.len() < FEWEST_ROWS {
        return None;
    }
    let (mut labels, mut known) = (Vec::new(), TextCodes::default());
    let mut codes = Vec::with_capacity(objects.len());
    for object in objects {
        let text = object.cast_exact::<PyString>().ok()?.to_str().ok()?;
        let code = match known.get(text) {
            Some(code) => code,
            None if labels.len() == MOST_LABELS || text.len() > LONGEST => return None,
            None => {
                known.insert(text, labels.len() as u32);
                labels.push(text.to_owned());
                labels.len() as u32 - 1
            }
        };
        codes.push(code);
    }
    Some(Column::new(Values::Dictionary {
        codes: codes.into(),
        entries: Arc::new(labels.into()),
    }))
}

fn all_of<Class: pyo3::PyTypeInfo, T>(objects: &Bound<PyTuple>) -> Option<Column<'static>>
where
    T: for<'a, 'py> FromPyObject<'a, 'py>,
    Vec<T>: Into<Column<'static>>,
{
    let mut numbers = Vec::with_capacity(objects.len());
    for object in objects.iter_borrowed() {
        numbers.push(
            object
                .is_exact_instance_of::<Class>()
                .then(|| object.extract().ok())??,
        );
    }
    Some(numbers.into())
}

fn scalars(items: &[Item], argument: &str) -> PyResult<Column<'static>> {
    if items
        .iter()
        .all(|item| item.is_null() || matches!(item, Item::Bool(_)))
    {
        return Ok(
            Vec::from_iter(items.iter().map(|item| matches!(item, Item::Bool(true)))).into(),
        );
    }
    if let Some(integers) = items.iter().map(Item::integer).collect::<Option<Vec<_>>>() {
        return Ok(integers.into());
    }
    if let Some(floats) = items.iter().map(Item::float).collect::<Option<Vec<_>>>() {
        return Ok(floats.into());
    }
    let texts = items.iter().map(|item| {
        item.text().map_err(|error| {
            PyValueError::new_err(format!(
                "{argument} holds text that is not Unicode: {error}"
            ))
        })
    });
    texts.collect()
}

/// Among lists, a single value is a list of one.
fn lists(
    objects: &Bound<PyTuple>,
    items: &[Item],
    argument: &str,
    depth: usize,
) -> PyResult<Column<'static>> {
    let (mut inner, mut lengths) = (Vec::new(), Vec::with_capacity(items.len()));
    for (object, item) in objects.iter().zip(items) {
        let before = inner.len();
        match item {
            Item::List(list) => inner.extend(list),
            _ => inner.extend((!item.is_null()).then_some(object)),
        }
        lengths.push(inner.len() - before);
    }
    let inner = column(&PyTuple::new(objects.py(), inner)?, argument, depth + 1)?;
    Ok(Column::lists(inner, lengths))
}

fn json_column(
    objects: &Bound<PyTuple>,
    argument: &str,
    depth: usize,
) -> PyResult<Column<'static>> {
    let cells = objects
        .iter()
        .map(|object| Ok(json(&object, argument, depth)?.to_string()));
    let cells = Arc::new(cells.collect::<PyResult<Vec<String>>>()?);
    let cells = Texts::within(cells, |cells| cells.iter().map(String::as_str).collect());
    Ok(Column::new(Values::Json(cells)))
}

/// `object` as JSON, in which the library reads infinities and NaN from strings.
pub fn json(object: &Bound<PyAny>, argument: &str, depth: usize) -> PyResult<Value> {
    check_depth(argument, depth)?;
    let inner = |object| json(&object, argument, depth + 1);
    Ok(match Item::of(object, argument)? {
        Item::Null => Value::Null,
        Item::Bool(value) => value.into(),
        Item::Integer(value) => value.into(),
        Item::Float(value) if value.is_finite() => value.into(),
        Item::Float(value) => value.to_string().into(),
        // A seed may need all 64 bits.
        Item::Text(text) if object.is_exact_instance_of::<PyInt>() => object
            .extract::<u64>()
            .map_or_else(|_| text.to_string().into(), Value::from),
        Item::Text(text) => text.to_str()?.into(),
        Item::List(items) => items.iter().map(inner).collect::<PyResult<_>>()?,
        Item::Dict(fields) => {
            let field =
                |(name, value): (Bound<PyAny>, _)| Ok((name.str()?.to_string(), inner(value)?));
            Value::Object(fields.iter().map(field).collect::<PyResult<_>>()?)
        }
    })
}

fn check_depth(argument: &str, depth: usize) -> PyResult<()> {
    if depth > DEEPEST {
        return Err(PyValueError::new_err(format!(
            "{argument} is nested more than {DEEPEST} deep"
        )));
    }
    Ok(())
}

//! Keyword arguments as the library's option structs, whose fields are the flags.

use std::sync::OnceLock;

use measurand::classification::{self, ClassificationFiles, Counts};
use measurand::input::InputOptions;
use measurand::perplexity::{NgramOptions, PerplexityFiles, PerplexityOptions};
use measurand::text::{TextFiles, TextOptions};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::items;
use crate::model::{Corpus, Loading};
use crate::work::{Settings, Work};

type Fields = Map<String, Value>;

/// The lists that one string may give as `A,B`, as on the command line.
const COMMA_SEPARATED: [&str; 3] = ["metrics", "labels", "names"];

/// A struct whose fields are keywords.
pub trait Options: Default + Serialize + DeserializeOwned {
    /// Each keyword and its default.
    fn fields() -> &'static Fields;
}

macro_rules! options {
    ($($name:ty),*) => {$(
        impl Options for $name {
            fn fields() -> &'static Fields {
                static FIELDS: OnceLock<Fields> = OnceLock::new();
                FIELDS.get_or_init(|| fields_of(&Self::default()))
            }
        }
    )*};
}

options!(
    classification::Options,
    ClassificationFiles,
    Counts,
    TextOptions,
    TextFiles
);
options!(
    PerplexityOptions,
    PerplexityFiles,
    NgramOptions,
    InputOptions
);
options!(Corpus, Loading, Settings, Work);

fn fields_of(options: &impl Serialize) -> Fields {
    match serde_json::to_value(options) {
        Ok(Value::Object(fields)) => fields,
        _ => unreachable!("options are structs of plain values"),
    }
}

/// The keywords of one call, which struct after struct takes its own from.
pub struct Keywords {
    given: Vec<(String, Value)>,
    known: Vec<&'static Fields>,
}

impl Keywords {
    pub fn new(keywords: &Bound<PyDict>) -> PyResult<Self> {
        let read = |(name, value): (Bound<PyAny>, Bound<PyAny>)| {
            let name: String = name.extract()?;
            if value.is_exact_instance_of::<pyo3::types::PyFloat>()
                && !value.extract::<f64>()?.is_finite()
            {
                return Err(PyValueError::new_err(format!(
                    "`{name}` must be a finite number"
                )));
            }
            let value = items::json(&value, &name, 0)?;
            Ok((name, value))
        };
        Ok(Self {
            given: keywords.iter().map(read).collect::<PyResult<_>>()?,
            known: Vec::new(),
        })
    }

    /// The struct of the keywords that are its fields.
    pub fn take<T: Options>(&mut self) -> PyResult<T> {
        let given = self.take_fields::<T>();
        if given.is_empty() {
            Ok(T::default())
        } else {
            deserialize(given)
        }
    }

    /// `base`, with the keywords that are its fields changed.
    pub fn take_over<T: Options>(&mut self, base: &T) -> PyResult<T> {
        let mut fields = fields_of(base);
        fields.extend(self.take_fields::<T>());
        deserialize(fields)
    }

    fn take_fields<T: Options>(&mut self) -> Fields {
        let fields = T::fields();
        self.known.push(fields);
        let ours = self
            .given
            .extract_if(.., |(name, _)| fields.contains_key(name));
        let set = ours.filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| {
            let value = if fields[&name].is_array() {
                texts(&name, value)
            } else {
                value
            };
            (name, value)
        })
        .collect()
    }

    /// Refuses the keywords that no struct took.
    pub fn finish(self) -> PyResult<()> {
        let Some((unknown, _)) = self.given.first() else {
            return Ok(());
        };
        let mut known: Vec<&str> = self
            .known
            .iter()
            .flat_map(|fields| fields.keys())
            .map(String::as_str)
            .collect();
        known.retain(|&name| name != "no_intervals");
        known.sort_unstable();
        known.dedup();
        Err(PyTypeError::new_err(format!(
            "unknown keyword {unknown:?}; the options here are {}",
            known.join(", ")
        )))
    }
}

/// The value of a repeatable flag, as a list of texts.
fn texts(name: &str, value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(spelled).collect(),
        Value::String(text) if COMMA_SEPARATED.contains(&name) => {
            text.split(',').map(str::trim).collect()
        }
        one => Value::Array(vec![spelled(one)]),
    }
}

/// A number or a boolean as it would be typed after a flag.
fn spelled(value: Value) -> Value {
    match value {
        Value::Number(_) | Value::Bool(_) => value.to_string().into(),
        other => other,
    }
}

fn deserialize<T: Options>(fields: Fields) -> PyResult<T> {
    if let Ok(options) = T::deserialize(&fields) {
        return Ok(options);
    }
    // Either a label such as `positive=1` is wanted as text, or there is a keyword to blame.
    let alone = |name: &str, value: &Value| {
        let mut fields = T::fields().clone();
        fields.insert(name.to_owned(), value.clone());
        T::deserialize(&fields).map(drop)
    };
    let mut mended = Fields::new();
    for (name, mut value) in fields {
        if let Err(error) = alone(&name, &value) {
            value = spelled(value);
            alone(&name, &value).map_err(|_| refusal(&name, &error))?;
        }
        mended.insert(name, value);
    }
    T::deserialize(&mended).map_err(|error| PyTypeError::new_err(error.to_string()))
}

fn refusal(name: &str, error: &serde_json::Error) -> PyErr {
    let problem = error.to_string();
    let message = format!("`{name}`: {problem}")
        .replace("unknown variant", "unknown value")
        .replace("expected usize", "expected a whole number, 0 or more")
        .replace("expected u64", "expected a whole number, 0 or more")
        .replace("expected f64", "expected a number");
    if problem.starts_with("invalid type") {
        PyTypeError::new_err(message)
    } else {
        PyValueError::new_err(message)
    }
}

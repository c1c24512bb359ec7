//! The object behind a `Report`.

use std::ffi::c_long;
use std::path::PathBuf;
use std::sync::Arc;

use measurand::input::Values;
use measurand::output::Outputs;
use measurand::render::Format;
use measurand::report::exhibits::Exhibits;
use measurand::text::{EmbeddedSegments, Text, TokenVectors, bertscore_of_embeddings};
use measurand::{Error, Gathered, Result, Run, Tally};
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyList, PyString};
use serde::{Deserialize, Serialize};

use crate::batch::{KeyColumns, Scale};
use crate::column::Column;
use crate::error::exception;
use crate::keywords::Keywords;
use crate::work::{LARGE, Work};

/// Columns by name.
pub type Table = Vec<(String, Gathered)>;

/// A report, with the tables and exhibits that its JSON leaves out.
#[pyclass(frozen, module = "measurand._native")]
#[derive(Clone)]
pub struct Report {
    inner: measurand::Report,
    /// The saved tally whose exhibits have yet to be made. It holds no weights.
    pub deferred: Option<Vec<u8>>,
    pub items: Option<Vec<Arc<Table>>>,
    pub curves: Option<Vec<Arc<Table>>>,
    /// The files that were scored, which it is not saved over.
    pub sources: Vec<PathBuf>,
}

/// What a pickle holds.
#[derive(Serialize, Deserialize)]
struct Pickled {
    json: String,
    exhibits: Exhibits,
    deferred: Option<Vec<u8>>,
    items: Option<Vec<Arc<Table>>>,
    curves: Option<Vec<Arc<Table>>>,
}

/// One text's matrix, the length of its rows, and its tokens' weights.
type Embedded = (Column, usize, Option<Column>);

impl Report {
    pub fn new(inner: measurand::Report) -> Self {
        Self {
            inner,
            deferred: None,
            items: None,
            curves: None,
            sources: Vec::new(),
        }
    }

    fn page(&self, run: Run) -> Result<String> {
        let Some(state) = &self.deferred else {
            return Ok(self.inner.to_html());
        };
        let run = Run {
            exhibits: true,
            progress: run.progress,
            ..Run::without_intervals()
        };
        let mut tally = Text::from_bytes(state)?;
        // Where the model is not to be had, as on another machine, the page lacks only heat maps.
        if tally.load_model(&run).is_err() {
            run.progress.check()?;
        }
        let mut report = self.inner.clone();
        report.exhibits = tally.report(&run)?.exhibits;
        Ok(report.to_html())
    }

    fn text(&self, format: &str, run: Run) -> Result<String> {
        if format == "html" {
            return self.page(run);
        }
        let known: Format = serde_json::from_value(format.into()).map_err(|_| {
            Error::input(format!("there is no format {format:?}; there are table, json, markdown, latex, csv and html"))
        })?;
        Ok(self.inner.render(known))
    }
}

#[pymethods]
impl Report {
    #[staticmethod]
    fn from_json(json: &str) -> PyResult<Self> {
        measurand::Report::from_json(json)
            .map(Self::new)
            .map_err(exception)
    }

    /// BERTScore of token vectors.
    #[staticmethod]
    fn of_embeddings(
        py: Python,
        references: Vec<Vec<Embedded>>,
        systems: Vec<(String, Vec<Embedded>)>,
        keys: KeyColumns,
        keywords: &Bound<PyDict>,
    ) -> PyResult<Self> {
        let mut keywords = Keywords::new(keywords)?;
        let settings = crate::tally::settings(&mut keywords)?;
        keywords.finish()?;
        if settings.curves {
            return Err(PyValueError::new_err("`curves` applies to classification"));
        }
        let segments = EmbeddedSegments {
            references: references.iter().map(|texts| vectors(texts)).collect(),
            systems: systems
                .iter()
                .map(|(name, texts)| (name.clone(), vectors(texts)))
                .collect(),
            keys: Scale::default().keys(keys),
        };
        settings.work.run(py, LARGE, settings.run(), |run| {
            let mut report = Self::new(bertscore_of_embeddings(&segments, &run)?);
            if let Some(rows) = run.items {
                report.items = Some(vec![Arc::new(rows.finish()?)]);
            }
            Ok(report)
        })
    }

    /// One metric as the JSON has it, which is quicker than the whole.
    fn metric<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let metric = self.inner.metric(name).ok();
        Ok(metric
            .map(|metric| pythonize::pythonize(py, metric))
            .transpose()?)
    }

    /// Each system's name, and the name and value of each of its metrics that is defined.
    fn values(&self) -> Vec<(&str, Vec<(&str, f64)>)> {
        let systems = self.inner.systems.iter().map(|system| {
            let values = system
                .metrics
                .iter()
                .filter_map(|(name, metric)| Some((&**name, metric.value?)));
            (&*system.name, values.collect())
        });
        systems.collect()
    }

    #[getter]
    fn passed(&self) -> bool {
        self.inner.passed()
    }

    fn render(&self, py: Python, format: &str) -> PyResult<String> {
        Work::default().run(py, LARGE, Run::default(), |run| self.text(format, run))
    }

    fn save(&self, py: Python, path: PathBuf, format: &str) -> PyResult<()> {
        Work::default().run(py, LARGE, Run::default(), |run| {
            Outputs::new(&self.sources)
                .create(&path)?
                .save(self.text(format, run)?.as_bytes())
        })
    }

    /// The parts of the table `items` or `curves`, if it was asked for.
    fn table<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Vec<Bound<'py, PyDict>>>> {
        let parts = match name {
            "items" => &self.items,
            "curves" => &self.curves,
            _ => return Err(PyKeyError::new_err(name.to_owned())),
        };
        parts
            .as_ref()
            .map(|parts| parts.iter().map(|part| columns(py, part)).collect())
            .transpose()
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let Self {
            inner,
            deferred,
            items,
            curves,
            ..
        } = self.clone();
        let pickled = Pickled {
            json: inner.render(Format::Json),
            exhibits: inner.exhibits,
            deferred,
            items,
            curves,
        };
        let mut bytes = Vec::new();
        ciborium::into_writer(&pickled, &mut bytes)
            .map_err(|error| exception(Error::input(error)))?;
        Ok(PyBytes::new(py, &bytes))
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        let Pickled {
            json,
            exhibits,
            deferred,
            items,
            curves,
        } = ciborium::from_reader(bytes)
            .map_err(|error| exception(Error::input(error).context("not a pickled report")))?;
        let mut report = Self {
            deferred,
            items,
            curves,
            ..Self::from_json(&json)?
        };
        report.inner.exhibits = exhibits;
        Ok(report)
    }
}

fn vectors(texts: &[Embedded]) -> Vec<TokenVectors<'_>> {
    fn floats(column: &Column) -> &[f32] {
        match column.0.values() {
            Values::F32(values) => values,
            _ => &[],
        }
    }
    let vectors = texts.iter().map(|(values, width, weights)| TokenVectors {
        values: floats(values),
        width: *width,
        weights: weights.as_ref().map(floats),
    });
    vectors.collect()
}

/// Numbers become a `memoryview`, which NumPy takes without a copy, and anything else a list.
fn columns<'py>(py: Python<'py>, table: &Table) -> PyResult<Bound<'py, PyDict>> {
    let view = |words: &mut dyn ExactSizeIterator<Item = [u8; 8]>, code: &str| {
        let bytes = PyByteArray::new_with(py, words.len() * 8, |bytes| {
            bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(words)
                .for_each(|(to, word)| *to = word);
            Ok(())
        })?;
        pyo3::types::PyMemoryView::from(&bytes)?.call_method1("cast", (code,))
    };
    let columns = PyDict::new(py);
    for (name, values) in table {
        let values = match values {
            Gathered::Counts(counts) => {
                // NumPy's usual integer is C's `long` wherever that has 64 bits.
                let code = if size_of::<c_long>() == 8 { "l" } else { "q" };
                view(&mut counts.iter().map(|count| count.to_ne_bytes()), code)?
            }
            Gathered::Numbers(numbers) => {
                view(&mut numbers.iter().map(|number| number.to_ne_bytes()), "d")?
            }
            Gathered::Texts { codes, texts } => {
                let texts: Vec<_> = texts.iter().map(|text| PyString::new(py, text)).collect();
                PyList::new(py, codes.iter().map(|&code| &texts[code]))?.into_any()
            }
            Gathered::Json(values) => pythonize::pythonize(py, values)?,
        };
        columns.set_item(name, values)?;
    }
    Ok(columns)
}

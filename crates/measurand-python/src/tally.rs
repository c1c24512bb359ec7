//! The object behind every accumulator.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use measurand::output::Outputs;
use measurand::report::Task;
use measurand::{Error, Result, Rows, Run, Shards};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::{PyBytes, PyDict};

use crate::batch::Batch;
use crate::error::exception;
use crate::keywords::Keywords;
use crate::model::Model;
use crate::report::{Report, Table};
use crate::task::{AnyTally, Files};
use crate::work::{LARGE, Settings};

/// A task's running statistics, which several threads may update.
#[pyclass(frozen, module = "measurand._native")]
pub struct Tally {
    settings: Settings,
    has_model: bool,
    state: Mutex<State>,
}

#[derive(Clone)]
struct State {
    tally: AnyTally,
    /// The cells and bytes added so far.
    size: usize,
    /// Each update's scores of single items, if they are kept and cover everything that was added.
    items: Option<Vec<Arc<Table>>>,
    /// The files that were scored, which nothing is saved over.
    sources: Vec<PathBuf>,
}

impl State {
    /// Makes a change that adds data of `size`.
    fn add(
        &mut self,
        size: usize,
        mut run: Run,
        change: impl FnOnce(&mut AnyTally, &Run) -> Result<()>,
    ) -> Result<()> {
        run.items = self.items.as_ref().map(|_| Rows::in_memory());
        change(&mut self.tally, &run)?;
        self.size = self.size.saturating_add(size.max(1));
        if let (Some(items), Some(rows)) = (&mut self.items, run.items) {
            items.push(Arc::new(rows.finish()?));
        }
        Ok(())
    }

    fn report(&self, curves: bool, mut run: Run) -> Result<Report> {
        run.items = self.items.as_ref().map(|_| Rows::in_memory());
        // BERTScore's heat maps run the model again, so they wait until the page is asked for.
        let is_deferred = matches!(self.tally, AnyTally::Text(_)) && self.tally.has_model();
        run.exhibits = !is_deferred;
        let mut report = Report::new(self.tally.report(&run)?);
        report.sources.clone_from(&self.sources);
        report.deferred = is_deferred.then(|| self.tally.to_bytes()).transpose()?;
        if let (Some(items), Some(rows)) = (&self.items, run.items.take()) {
            report.items = Some([items.clone(), vec![Arc::new(rows.finish()?)]].concat());
        }
        if curves {
            let AnyTally::Classification(tally) = &self.tally else {
                return Err(Error::input("--curves applies to classification"));
            };
            let rows = Rows::in_memory();
            tally.write_curves(&rows, &run)?;
            report.curves = Some(vec![Arc::new(rows.finish()?)]);
        }
        Ok(report)
    }
}

impl Tally {
    fn of(tally: AnyTally, size: usize, settings: Settings) -> Self {
        let items = settings.items.then(Vec::new);
        Self {
            has_model: tally.has_model(),
            state: Mutex::new(State {
                tally,
                size,
                items,
                sources: Vec::new(),
            }),
            settings,
        }
    }

    /// For a thread without the GIL.
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn state_attached(&self, py: Python) -> MutexGuard<'_, State> {
        self.state
            .lock_py_attached(py)
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn run<T: Send>(
        &self,
        py: Python,
        size: usize,
        job: impl FnOnce(Run) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.settings.work.run(py, size, self.settings.run(), job)
    }

    fn size(&self, py: Python) -> usize {
        self.state_attached(py).size
    }
}

fn task(name: &str) -> Task {
    match name {
        "classify" => Task::Classify,
        "text" => Task::Text,
        _ => Task::Perplexity,
    }
}

/// The shared keywords, checked before any work.
pub fn settings(keywords: &mut Keywords) -> PyResult<Settings> {
    let settings: Settings = keywords.take()?;
    settings.run().check().map_err(exception)?;
    Ok(settings)
}

#[pymethods]
impl Tally {
    #[new]
    fn new(name: &str, keywords: &Bound<PyDict>, models: Vec<Model>) -> PyResult<Self> {
        let mut keywords = Keywords::new(keywords)?;
        let settings = settings(&mut keywords)?;
        Ok(Self::of(
            AnyTally::new(task(name), keywords, &models)?,
            0,
            settings,
        ))
    }

    /// The tally of the files that the keywords name.
    #[staticmethod]
    fn from_files(
        py: Python,
        name: &str,
        keywords: &Bound<PyDict>,
        models: Vec<Model>,
    ) -> PyResult<Self> {
        let mut keywords = Keywords::new(keywords)?;
        let (settings, files) = (
            settings(&mut keywords)?,
            Files::take(task(name), &mut keywords)?,
        );
        let this = Self::of(AnyTally::new(task(name), keywords, &models)?, 0, settings);
        this.run(py, LARGE, |run| {
            let mut state = this.state();
            state.sources = files.paths();
            state.add(LARGE, run, |tally, run| tally.read(&files, run))
        })?;
        Ok(this)
    }

    /// The sum of state files.
    #[staticmethod]
    fn from_states(py: Python, paths: Vec<PathBuf>, keywords: &Bound<PyDict>) -> PyResult<Self> {
        let mut keywords = Keywords::new(keywords)?;
        let settings = settings(&mut keywords)?;
        keywords.finish()?;
        let tally = settings.work.run(py, LARGE, settings.run(), |run| {
            AnyTally::from_shards(Shards::open(&paths)?, &run)
        })?;
        Ok(Self::of(tally, LARGE, settings))
    }

    /// Reads what `to_bytes` and `settings` gave.
    #[staticmethod]
    fn from_bytes(
        py: Python,
        name: &str,
        bytes: &[u8],
        is_empty: bool,
        keywords: &Bound<PyDict>,
    ) -> PyResult<Self> {
        let mut settings = settings(&mut Keywords::new(keywords)?)?;
        // As in a state file, the scores of single items are not kept.
        settings.items &= is_empty;
        let size = if is_empty { 0 } else { LARGE };
        let tally = settings.work.run(py, bytes.len(), Run::default(), |_| {
            AnyTally::from_bytes(task(name), bytes)
        })?;
        Ok(Self::of(tally, size, settings))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(
            py,
            &self.run(py, self.size(py), |_| self.state().tally.to_bytes())?,
        ))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.run(py, LARGE, |_| {
            let state = self.state();
            Outputs::new(&state.sources)
                .create(&path)?
                .save(&state.tally.to_bytes()?)
        })
    }

    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize::pythonize(py, &self.settings)?)
    }

    /// A copy that shares any loaded model, and may have another number of threads.
    #[pyo3(signature = (threads = None))]
    fn copy(&self, py: Python, threads: Option<usize>) -> Self {
        let mut settings = self.settings.clone();
        settings.work.threads = threads.or(settings.work.threads);
        let state = Mutex::new(py.detach(|| self.state().clone()));
        Self {
            settings,
            has_model: self.has_model,
            state,
        }
    }

    #[getter]
    fn task(&self, py: Python) -> String {
        self.state_attached(py).tally.task().to_string()
    }

    #[getter]
    fn is_empty(&self, py: Python) -> bool {
        self.size(py) == 0
    }

    /// The options of classification that are set and that say what arrays mean.
    fn modes(&self, py: Python) -> HashSet<&'static str> {
        let AnyTally::Classification(tally) = &self.state_attached(py).tally else {
            return HashSet::new();
        };
        let options = tally.options();
        let modes = [
            ("multilabel", options.multilabel),
            ("spans", options.spans),
            ("logits", options.logits),
            ("ignore", !options.ignore.is_empty()),
        ];
        modes
            .into_iter()
            .filter_map(|(name, is_set)| is_set.then_some(name))
            .collect()
    }

    fn load(&self, py: Python, models: Vec<Model>) -> PyResult<()> {
        self.run(py, LARGE, |run| self.state().tally.load(&models, &run))
    }

    fn update(&self, py: Python, batch: &Batch, is_whole: bool) -> PyResult<()> {
        let runs_model = self.has_model || matches!(batch.content, crate::batch::Content::Texts(_));
        let size = if runs_model { LARGE } else { batch.size };
        self.run(py, size, |run| {
            self.state().add(size, run, |tally, run| {
                tally.update(&batch.content, is_whole, run)
            })
        })
    }

    fn choose_on(&self, py: Python, batch: &Batch) -> PyResult<()> {
        self.run(py, batch.size, |run| {
            self.state()
                .tally
                .choose_on(&batch.content, &Run { items: None, ..run })
        })
    }

    fn merge(&self, py: Python, other: &Self) -> PyResult<()> {
        let size = self.size(py).saturating_add(other.size(py));
        self.run(py, size, |_| {
            // The two locks are never held together, so two merges cannot wait for each other.
            let other = other.state().clone();
            let mut state = self.state();
            state.tally.merge(other.tally)?;
            state.size = state.size.saturating_add(other.size);
            state.sources.extend(other.sources);
            state.items.take_if(|_| other.size > 0);
            Ok(())
        })
    }

    /// The report so far. The keywords override those that the tally was made with.
    fn report(&self, py: Python, keywords: &Bound<PyDict>) -> PyResult<Report> {
        let mut changed = None;
        if !keywords.is_empty() {
            let mut keywords = Keywords::new(keywords)?;
            changed = Some(keywords.take_over(&self.settings)?);
            keywords.finish()?;
        }
        let settings = changed.as_ref().unwrap_or(&self.settings);
        if settings.items && !self.settings.items {
            return Err(exception(Error::input(
                "give --items when the accumulator is made, before its updates",
            )));
        }
        let size = settings.report_size(self.size(py));
        settings.work.run(py, size, settings.run(), |run| {
            self.state().report(settings.curves, run)
        })
    }
}

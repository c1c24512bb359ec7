//! Models that are loaded once and shared by many calls.

use std::path::PathBuf;

use measurand::input::InputOptions;
use measurand::output::Outputs;
use measurand::perplexity::{
    Estimated, LanguageModel, NgramFiles, NgramOptions, PerplexityOptions,
};
use measurand::text::{BertScoreModel, BertScoreOptions};
use measurand::{Error, NeuralOptions, Result, Run};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::{Deserialize, Serialize};

use crate::column::Column;
use crate::keywords::Keywords;
use crate::work::{LARGE, Work};

/// The keywords of `load_model`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Loading {
    lang: Option<String>,
    layer: Option<usize>,
    #[serde(flatten)]
    neural: NeuralOptions,
}

/// The keyword for a corpus that is a table.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Corpus {
    text: Option<String>,
}

/// A model for perplexity or for BERTScore. Clones share its weights.
#[pyclass(frozen, from_py_object, module = "measurand._native")]
#[derive(Clone)]
pub struct Model(Kind);

#[derive(Clone)]
enum Kind {
    Language(LanguageModel),
    Encoder(BertScoreModel),
}

impl Model {
    /// Writes the estimate to any `output`, though never over one of its `sources`.
    fn trained(
        output: Option<PathBuf>,
        sources: &[PathBuf],
        run: &Run,
        estimate: impl FnOnce() -> Result<Estimated>,
    ) -> Result<Self> {
        let file = output.map(|path| Outputs::new(sources).create(&path));
        let (file, estimated) = (file.transpose()?, estimate()?);
        if let Some(file) = file {
            estimated.save(file, run)?;
        }
        Ok(Self(Kind::Language(estimated.into_model(run)?)))
    }

    pub fn language_model(&self) -> Result<&LanguageModel> {
        match &self.0 {
            Kind::Language(model) => Ok(model),
            Kind::Encoder(_) => Err(Error::input(
                "this model is an encoder, for BERTScore; perplexity needs a causal or an n-gram model",
            )),
        }
    }

    pub fn encoder(&self) -> Result<&BertScoreModel> {
        match &self.0 {
            Kind::Encoder(model) => Ok(model),
            Kind::Language(model) => Err(Error::input(format!(
                "{} is a language model, for perplexity; BERTScore needs an encoder",
                model.name()
            ))),
        }
    }
}

impl Loading {
    fn load(self, name: Option<String>, run: &Run) -> Result<Kind> {
        let Self {
            lang,
            layer,
            neural,
        } = self;
        let options = PerplexityOptions {
            neural,
            ..Default::default()
        };
        if let (Some(name), None, None) = (&name, &lang, layer)
            && LanguageModel::is_one(name, &options, run)?
        {
            return LanguageModel::load(name, &options, run).map(Kind::Language);
        }
        let options = BertScoreOptions {
            model: name,
            layer,
            neural: options.neural,
            ..Default::default()
        };
        BertScoreModel::load(&options, lang.as_deref(), run).map(Kind::Encoder)
    }
}

#[pymethods]
impl Model {
    /// Loads whichever kind of model `name` is.
    #[staticmethod]
    fn load(py: Python, name: Option<String>, keywords: &Bound<PyDict>) -> PyResult<Self> {
        let mut keywords = Keywords::new(keywords)?;
        let (loading, work) = (keywords.take::<Loading>()?, keywords.take::<Work>()?);
        keywords.finish()?;
        work.run(py, LARGE, Run::default(), |run| loading.load(name, &run))
            .map(Self)
    }

    /// Estimates an n-gram model from sentences.
    #[staticmethod]
    fn train(
        py: Python,
        corpus: Column,
        output: Option<PathBuf>,
        keywords: &Bound<PyDict>,
    ) -> PyResult<Self> {
        let mut keywords = Keywords::new(keywords)?;
        let (options, work) = (keywords.take::<NgramOptions>()?, keywords.take::<Work>()?);
        keywords.finish()?;
        work.run(py, LARGE, Run::default(), |run| {
            let text = |row| {
                corpus
                    .0
                    .text(row)?
                    .ok_or_else(|| corpus.0.error(row, "the text is missing"))
            };
            let texts = (0..corpus.0.len())
                .map(text)
                .collect::<Result<Vec<_>, _>>()?;
            Self::trained(output, &[], &run, || {
                Estimated::from_texts(&texts, &options, &run)
            })
        })
    }

    /// Estimates an n-gram model from files.
    #[staticmethod]
    fn train_on_files(
        py: Python,
        files: Vec<PathBuf>,
        output: Option<PathBuf>,
        keywords: &Bound<PyDict>,
    ) -> PyResult<Self> {
        let mut keywords = Keywords::new(keywords)?;
        let corpus = NgramFiles {
            files,
            text: keywords.take::<Corpus>()?.text,
            options: keywords.take()?,
            input: keywords.take::<InputOptions>()?,
        };
        let work = keywords.take::<Work>()?;
        keywords.finish()?;
        work.run(py, LARGE, Run::default(), |run| {
            Self::trained(output, &corpus.files, &run, || corpus.estimate(&run))
        })
    }

    /// The same model, which reports call `name`.
    fn named(&self, name: String) -> Self {
        match &self.0 {
            Kind::Language(model) => Self(Kind::Language(model.clone().named(name))),
            Kind::Encoder(_) => self.clone(),
        }
    }

    #[getter]
    fn signature(&self) -> &str {
        match &self.0 {
            Kind::Language(model) => model.signature(),
            Kind::Encoder(model) => model.signature(),
        }
    }
}

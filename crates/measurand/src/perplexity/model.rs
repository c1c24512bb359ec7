//! Language models that are loaded once and shared.

use std::path::Path;
use std::sync::Arc;

#[cfg(feature = "neural")]
use measurand_models::language_model::CausalModel;
use measurand_models::ngram::{self, Corpus, Estimate, NgramModel};

use super::options::{NgramOptions, PerplexityOptions};
use crate::report::Note;
use crate::{Error, ErrorKind, Result, Run};

/// Names that end so are files, whether or not they exist, and are never looked for on the hub.
const ARPA_ENDINGS: [&str; 3] = [".arpa", ".lm", ".gz"];

/// A transformer or an n-gram model. Clones share its weights.
#[derive(Clone, Debug)]
pub struct LanguageModel {
    pub(super) name: String,
    /// The signature's fields that identify it.
    pub(super) signature: String,
    pub(super) note: Option<Note>,
    pub(super) kind: Kind,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Ngram(Arc<NgramModel>),
    #[cfg(feature = "neural")]
    Transformer(Arc<CausalModel>),
}

impl LanguageModel {
    /// Loads an ARPA file, a transformer's folder, or a transformer by its name on Hugging Face.
    ///
    /// Of `options`, only the revision, the arithmetic and the device count here.
    pub fn load(name: &str, options: &PerplexityOptions, run: &Run) -> Result<Self> {
        run.install(|| match names_a_file(name) {
            #[cfg(feature = "files")]
            true => super::ngram_files::load_arpa(name, None, run),
            #[cfg(feature = "neural")]
            false => super::transformers::load(name, &options.neural, run),
            #[cfg(not(feature = "files"))]
            true => Err(needs_feature(name, "files")),
            #[cfg(not(feature = "neural"))]
            false => {
                let _ = options;
                Err(needs_feature(name, "neural"))
            }
        })
    }

    /// Whether `name` is a language model and not an encoder. It fetches no weights.
    #[cfg(feature = "neural")]
    pub fn is_one(name: &str, options: &PerplexityOptions, run: &Run) -> Result<bool> {
        if names_a_file(name) {
            return Ok(true);
        }
        let source = options.neural.find(name, &run.progress)?;
        Ok(measurand_models::transformer::Config::read(&source)?
            .require_decoder()
            .is_ok())
    }

    /// Estimates an n-gram model from texts, each of whose lines is a sentence.
    pub fn train<S: AsRef<str> + Sync>(
        texts: &[S],
        options: &NgramOptions,
        run: &Run,
    ) -> Result<Self> {
        Estimated::from_texts(texts, options, run)?.into_model(run)
    }

    /// Estimates an n-gram model from a file, each of whose lines is a sentence.
    pub fn train_on_file(path: &Path, options: &NgramOptions, run: &Run) -> Result<Self> {
        #[cfg(feature = "files")]
        return run.install(|| super::ngram_files::train(path, &Default::default(), options, run));
        #[cfg(not(feature = "files"))]
        {
            let _ = (options, run);
            Err(needs_feature(&path.to_string_lossy(), "files"))
        }
    }

    /// The same model, which reports call `name`.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// What reports call the model.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The signature's fields that identify it.
    pub fn signature(&self) -> &str {
        &self.signature
    }

    pub(super) fn is_transformer(&self) -> bool {
        !matches!(self.kind, Kind::Ngram(_))
    }

    pub(super) fn ngram(name: String, model: NgramModel) -> Self {
        let (order, fingerprint) = (model.order(), model.fingerprint());
        Self {
            name,
            signature: format!("model:ngram|weights:{fingerprint:016x}|order:{order}"),
            note: None,
            kind: Kind::Ngram(Arc::new(model)),
        }
    }
}

/// Whether `--model` is an ARPA file, as anything but a folder or a name on the hub is taken to be.
pub(super) fn names_a_file(name: &str) -> bool {
    match Path::new(name).metadata() {
        Ok(found) => !found.is_dir(),
        Err(_) => {
            name == "-"
                || ARPA_ENDINGS
                    .iter()
                    .any(|ending| name.to_ascii_lowercase().ends_with(ending))
        }
    }
}

/// An n-gram model as an ARPA file lists it, which can be saved or made ready to score texts.
#[derive(Debug)]
pub struct Estimated {
    pub(super) estimate: Estimate,
    pub(super) name: String,
    pub(super) smoothing: ngram::Smoothing,
}

impl Estimated {
    /// Estimates a model from texts, each of whose lines is a sentence.
    pub fn from_texts<S: AsRef<str> + Sync>(
        texts: &[S],
        options: &NgramOptions,
        run: &Run,
    ) -> Result<Self> {
        let (order, smoothing) = options.resolve()?;
        run.install(|| {
            let mut corpus = Corpus::default();
            for (index, text) in texts.iter().enumerate() {
                run.progress.check()?;
                let mut lines = text.as_ref().lines();
                let added = lines.try_for_each(|line| corpus.add_sentence(line));
                added.map_err(|error| Error::from(error).context(format!("train[{index}]")))?;
            }
            Ok(Self {
                estimate: ngram::estimate(corpus, order, smoothing, &run.progress)?,
                name: format!("{order}-gram"),
                smoothing,
            })
        })
    }

    /// What its user should know.
    pub fn note(&self) -> Option<Note> {
        let orders = self.estimate.fallback_orders.iter();
        let orders = Vec::from_iter(orders.map(|order| format!("{order}-grams")));
        let message = format!(
            "The training text is too small or too regular to estimate Kneser-Ney discounts for {}, \
             so those use 0.5, 1 and 1.5, as KenLM's --discount_fallback does.",
            orders.join(", ")
        );
        (!orders.is_empty()).then(|| Note::new("discount-fallback", message))
    }

    /// Indexes it for scoring, after which it can no longer be saved.
    pub fn into_model(self, run: &Run) -> Result<LanguageModel> {
        let note = self.note();
        let index = run.install(|| Ok(self.estimate.tables.into()))?;
        let mut model = LanguageModel::ngram(self.name, index);
        model.note = note;
        model.signature += &match self.smoothing {
            ngram::Smoothing::KneserNey => "|smooth:kneser-ney".to_owned(),
            ngram::Smoothing::AddK(k) => format!("|smooth:add-k[{k}]"),
            ngram::Smoothing::None => "|smooth:none".to_owned(),
        };
        Ok(model)
    }
}

#[cfg(not(all(feature = "files", feature = "neural")))]
pub(super) fn needs_feature(name: &str, feature: &str) -> Error {
    Error::input(format!(
        "{name}: reading it needs the Cargo feature `{feature}`"
    ))
}

impl From<ngram::Error> for Error {
    fn from(error: ngram::Error) -> Self {
        match error {
            ngram::Error::Cancelled(cancelled) => cancelled.into(),
            ngram::Error::Io(error) => Self::new(ErrorKind::Io, error),
            _ => Self::input(error),
        }
    }
}

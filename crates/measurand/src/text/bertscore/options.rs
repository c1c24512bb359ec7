//! BERTScore's flags, and the model and baseline that they choose.

use std::path::PathBuf;

use measurand_models::bertscore::{Long, published};
use serde::{Deserialize, Serialize};

use super::model::BertScoreModel;
#[cfg(feature = "clap")]
use crate::choice::choice;
use crate::{Error, NeuralOptions, Result};

/// BERTScore's settings. The defaults are bert_score's, but that long text is not cut.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "BERTScore")
)]
#[serde(default)]
pub struct BertScoreOptions {
    /// The encoder: a name on Hugging Face, or a folder (default bert_score's for --lang)
    #[cfg_attr(feature = "clap", arg(long))]
    pub model: Option<String>,
    /// Match the output of the first N blocks (default the layer that bert_score has tuned)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub layer: Option<usize>,
    /// Weight tokens by their inverse document frequency in the references
    #[cfg_attr(feature = "clap", arg(long))]
    pub idf: bool,
    /// Put unrelated sentences near 0, by bert_score's baseline for the model and --lang
    #[cfg_attr(feature = "clap", arg(long))]
    pub rescale: bool,
    /// Rescale by this table of baselines, with the columns LAYER,P,R,F
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub rescale_baseline: Option<PathBuf>,
    /// Read text beyond the model's limit in windows (the default), or cut it as bert_score does
    #[cfg_attr(feature = "clap", arg(long, value_name = "HOW", value_parser = choice::<Long>()))]
    pub long: Option<Long>,
    /// Put no space before each text for RoBERTa, as bert_score on transformers 5 does
    #[cfg_attr(feature = "clap", arg(long))]
    pub no_prefix_space: bool,
    /// Which version of the model runs, where and how.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub neural: NeuralOptions,
    /// Saves loading the model that the fields above name; see [`Self::with_model`].
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip)]
    pub loaded: Option<BertScoreModel>,
}

impl BertScoreOptions {
    /// These settings, with a model that is already loaded.
    ///
    /// They also name the model, so that a tally that is saved and read back can load it again.
    pub fn with_model(self, model: &BertScoreModel) -> Result<Self> {
        let flag = (self.model.as_ref().map(|_| "--model"))
            .or(self.layer.map(|_| "--layer"))
            .or(self.neural.first_flag());
        if let Some(flag) = flag {
            let message = format!("{flag} cannot change a loaded model; give it when loading");
            return Err(Error::input(message));
        }
        Ok(Self {
            model: Some(model.name.clone()),
            layer: Some(model.inner.layer()),
            neural: model.neural.clone(),
            loaded: Some(model.clone()),
            ..self
        })
    }

    /// The paths that may be read, and so must not be written.
    pub fn paths(&self) -> Vec<PathBuf> {
        let folder = self
            .model
            .iter()
            .map(PathBuf::from)
            .filter(|path| path.is_dir());
        folder.chain(self.rescale_baseline.clone()).collect()
    }

    /// Whether a segment's score depends on the other segments.
    pub(in crate::text) fn needs_whole_corpus(&self) -> bool {
        self.idf
    }

    pub(super) fn model_name(&self, language: Option<&str>) -> Result<&str> {
        let name = self.model.as_deref();
        name.or_else(|| language.map(published::default_model)).ok_or_else(|| {
            Error::input(
                "BERTScore needs a model: give --lang (such as en) for that language's usual one, \
                 or --model with a Hugging Face name or a folder",
            )
        })
    }

    /// The loaded model, unless the fields that name it have been changed since.
    pub(super) fn loaded(&self) -> Option<&BertScoreModel> {
        self.loaded.as_ref().filter(|model| {
            self.model.as_ref() == Some(&model.name)
                && self.layer == Some(model.inner.layer())
                && self.neural == model.neural
        })
    }
}

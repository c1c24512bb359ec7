//! The flags that every neural model takes, for BERTScore and perplexity alike.

use measurand_models::backend::Compute;
pub use measurand_models::backend::{Arithmetic, Device};
use measurand_models::hub::Source;
use serde::{Deserialize, Serialize};

use crate::Result;
#[cfg(feature = "clap")]
use crate::choice::choice;
use crate::progress::Progress;

/// Which version of a neural model runs, where, and in what arithmetic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct NeuralOptions {
    /// Multiply in 32-bit floats (exact, the default) or in 16 bits (fast)
    #[cfg_attr(feature = "clap", arg(long, value_parser = choice::<Arithmetic>()))]
    pub arithmetic: Option<Arithmetic>,
    /// The processor that runs the model: auto (the default), cpu, cuda or cuda:N
    #[cfg_attr(feature = "clap", arg(long))]
    pub device: Option<Device>,
    /// The branch, tag or commit of a model from Hugging Face (default main)
    #[cfg_attr(feature = "clap", arg(long))]
    pub revision: Option<String>,
}

impl NeuralOptions {
    /// The files of `model`, which is a folder or a name on Hugging Face.
    pub(crate) fn find(&self, model: &str, progress: &Progress) -> Result<Source> {
        Ok(Source::find(model, self.revision.as_deref(), progress)?)
    }

    pub(crate) fn compute(&self) -> Compute {
        Compute {
            arithmetic: self.arithmetic.unwrap_or_default(),
            device: self.device.unwrap_or_default(),
        }
    }

    /// The first of these flags that is set, to name where no neural model runs.
    pub(crate) fn first_flag(&self) -> Option<&'static str> {
        let arithmetic = self.arithmetic.map(|_| "--arithmetic");
        let revision = self.revision.as_ref().map(|_| "--revision");
        arithmetic.or(self.device.map(|_| "--device")).or(revision)
    }
}

/// The signature fields of a model that has been loaded from `source` and runs as `compute` says.
pub(crate) fn signature(source: &Source, compute: Compute) -> Result<String> {
    let model = source.signature()?;
    let (arithmetic, device) = (compute.arithmetic, compute.device.kind());
    Ok(format!("{model}|arithmetic:{arithmetic}|device:{device}"))
}

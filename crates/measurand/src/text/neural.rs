//! The metric that needs a model. The model is loaded on first use and is no part of a saved state.

use measurand_metrics::text::Batch;
use serde::{Deserialize, Serialize};

use super::options::TextOptions;
use crate::report::exhibits::Segment;
use crate::{Error, Result, Run};

/// BERTScore's settings, of which a build without the feature `neural` has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct BertScoreOptions {}

impl BertScoreOptions {
    pub(super) fn needs_whole_corpus(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Neural {
    /// The signature's fields for the model, once it has been loaded.
    pub settings: Option<String>,
}

impl Neural {
    /// Loads the model, unless it is loaded, and sets `settings`.
    pub(super) fn load(&mut self, _options: &TextOptions, _run: &Run) -> Result<()> {
        Err(Error::input("BERTScore is not part of this build"))
    }

    /// Precision, recall and F for each segment and, within it, each system. It follows `load`.
    pub(super) fn measure(&self, _batch: &Batch, _run: &Run) -> Result<Vec<[f64; 3]>> {
        Ok(Vec::new())
    }

    /// Adds the similarities of its tokens to an example, if the model is loaded.
    pub(super) fn illustrate(&self, _example: &mut Segment, _run: &Run) -> Result<()> {
        Ok(())
    }
}

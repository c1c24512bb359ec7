//! BERTScore in a build without the feature `neural`: it has no settings, and asking for it is an error.

use measurand_metrics::text::Batch;
use serde::{Deserialize, Serialize};

use super::neural::Measure;
use super::options::TextOptions;
use crate::report::exhibits::{Segment, Similarity};
use crate::{Error, Result, Run};

/// BERTScore's settings, which need the Cargo feature `neural`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct BertScoreOptions {}

impl BertScoreOptions {
    pub(super) fn needs_whole_corpus(&self) -> bool {
        false
    }
}

/// A type with no values, since loading always fails.
#[derive(Debug)]
pub(super) struct Scorer {
    pub signature: String,
    never: std::convert::Infallible,
}

impl Scorer {
    pub(super) fn load(_: &TextOptions, _: &Run) -> Result<Self> {
        Err(Error::input("BERTScore needs the Cargo feature `neural`"))
    }

    pub(super) fn measure(&self, _: &Batch, _: &Run) -> Result<Vec<Measure>> {
        match self.never {}
    }

    pub(super) fn similarities(
        &self,
        _: &Segment,
        _: &TextOptions,
        _: &Run,
    ) -> Result<Vec<Similarity>> {
        match self.never {}
    }

    pub(super) fn worked_example(&self, _: usize, _: &Run) -> Result<Vec<String>> {
        match self.never {}
    }
}

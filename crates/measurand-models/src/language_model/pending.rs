//! Refuses to load a decoder, until the `transformer` module has one.

#![allow(missing_docs, clippy::all)]

use measurand_metrics::progress::Progress;

use crate::backend::Compute;
use crate::{Error, ModelFiles, Result};

pub struct Window<'a> {
    pub tokens: &'a [u32],
    pub targets: &'a [u32],
}
pub struct Scores {
    pub log_probs: Vec<f64>,
    pub kl_divergences: Vec<f64>,
    pub top1_agreements: Vec<bool>,
}
#[derive(Debug)]
pub struct Decoder;
impl Decoder {
    pub fn config(&self) -> &Self {
        self
    }
    pub fn max_tokens(&self) -> usize {
        0
    }
    pub fn compute(&self) -> Compute {
        Compute::default()
    }
    pub fn load(files: &dyn ModelFiles, _: Compute, _: &Progress) -> Result<Self> {
        Err(Error::model(
            files.name(),
            "decoders are not implemented yet",
        ))
    }
    pub fn compare(_: &[&Self], _: &[Window], _: &Progress) -> Result<Vec<Scores>> {
        Ok(Vec::new())
    }
}

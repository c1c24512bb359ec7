//! N-gram and transformer models that yield log-probabilities and embeddings for Measurand.
//!
//! N-gram models are always there. The feature `neural` adds transformers read from a folder, and
//! `hub` adds downloads from Hugging Face.

mod error;

#[cfg(feature = "neural")]
pub mod backend;
#[cfg(feature = "neural")]
pub mod bertscore;
#[cfg(feature = "neural")]
mod files;
#[cfg(feature = "neural")]
pub mod hub;
pub mod language_model;
pub mod ngram;
#[cfg(feature = "neural")]
pub mod tokenizer;
#[cfg(feature = "neural")]
pub mod transformer;
#[cfg(feature = "neural")]
mod weights;

pub use error::{Error, Result};
#[cfg(feature = "neural")]
pub use files::{Folder, ModelFiles};

//! Formulas, text tokenizers, intervals and tests for Measurand.
//!
//! This crate knows nothing of files, networks or models. Most users want the `measurand` crate.

pub mod classification;

pub mod definition;

pub mod perplexity;
pub mod progress;

pub mod statistics;

pub mod text;

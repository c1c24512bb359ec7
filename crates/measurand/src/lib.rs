//! Score a model's output: classification metrics, BLEU and its relatives, perplexity and BERTScore.

#[cfg(feature = "clap")]
mod choice;
pub mod classification;
mod error;
mod gathered;
mod inference;
mod keys;
mod ledger;
#[cfg(feature = "neural")]
mod neural;
pub mod output;
pub mod perplexity;
pub mod render;
pub mod report;
mod require;
mod rows;
mod run;
mod state;
pub mod text;
mod threads;

pub use classification::classify;
pub use error::{Error, ErrorKind, Result};
pub use gathered::Gathered;
#[cfg(feature = "files")]
pub use keys::KeyColumns;
pub use keys::Keys;
pub use measurand_input as input;
pub use measurand_metrics::{definition, progress};
#[cfg(feature = "neural")]
pub use neural::{Arithmetic, Device, NeuralOptions};
pub use perplexity::perplexity;
pub use report::Report;
pub use rows::{Cell, Rows};
pub use run::{Run, Statistics, Test};
pub use state::{Tally, merge_files, saved_task};
pub use text::{bleu, text};

/// The version of this library, which signatures and reports name.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

//! Word n-gram models: estimating them, reading and writing ARPA files, and scoring sentences.
//!
//! ```
//! use measurand_metrics::progress::Progress;
//! use measurand_models::ngram::{Corpus, NgramModel, Smoothing, estimate};
//!
//! let mut corpus = Corpus::default();
//! corpus.add_sentence("we like tea")?;
//! corpus.add_sentence("we like jam")?;
//! let estimate = estimate(corpus, 2, Smoothing::None, &Progress::default())?;
//! let model = NgramModel::from(estimate.tables);
//!
//! let mut probability = 1.0;
//! model.score("we like tea", |word| probability *= word.log_probability.exp())?;
//! assert!((probability - 0.5).abs() < 1e-6);
//! # Ok::<(), measurand_models::ngram::Error>(())
//! ```

mod arpa;
mod corpus;
mod counts;
mod estimate;
mod index;
mod kneser_ney;
mod model;
mod sentence;
mod tables;
mod vocabulary;

use measurand_metrics::progress::Cancelled;

pub use arpa::{read_arpa, write_arpa};
pub use corpus::Corpus;
pub use estimate::{Estimate, Smoothing, estimate};
pub use model::{NgramModel, ScoredWord};
pub use sentence::{is_blank, without_markers};
pub use tables::Tables;

/// The longest n-gram that is estimated or read.
pub const MAX_ORDER: usize = 64;

/// Why an n-gram model could not be made, read or applied.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A sentence or a setting cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// An ARPA file breaks the format.
    #[error("line {line}: {cause}")]
    Format {
        /// The line, counted from 1.
        line: u64,
        /// What is wrong with it.
        cause: String,
    },
    /// Writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The work was stopped.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

#[cfg(test)]
mod tests;

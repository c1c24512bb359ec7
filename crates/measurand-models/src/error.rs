//! What can go wrong in fetching, loading or running a model.

use std::io;
use std::path::PathBuf;

use measurand_metrics::progress::Cancelled;

/// The result of this crate's fallible calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, sorted by what the caller can do about it. Each message stands on its own.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A model is damaged, of the wrong kind, or uses something that is not implemented.
    #[error("{model}: {problem}")]
    Model {
        /// The model's name, or the path of its faulty file.
        model: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The text or the options do not suit the model.
    #[error("{0}")]
    Input(String),
    /// There is no such model.
    #[error("{0}")]
    NotFound(String),
    /// A model could not be fetched.
    #[error("{0}")]
    Download(String),
    /// The work does not fit in memory.
    #[error("{0}")]
    Memory(String),
    /// A GPU, or its driver, failed.
    #[error("the GPU failed: {0}; --device cpu does without it")]
    Device(String),
    /// The work was stopped through its progress handle.
    #[error("{}", Cancelled)]
    Cancelled,
}

impl Error {
    /// A failure to read or write `path`.
    pub fn io(path: impl Into<PathBuf>, cause: io::Error) -> Self {
        Self::Io {
            path: path.into(),
            cause,
        }
    }

    /// A fault in `model`, which is a name or a path.
    pub fn model(model: impl ToString, problem: impl ToString) -> Self {
        Self::Model {
            model: model.to_string(),
            problem: problem.to_string(),
        }
    }
}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

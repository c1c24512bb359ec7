//! The one error type of this crate.

use std::path::Path;
use std::{fmt, io};

use crate::progress::Cancelled;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The data or a setting is wrong.
    Input,
    /// A file or a model does not exist.
    NotFound,
    /// Reading, writing or downloading failed.
    Io,
    /// The work was cancelled through its [`Progress`](crate::progress::Progress).
    Cancelled,
}

/// A failure, with a message that names its cause and, where one exists, the flag that settles it.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
        }
    }

    /// An error in the data or a setting.
    pub fn input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// A failure to read or write the file at `path`.
    pub fn io(path: &Path, error: &io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            _ => ErrorKind::Io,
        };
        Self::new(kind, error).context(path.display())
    }

    /// The same error, with the place where it happened in front.
    pub fn context(self, place: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{place}: {}", self.message))
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Cancelled> for Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::new(ErrorKind::Cancelled, cancelled)
    }
}

impl From<measurand_models::Error> for Error {
    fn from(error: measurand_models::Error) -> Self {
        use measurand_models::Error as Model;
        let kind = match &error {
            Model::Io { path, cause } => return Self::io(path, cause),
            Model::NotFound(_) => ErrorKind::NotFound,
            Model::Download(_) => ErrorKind::Io,
            Model::Cancelled => ErrorKind::Cancelled,
            _ => ErrorKind::Input,
        };
        Self::new(kind, error)
    }
}

impl From<measurand_input::Error> for Error {
    fn from(error: measurand_input::Error) -> Self {
        match error {
            measurand_input::Error::Io { path, source } => Self::io(&path, &source),
            measurand_input::Error::Cancelled(cancelled) => cancelled.into(),
            error => Self::input(error),
        }
    }
}

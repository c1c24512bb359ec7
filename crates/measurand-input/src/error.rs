//! What can go wrong in reading input.

use std::io;
use std::path::PathBuf;

use measurand_metrics::progress::Cancelled;

/// The result of reading input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to read input. Its message is complete and meant for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system could not open or read a file.
    #[error("cannot read {}: {source}", path.display())]
    Io {
        /// The file as the user named it.
        path: PathBuf,
        /// The cause, whose kind tells a missing file from a forbidden one.
        source: io::Error,
    },
    /// The input holds something that cannot be scored.
    #[error("{place}: {problem}")]
    Content {
        /// A file, with a line and column where they are known, or an argument and index.
        place: String,
        /// What was found, and the flag that settles it.
        problem: String,
    },
    /// The inputs or options do not fit together.
    #[error("{0}")]
    Usage(String),
    /// The work was stopped.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl Error {
    /// An error about what was found at `place`.
    pub fn content(place: impl ToString, problem: impl ToString) -> Self {
        Self::Content {
            place: place.to_string(),
            problem: problem.to_string(),
        }
    }

    /// An error about a line, counted from 1, of a file.
    pub fn at_line(file: &str, line: u64, problem: impl ToString) -> Self {
        Self::content(format!("{file}, line {line}"), problem)
    }
}

/// The user's text in quotes for a message: cut to 60 characters, with control characters escaped.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first `most` names as [excerpts](excerpt), and how many more there are.
pub fn listing(names: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = (names.by_ref().take(most))
        .map(|name| excerpt(name.as_ref()))
        .collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

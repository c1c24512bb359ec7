//! The ways in which finding or fetching a model fails.

use std::path::PathBuf;

use crate::Error;

/// A model could not be found or fetched. No message holds the access token or a URL's credentials.
#[derive(Debug, thiserror::Error)]
#[cfg_attr(not(feature = "hub"), allow(dead_code))]
pub(super) enum HubError {
    #[error("there is no model folder {0:?}")]
    NoFolder(String),
    #[error(
        "{0:?} is a file; --model takes the folder that holds config.json, the weights and the \
         tokenizer, or a Hugging Face name"
    )]
    NotAFolder(String),
    #[error("{0:?} is neither a folder nor a Hugging Face name such as FacebookAI/roberta-large")]
    BadName(String),
    #[error("--revision {0:?} is not the name of a branch, tag or commit")]
    BadRevision(String),
    #[error("--revision applies to a Hugging Face name, but {0:?} is a folder")]
    RevisionOfFolder(String),
    #[error("the model {model} refers to {file:?}, which is outside its folder")]
    OutsideFolder { model: String, file: String },
    #[error(
        "there is no folder {0:?}, and Hugging Face has no public transformers model of that name; \
         check the spelling or, for a private model, set HF_TOKEN"
    )]
    Unknown(String),
    #[error("the model {model} has no revision {revision:?}; check --revision")]
    UnknownRevision { model: String, revision: String },
    #[error(
        "the model {0} is gated: accept its terms on its Hugging Face page, and set HF_TOKEN to a \
         token of that account"
    )]
    Gated(String),
    #[error(
        "there is no folder {model:?}, and {host} refused access to that model (HTTP {status}); \
         check the spelling, and that HF_TOKEN holds a valid token that may read it"
    )]
    Refused {
        host: String,
        model: String,
        status: u16,
    },
    #[error("{model} is not a folder, and its {file} is not in {}: {why}", cache.display())]
    NotCached {
        model: String,
        file: String,
        cache: PathBuf,
        why: String,
    },
    #[error("{host} answered HTTP {status} for {file} of {model}; try again later")]
    Status {
        host: String,
        model: String,
        file: String,
        status: u16,
    },
    #[error("the download of {file} of {model} failed: {why}; run again to continue")]
    Download {
        model: String,
        file: String,
        why: String,
    },
    #[error("{name} {problem}")]
    Setting {
        name: &'static str,
        problem: &'static str,
    },
}

impl From<HubError> for Error {
    fn from(error: HubError) -> Self {
        use HubError::*;
        match error {
            NoFolder(_) | Unknown(_) => Error::NotFound(error.to_string()),
            NotAFolder(_) | BadName(_) | BadRevision(_) | RevisionOfFolder(_) => {
                Error::Input(error.to_string())
            }
            _ => Error::Download(error.to_string()),
        }
    }
}

/// Attaches the path to a failure of the file system.
#[cfg(feature = "hub")]
pub(super) fn at(path: &std::path::Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::io(path, cause)
}

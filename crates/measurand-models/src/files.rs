//! Where a model's files come from.

use std::path::PathBuf;

use crate::{Error, Result};

/// The files of one model. Loaders ask only for those that they need, so a source may fetch on demand.
pub trait ModelFiles: Sync {
    /// The model's name, for messages.
    fn name(&self) -> &str;

    /// The local path of `file`, or `None` if the model has no such file.
    ///
    /// `file` is a plain name such as `config.json`, with no folder in it.
    fn path(&self, file: &str) -> Result<Option<PathBuf>>;
}

/// A model saved in a local folder.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    name: String,
}

impl Folder {
    /// The model in the folder at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = path.display().to_string();
        Self { path, name }
    }
}

impl ModelFiles for Folder {
    fn name(&self) -> &str {
        &self.name
    }

    fn path(&self, file: &str) -> Result<Option<PathBuf>> {
        let path = self.path.join(file);
        match path.try_exists() {
            Ok(exists) => Ok(exists.then_some(path)),
            Err(cause) => Err(Error::io(path, cause)),
        }
    }
}

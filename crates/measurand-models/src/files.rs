//! Where a model's files come from.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use measurand_metrics::progress::Progress;
use xxhash_rust::xxh3::Xxh3;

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
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    name: String,
    /// The files that loading has asked for and found: those on which a score depends.
    used: Mutex<BTreeSet<PathBuf>>,
}

impl Folder {
    /// The model in the folder at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self {
            name: path.display().to_string(),
            path,
            used: Mutex::default(),
        }
    }

    /// A hash of the content of the files used so far.
    pub(crate) fn hash(&self, progress: &Progress) -> Result<u64> {
        let mut hasher = Xxh3::new();
        for path in self.used().iter() {
            read_blocks(path, progress, |block| hasher.update(block))?;
        }
        Ok(hasher.digest())
    }

    fn used(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ModelFiles for Folder {
    fn name(&self) -> &str {
        &self.name
    }

    fn path(&self, file: &str) -> Result<Option<PathBuf>> {
        let path = self.path.join(file);
        // A link that leads nowhere is there: taken as absent, it would drop a file's settings.
        match path.symlink_metadata() {
            Ok(_) => {
                self.used().insert(path.clone());
                Ok(Some(path))
            }
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::io(path, cause)),
        }
    }
}

/// Reads a file of any size through a buffer that stays in the processor's cache.
pub(crate) fn read_blocks(
    path: &Path,
    progress: &Progress,
    mut sink: impl FnMut(&[u8]),
) -> Result<()> {
    let failure = |cause| Error::io(path, cause);
    let mut file = File::open(path).map_err(failure)?;
    let mut block = vec![0; 1 << 18];
    loop {
        progress.check()?;
        match file.read(&mut block).map_err(failure)? {
            0 => return Ok(()),
            length => sink(&block[..length]),
        }
    }
}

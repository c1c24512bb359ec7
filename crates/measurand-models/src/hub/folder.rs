//! A model in a folder of the user's.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use measurand_metrics::progress::Progress;
use xxhash_rust::xxh3::Xxh3;

use super::error::at;
use crate::Result;

pub(super) struct Folder {
    path: PathBuf,
    /// The files that loading has asked for and found: those on which a score depends.
    used: Mutex<BTreeSet<PathBuf>>,
}

impl Folder {
    pub(super) fn new(path: PathBuf) -> Self {
        let used = Mutex::default();
        Self { path, used }
    }

    pub(super) fn file(&self, file: &str) -> Option<PathBuf> {
        let path = Some(self.path.join(file)).filter(|path| path.is_file())?;
        self.used().insert(path.clone());
        Some(path)
    }

    /// A hash of the content of the files used so far.
    pub(super) fn hash(&self, progress: &Progress) -> Result<u64> {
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

/// Reads a file of any size through a buffer that stays in the processor's cache.
pub(super) fn read_blocks(
    path: &Path,
    progress: &Progress,
    mut sink: impl FnMut(&[u8]),
) -> Result<()> {
    let mut file = File::open(path).map_err(at(path))?;
    let mut block = vec![0; 1 << 18];
    loop {
        progress.check()?;
        match file.read(&mut block).map_err(at(path))? {
            0 => return Ok(()),
            length => sink(&block[..length]),
        }
    }
}

//! One model's part of the cache, in the layout that `huggingface_hub` uses.
//!
//! ```text
//! models--OWNER--NAME/refs/main                the commit that the branch pointed to
//!                     blobs/ETAG               a file's content
//!                     snapshots/COMMIT/FILE    a link to its blob
//!                     .no_exist/COMMIT/FILE    the commit has no such file
//!                     trees/COMMIT.json        every file of the commit (written by Python)
//! .locks/models--OWNER--NAME/ETAG.lock
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use super::name::is_commit;

pub(super) struct ModelCache {
    pub(super) folder: PathBuf,
}

impl ModelCache {
    pub(super) fn new(cache: &Path, name: &str) -> Self {
        let folder = cache.join(format!("models--{}", name.replace('/', "--")));
        Self { folder }
    }

    /// The commit of `revision`, if any of its files were ever fetched.
    pub(super) fn commit(&self, revision: &str) -> Option<String> {
        if is_commit(revision) {
            return self.snapshot(revision).is_dir().then(|| revision.into());
        }
        let commit = fs::read_to_string(self.reference(revision)).ok()?;
        is_commit(commit.trim()).then(|| commit.trim().into())
    }

    pub(super) fn file(&self, commit: &str, file: &str) -> Option<PathBuf> {
        Some(self.snapshot(commit).join(file)).filter(|path| path.is_file())
    }

    /// Whether the commit is known to have no such file.
    pub(super) fn lacks(&self, commit: &str, file: &str) -> bool {
        let unlisted = || {
            let tree = fs::read(self.folder.join(format!("trees/{commit}.json"))).ok()?;
            let tree: serde_json::Value = serde_json::from_slice(&tree).ok()?;
            Some(tree["format_version"] == 1 && !tree["files"].as_object()?.contains_key(file))
        };
        self.absence_mark(commit, file).exists() || unlisted() == Some(true)
    }

    pub(super) fn reference(&self, revision: &str) -> PathBuf {
        self.folder.join("refs").join(revision)
    }

    pub(super) fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    pub(super) fn absence_mark(&self, commit: &str, file: &str) -> PathBuf {
        self.folder.join(".no_exist").join(commit).join(file)
    }
}

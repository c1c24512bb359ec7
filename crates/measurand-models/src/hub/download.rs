//! Bringing a file into the cache: under a lock, resumed, checked, and visible only once whole.

use std::fs::{self, File, TryLockError};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use measurand_metrics::progress::{Progress, Unit};
use sha2::{Digest, Sha256};

use super::cache::ModelCache;
use super::error::{HubError, at};
use super::http::POLL;
use super::name::{is_commit, is_hash};
use super::remote::{Description, Remote, TRIES};
use super::settings::HubSettings;
use super::{CONFIG, DEFAULT_REVISION};
use crate::Result;
use crate::files::read_blocks;

pub(super) struct Downloader<'a> {
    remote: Remote<'a>,
    model: &'a str,
    cache: &'a ModelCache,
    locks: PathBuf,
    progress: &'a Progress,
}

impl<'a> Downloader<'a> {
    pub(super) fn new(
        model: &'a str,
        cache: &'a ModelCache,
        settings: &'a HubSettings,
        progress: &'a Progress,
    ) -> Result<Self> {
        let name = cache.folder.file_name().unwrap_or_default();
        Ok(Self {
            remote: Remote::new(model, settings, progress)?,
            model,
            cache,
            locks: settings.cache.join(".locks").join(name),
            progress,
        })
    }

    /// Finds the commit of `revision`, and fetches its config.
    pub(super) fn resolve(&self, revision: &str) -> Result<String> {
        let model = self.model.to_owned();
        let Some(config) = self.remote.describe(revision, CONFIG)? else {
            return Err(match revision {
                DEFAULT_REVISION => HubError::Unknown(model),
                _ => HubError::UnknownRevision {
                    model,
                    revision: revision.into(),
                },
            }
            .into());
        };
        self.store(CONFIG, &config)?;
        if !is_commit(revision) {
            let _lock = self.lock("refs", CONFIG)?;
            let (draft, reference) = (self.locks.join("ref"), self.cache.reference(revision));
            fs::write(&draft, &config.commit).map_err(at(&draft))?;
            create_parent(&reference)?;
            fs::rename(&draft, &reference).map_err(at(&reference))?;
        }
        Ok(config.commit)
    }

    /// Fetches `file`, if the commit has it.
    pub(super) fn fetch(&self, commit: &str, file: &str) -> Result<Option<PathBuf>> {
        if let Some(mut description) = self.remote.describe(commit, file)? {
            description.commit = commit.into();
            return self.store(file, &description).map(Some);
        }
        // The mark lasts, for Python too, so it must not come from a server that lacks the whole model.
        if self.remote.describe(commit, CONFIG)?.is_none() {
            return Err(HubError::Unknown(self.model.into()).into());
        }
        // It only saves a request, so a cache that is read-only can do without.
        let mark = self.cache.absence_mark(commit, file);
        let _ = create_parent(&mark).map(|()| File::create(mark));
        Ok(None)
    }

    fn store(&self, file: &str, description: &Description) -> Result<PathBuf> {
        let _lock = self.lock(&description.etag, file)?;
        let blob = Path::new("blobs").join(&description.etag);
        let whole = self.cache.folder.join(&blob);
        // Whoever deletes a damaged file from a snapshot deletes only the link to its blob.
        if !whole.is_file() || description.size.is_some_and(|size| size != length(&whole)) {
            let partial = whole.with_added_extension("incomplete");
            create_parent(&partial)?;
            self.download(file, description, &partial)?;
            fs::rename(&partial, &whole).map_err(at(&whole))?;
        }
        let link = self.cache.snapshot(&description.commit).join(file);
        if !link.is_file() {
            create_parent(&link)?;
            let _ = fs::remove_file(&link); // A link whose blob was deleted.
            let up = "../".repeat(1 + file.split('/').count());
            make_link(&Path::new(&up).join(blob), &whole, &link).map_err(at(&link))?;
        }
        Ok(link)
    }

    /// Fills `partial`. The ETag of a large file is its SHA-256, so only those are resumed.
    fn download(&self, file: &str, description: &Description, partial: &Path) -> Result<()> {
        let resumable = is_hash(&description.etag, 64);
        let (mut failures, mut furthest) = (0, 0);
        loop {
            let start = if resumable { length(partial) } else { 0 };
            let mut outcome = self.transfer(file, description, partial, start)?;
            if outcome.is_ok() && resumable && self.sha256(partial)? != description.etag {
                fs::remove_file(partial).map_err(at(partial))?;
                outcome = Err("its content does not match its checksum".into());
            }
            let Err(why) = outcome else { return Ok(()) };
            let advanced = resumable && length(partial) > furthest;
            furthest = furthest.max(length(partial));
            failures = if advanced { 1 } else { failures + 1 };
            if failures == TRIES {
                return Err(self.remote.failed(file, why).into());
            }
            self.remote.back_off(failures, None)?;
        }
    }

    /// One try from byte `start` on. The inner error says why it did not reach the end.
    fn transfer(
        &self,
        file: &str,
        description: &Description,
        partial: &Path,
        start: u64,
    ) -> Result<Result<(), String>> {
        if start > 0 && description.size.is_some_and(|size| start >= size) {
            return Ok(Ok(()));
        }
        let (response, start) = self.remote.open(&description.commit, file, start)?;
        let mut output = open_at(partial, start).map_err(at(partial))?;
        let stage = format!("downloading {file} of {}", self.model);
        let rest = response.content_length();
        self.progress.start(&stage, rest, Unit::Bytes);
        let outcome = self.remote.read(response, |bytes| {
            // On a full disk, the space is worth more than the chance to resume.
            let written = output.write_all(bytes);
            (written.inspect_err(|_| drop(fs::remove_file(partial)))).map_err(at(partial))?;
            Ok(self.progress.advance(bytes.len() as u64)?)
        })?;
        output.sync_all().map_err(at(partial))?;
        let arrived = length(partial);
        Ok(outcome.and(match description.size {
            Some(size) if size != arrived => Err(format!("{arrived} bytes came, not {size}")),
            _ => Ok(()),
        }))
    }

    fn sha256(&self, path: &Path) -> Result<String> {
        let mut hasher = Sha256::new();
        read_blocks(path, self.progress, |block| hasher.update(block))?;
        let digits = hasher.finalize().into_iter();
        Ok(digits.map(|byte| format!("{byte:02x}")).collect())
    }

    /// Takes the lock that Python takes. The system releases it however the process ends.
    fn lock(&self, key: &str, file: &str) -> Result<File> {
        let path = self.locks.join(format!("{key}.lock"));
        create_parent(&path)?;
        let lock = open_at(&path, 0).map_err(at(&path))?;
        let mut announced = false;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::Error(error)) => return Err(at(&path)(error)),
                Err(TryLockError::WouldBlock) => self.progress.check()?,
            }
            if !std::mem::replace(&mut announced, true) {
                let stage = format!("waiting for another download of {file}");
                self.progress.start(&stage, None, Unit::Bytes);
            }
            std::thread::sleep(POLL);
        }
    }
}

/// Opens `path` to write after its first `length` bytes.
fn open_at(path: &Path, length: u64) -> io::Result<File> {
    let mut options = File::options();
    let mut file = (options.write(true).create(true).truncate(length == 0)).open(path)?;
    file.seek(SeekFrom::Start(length))?;
    Ok(file)
}

fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

fn create_parent(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).map_err(at(parent))
}

#[cfg(unix)]
fn make_link(relative: &Path, _absolute: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(relative, link)
}

/// Symbolic links need a privilege on Windows.
#[cfg(not(unix))]
fn make_link(_relative: &Path, absolute: &Path, link: &Path) -> io::Result<()> {
    fs::hard_link(absolute, link)
}

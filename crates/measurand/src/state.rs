//! Tallies, and the bytes in which they are saved to be merged later.
//!
//! A state is [`MAGIC`], the format's version and the CRC-32 of the rest (both little-endian `u32`s),
//! then two CBOR values: the task's name and the tally.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::output::Outputs;
use crate::report::{Report, Task};
use crate::{Error, Result, Run};

const MAGIC: &[u8] = b"measurand state\n";
const FORMAT: u32 = 1;

/// A task's running statistics, which can be saved, merged with other shards' and reported on.
pub trait Tally: Serialize + DeserializeOwned + Send + Sync {
    /// The task that this tallies.
    const TASK: Task;

    /// Adds the items of `other`. Different settings are an error that names them, and leave `self` as it was.
    fn merge(&mut self, other: Self) -> Result<()>;

    /// The report on all items so far.
    fn report(&self, run: &Run) -> Result<Report>;

    /// Whether a tally read from bytes holds together, so that no index in it is out of range.
    #[doc(hidden)]
    fn is_valid(&self) -> bool;

    /// The tally as a state file's bytes.
    fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = [MAGIC, &FORMAT.to_le_bytes(), &[0; 4]].concat();
        let body = bytes.len();
        ciborium::into_writer(&Self::TASK, &mut bytes).map_err(Error::input)?;
        ciborium::into_writer(self, &mut bytes).map_err(Error::input)?;
        let checksum = crc32fast::hash(&bytes[body..]);
        bytes[body - 4..body].copy_from_slice(&checksum.to_le_bytes());
        Ok(bytes)
    }

    /// Writes a state file, whole or not at all, for [`Shards`] and `measurand merge` to read.
    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Outputs::default()
            .create(path.as_ref())?
            .save(&self.to_bytes()?)
    }

    /// Reads what [`Tally::to_bytes`] wrote, in this or an earlier version.
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (task, rest) = open(bytes)?;
        if task != Self::TASK {
            return Err(Error::input(format!(
                "this is a state of `{task}`, not of `{}`",
                Self::TASK
            )));
        }
        let tally: Self = ciborium::from_reader(rest).map_err(|error| damaged().context(error))?;
        tally.is_valid().then_some(tally).ok_or_else(damaged)
    }
}

/// The state files of one evaluation's shards.
#[derive(Debug)]
pub struct Shards {
    paths: Vec<PathBuf>,
    /// The first file's bytes, since a pipe cannot be read again.
    first: Vec<u8>,
    task: Task,
}

impl Shards {
    /// Reads the first of the files at `paths`, to learn their task.
    pub fn open<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Result<Self> {
        let paths = Vec::from_iter(paths.into_iter().map(|path| path.as_ref().to_owned()));
        let mut seen = HashSet::new();
        let is_repeated =
            |path: &&PathBuf| path.canonicalize().is_ok_and(|file| !seen.insert(file));
        if let Some(path) = paths.iter().find(is_repeated) {
            let problem = Error::input("it is given twice, so its items would count twice");
            return Err(problem.context(path.display()));
        }
        let path = paths
            .first()
            .ok_or_else(|| Error::input("there are no state files to merge"))?;
        let first = read(path)?;
        let (task, _) = open(&first).map_err(|error| error.context(path.display()))?;
        Ok(Self { paths, first, task })
    }

    /// The task whose tallies they hold.
    pub fn task(&self) -> Task {
        self.task
    }

    /// Adds up their tallies, in the order given.
    pub fn merge<T: Tally>(self, run: &Run) -> Result<T> {
        if run.items.is_some() {
            return Err(Error::input(
                "states hold no single items; give --items when scoring each shard",
            ));
        }
        let tally = |bytes: Vec<u8>, path: &Path| {
            T::from_bytes(&bytes).map_err(|error| error.context(path.display()))
        };
        let first = &self.paths[0];
        let mut merged = tally(self.first, first)?;
        for path in &self.paths[1..] {
            run.progress.check()?;
            let both = || format!("cannot merge {} and {}", first.display(), path.display());
            let later = tally(read(path)?, path)?;
            merged.merge(later).map_err(|error| error.context(both()))?;
        }
        Ok(merged)
    }
}

/// A state file's bytes. Of any other file, which may be huge, only the start is read.
fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|mut file| {
        file.by_ref()
            .take(MAGIC.len() as u64)
            .read_to_end(&mut bytes)?;
        if bytes == MAGIC {
            file.read_to_end(&mut bytes)
        } else {
            Ok(0)
        }
    });
    read.map_err(|error| Error::io(path, &error))?;
    Ok(bytes)
}

fn open(bytes: &[u8]) -> Result<(Task, &[u8])> {
    let rest = (bytes.strip_prefix(MAGIC))
        .ok_or_else(|| Error::input("not a Measurand state; --save-state writes one"))?;
    let (&format, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
    let (&checksum, mut body) = rest.split_first_chunk().ok_or_else(damaged)?;
    let format = u32::from_le_bytes(format);
    if format != FORMAT {
        return Err(Error::input(format!(
            "the state has format {format}, and Measurand {} reads format {FORMAT}",
            crate::VERSION
        )));
    }
    if crc32fast::hash(body) != u32::from_le_bytes(checksum) {
        return Err(damaged());
    }
    let task = ciborium::from_reader(&mut body).map_err(|_| damaged())?;
    Ok((task, body))
}

fn damaged() -> Error {
    Error::input("the state is damaged or cut off; score its shard again")
}

/// Refuses to merge shards whose settings, as signatures or `flag:value` lists, are not the same.
///
/// The settings must leave out our version, so that a later one merges an earlier one's states.
pub(crate) fn check_same_settings(ours: &str, theirs: &str) -> Result<()> {
    if ours == theirs {
        return Ok(());
    }
    Err(Error::input(format!(
        "the shards were scored with different settings:\n  {ours}\n  {theirs}"
    )))
}

/// Pairs two shards' systems by position. Their names may differ, since they often come from the shards' files.
pub(crate) fn merge_system_names(ours: &mut [String], theirs: &[String]) -> Result<()> {
    let moved = |(ours_here, theirs_here): (&String, &String)| {
        ours_here != theirs_here && ours.contains(theirs_here)
    };
    if ours.len() != theirs.len() || ours.iter().zip(theirs).any(moved) {
        return Err(Error::input(format!(
            "the shards hold different systems, or the same in another order: {ours:?} and {theirs:?}"
        )));
    }
    for (number, (ours, theirs)) in (1..).zip(ours.iter_mut().zip(theirs)) {
        if ours != theirs {
            *ours = format!("system {number}");
        }
    }
    Ok(())
}

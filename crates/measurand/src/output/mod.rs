//! Output files that are written whole or not at all, and never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf, is_separator};

use crate::{Error, Result};

#[cfg(target_os = "linux")]
mod link;

/// The files that one command reads and writes.
#[derive(Debug, Default)]
pub struct Outputs {
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
}

impl Outputs {
    /// No outputs yet, for a command that reads `inputs`. A folder among them protects the files in it.
    pub fn new<P: AsRef<Path>>(inputs: impl IntoIterator<Item = P>) -> Self {
        let mut files = Vec::new();
        for input in inputs {
            let input = input.as_ref();
            // The shell may have redirected a file to standard input.
            files.push(if input == "-" {
                "/dev/stdin".into()
            } else {
                input.to_owned()
            });
            files.extend(
                fs::read_dir(input)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.path()),
            );
        }
        let existing = |files: &[PathBuf]| {
            let found = files.iter().filter_map(|file| file.canonicalize().ok());
            found.collect()
        };
        Self {
            inputs: existing(&files),
            // Replacing a file that these are redirected to would lose what is printed.
            outputs: existing(&["/dev/stdout".into(), "/dev/stderr".into()]),
        }
    }

    /// Begins the file at `path`. Call this before the work, so that a bad path wastes none.
    pub fn create(&mut self, path: &Path) -> Result<OutputFile> {
        let failed = |error: io::Error| cannot_write(path, &error);
        let refuse = |cause: &str| {
            Err(Error::input(format!(
                "cannot write {}: {cause}",
                path.display()
            )))
        };
        if path == "-" {
            return refuse("standard output is for the report; give a file's name");
        }
        if path.to_string_lossy().ends_with(is_separator) {
            return refuse("it is a folder");
        }
        let (target, draft) = match fs::metadata(path) {
            Ok(found) if found.is_dir() => return refuse("it is a folder"),
            // A pipe or a device cannot be replaced, only written to.
            Ok(found) if !found.is_file() => (None, File::create(path)),
            _ => {
                let target = resolve(path).map_err(failed)?;
                if self.inputs.contains(&target) {
                    return refuse("it is an input of this run");
                }
                if self.outputs.contains(&target) {
                    return refuse("two outputs would go there");
                }
                self.outputs.push(target.clone());
                let draft = tempfile::tempfile_in(folder_of(&target));
                (Some(target), draft)
            }
        };
        Ok(OutputFile {
            path: path.to_owned(),
            target,
            draft: BufWriter::with_capacity(1 << 16, Draft(draft.map_err(failed)?)),
        })
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Error {
    let subject = format!("cannot write {}", path.display());
    Error::io(Path::new(&subject), error)
}

/// The absolute path, through any links, of a file that need not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| {
        let name = path.file_name().ok_or(error)?;
        Ok(folder_of(path).canonicalize()?.join(name))
    })
}

fn folder_of(path: &Path) -> &Path {
    (path.parent().filter(|folder| *folder != "")).unwrap_or(Path::new("."))
}

/// A file being written. Its draft has no name, so even a killed process leaves nothing behind.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    /// The file that the draft will replace, unless the draft is itself the pipe or device.
    target: Option<PathBuf>,
    draft: BufWriter<Draft>,
}

impl OutputFile {
    /// The path as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The error for a failure to write this file.
    pub fn failure(&self, error: &io::Error) -> Error {
        cannot_write(&self.path, error)
    }

    /// Writes `bytes` and puts the file in place.
    pub fn save(mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes)
            .map_err(|error| self.failure(&error))?;
        self.commit()
    }

    /// Puts the file in place, in one step.
    pub fn commit(mut self) -> Result<()> {
        self.replace_target().map_err(|error| self.failure(&error))
    }

    fn replace_target(&mut self) -> io::Result<()> {
        self.draft.flush()?;
        let Some(target) = &self.target else {
            return Ok(());
        };
        let Draft(draft) = self.draft.get_mut();
        let named =
            tempfile::Builder::new().make_in(folder_of(target), |path| name(draft, path))?;
        if let Ok(old) = fs::metadata(target) {
            fs::set_permissions(named.path(), old.permissions())?;
        }
        named.persist(target)?;
        Ok(())
    }
}

/// Makes the nameless `draft` a new file at `path`.
fn name(draft: &mut File, path: &Path) -> io::Result<()> {
    // A copy needs the space twice, and Ctrl-C in its course leaves a part behind.
    #[cfg(target_os = "linux")]
    if link::link(draft, path) {
        return Ok(());
    }
    let mut copy = File::create_new(path)?;
    let copied = draft.rewind().and_then(|()| io::copy(draft, &mut copy));
    copied
        .map(drop)
        .inspect_err(|_| drop(fs::remove_file(path)))
}

/// A nameless file, a device or a pipe. A reader that has had enough, like `head`, is no failure.
#[derive(Debug)]
struct Draft(File);

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.write(bytes) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(bytes.len()),
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Write for OutputFile {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.draft.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}

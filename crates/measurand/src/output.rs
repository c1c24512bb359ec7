//! Output files that are written whole or not at all, and never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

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
        Self {
            inputs: files
                .iter()
                .filter_map(|file| file.canonicalize().ok())
                .collect(),
            outputs: Vec::new(),
        }
    }

    /// Begins the file at `path`. Call this before the work, so that a bad path wastes none.
    pub fn create(&mut self, path: &Path) -> Result<OutputFile> {
        let failed = |error: io::Error| Error::io(path, &error).context("cannot write");
        let refuse = |cause: &str| {
            Err(Error::input(format!(
                "cannot write {}: {cause}",
                path.display()
            )))
        };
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
                    return refuse("it is named for two outputs");
                }
                self.outputs.push(target.clone());
                let draft = tempfile::tempfile_in(folder_of(&target));
                (Some(target), draft)
            }
        };
        Ok(OutputFile {
            path: path.to_owned(),
            target,
            draft: BufWriter::with_capacity(1 << 16, draft.map_err(failed)?),
        })
    }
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
    draft: BufWriter<File>,
}

impl OutputFile {
    /// The path as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The error for a failure to write this file.
    pub fn failure(&self, error: &io::Error) -> Error {
        Error::io(&self.path, error).context("cannot write")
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
        // Made like any new file, since a temporary one would be readable by its owner alone.
        let mut named =
            tempfile::Builder::new().make_in(folder_of(target), |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(target) {
            named.as_file().set_permissions(old.permissions())?;
        }
        self.draft.rewind()?;
        io::copy(self.draft.get_mut(), named.as_file_mut())?;
        named.persist(target)?;
        Ok(())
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

//! A file or standard input as a stream of bytes, gunzipped if need be.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::read::MultiGzDecoder;

use crate::{Error, Result};

/// The most bytes of a file that are held at once, for the formats that cannot be streamed.
const MAX_WHOLE_FILE: u64 = 4 << 30;

pub(crate) type DynRead = Box<dyn Read + Send>;

/// A file's name, and how much of it has been read.
#[derive(Clone, Debug)]
pub(crate) struct FileInfo {
    pub path: PathBuf,
    pub name: String,
    /// The size on disk; `None` for a pipe.
    pub size: Option<u64>,
    consumed: Arc<AtomicU64>,
}

impl FileInfo {
    pub fn consumed(&self) -> u64 {
        self.consumed.load(Ordering::Relaxed)
    }

    pub fn consume(&self, bytes: u64) {
        self.consumed.fetch_add(bytes, Ordering::Relaxed);
    }

    /// The extension in lower case, looking past `.gz`.
    pub fn extension(&self) -> String {
        let name = self.name.to_lowercase();
        let extension = Path::new(name.trim_end_matches(".gz")).extension();
        extension.unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn error(&self, problem: impl ToString) -> Error {
        Error::content(&self.name, problem)
    }

    pub fn io_error(&self, source: io::Error) -> Error {
        use ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        if matches!(source.kind(), InvalidData | InvalidInput | UnexpectedEof) {
            return self.error(format!("the file is damaged or cut off ({source})"));
        }
        let path = self.path.clone();
        Error::Io { path, source }
    }
}

pub(crate) struct ByteStream {
    pub file: FileInfo,
    pub reader: DynRead,
    /// The first bytes, which `reader` still gives.
    pub magic: Vec<u8>,
    /// Whether opening the path again gives the same bytes.
    pub reopens: bool,
}

impl ByteStream {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = FileInfo {
            path: path.to_owned(),
            name: display_name(path),
            size: None,
            consumed: Arc::default(),
        };
        let source: DynRead = if is_stdin(path) {
            Box::new(io::stdin())
        } else {
            let opened = File::open(path).map_err(|error| file.io_error(error))?;
            let metadata = opened.metadata().ok().filter(|metadata| metadata.is_file());
            file.size = metadata.map(|metadata| metadata.len());
            Box::new(opened)
        };
        let mut stream = Self {
            reader: Box::new(Counted(source, file.clone())),
            magic: Vec::new(),
            reopens: file.size.is_some(),
            file,
        };
        if stream.peek(2)? == [0x1f, 0x8b] {
            stream.reader = Box::new(MultiGzDecoder::new(stream.reader));
            stream.reopens = false;
        }
        stream.magic = stream.peek(8)?;
        Ok(stream)
    }

    /// The next `length` bytes, or all that are left, which stay unread.
    pub fn peek(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        let mut rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        let read = rest.by_ref().take(length as u64).read_to_end(&mut start);
        read.map_err(|error| self.file.io_error(error))?;
        self.reader = Box::new(Cursor::new(start.clone()).chain(rest));
        Ok(start)
    }

    pub fn read_all(self) -> Result<Vec<u8>> {
        read_rest(self.reader, &self.file, Vec::new())
    }
}

/// Adds to `bytes` all that `reader` has left.
pub(crate) fn read_rest(reader: DynRead, file: &FileInfo, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    let too_large = || file.error("the file is over 4 GiB, the most that is read whole; split it");
    if file.size.is_some_and(|size| size > MAX_WHOLE_FILE) {
        return Err(too_large());
    }
    let read = reader.take(MAX_WHOLE_FILE + 1).read_to_end(&mut bytes);
    if read.map_err(|error| file.io_error(error))? as u64 > MAX_WHOLE_FILE {
        return Err(too_large());
    }
    Ok(bytes)
}

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn display_name(path: &Path) -> String {
    match is_stdin(path) {
        true => "stdin".to_owned(),
        false => path.display().to_string(),
    }
}

struct Counted(DynRead, FileInfo);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.consume(count as u64);
        Ok(count)
    }
}

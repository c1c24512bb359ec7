//! A file as UTF-8 text, read in blocks of whole lines.

#![allow(unsafe_code)]

use std::io::{ErrorKind, Read};
use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::bytes::{ByteStream, DynRead, FileInfo, read_rest};
use super::encoding;
use crate::{Error, InputOptions, Result};

/// Small enough that a block and its cells stay in a core's own cache.
pub(crate) const BLOCK_BYTES: usize = 128 << 10;
/// A first line longer than this is no header, and is not waited for.
const MAX_HEAD_BYTES: usize = 4 << 20;
const MAX_LINE_BYTES: usize = 256 << 20;

/// A text file or standard input (`-`), gunzipped and decoded, without its byte order mark.
///
/// LF ends a line, and takes a CR before it along. A lone CR ends a line only in a file without LF.
pub struct TextStream {
    pub(crate) file: FileInfo,
    pub(crate) block_bytes: usize,
    reader: DynRead,
    /// The file's encoding, unless it is UTF-8.
    transcoded: Option<&'static Encoding>,
    pending: Vec<u8>,
    /// The number of the line on which `pending` starts.
    line: u64,
    ended: bool,
    cr_ends_lines: bool,
}

/// Whole lines of a file.
#[derive(Debug)]
pub struct TextBlock {
    /// The lines, with their line ends.
    pub text: String,
    /// The number of the first of them, from 1.
    pub first_line: u64,
}

impl TextBlock {
    /// Each line's number and text.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &str)> {
        (self.first_line..).zip(self.text.lines())
    }
}

/// A block whose UTF-8 is left for the thread that parses it to check.
pub(crate) struct RawBlock {
    pub bytes: Vec<u8>,
    pub first_line: u64,
}

impl RawBlock {
    pub fn decode(self, file: &FileInfo) -> Result<TextBlock> {
        let Self { bytes, first_line } = self;
        if let Err(error) = simdutf8::compat::from_utf8(&bytes) {
            return Err(not_utf8(file, first_line, &bytes, error.valid_up_to()));
        }
        // SAFETY: the bytes were checked just above.
        let text = unsafe { String::from_utf8_unchecked(bytes) };
        Ok(TextBlock { text, first_line })
    }
}

impl TextStream {
    /// Opens `path` in the encoding that `options` gives.
    pub fn open(path: impl AsRef<Path>, options: &InputOptions) -> Result<Self> {
        Self::new(ByteStream::open(path.as_ref())?, options)
    }

    pub(crate) fn new(mut bytes: ByteStream, options: &InputOptions) -> Result<Self> {
        let transcoded = encoding::of(&mut bytes, options)?;
        // Without a decoder, UTF-8 passes through unrepaired and is checked strictly here.
        let reader = DecodeReaderBytesBuilder::new()
            .encoding(transcoded)
            .utf8_passthru(transcoded.is_none())
            .bom_override(true)
            .strip_bom(true)
            .build(bytes.reader);
        let mut stream = Self {
            file: bytes.file,
            block_bytes: BLOCK_BYTES,
            reader: Box::new(reader),
            transcoded,
            pending: Vec::new(),
            line: 1,
            ended: false,
            cr_ends_lines: false,
        };
        stream.fill(BLOCK_BYTES)?;
        let start = &stream.pending[..stream.pending.len().min(64)];
        if 4 * memchr_iter(0, start).count() > start.len() {
            let problem = "the file holds NUL bytes, so it is not UTF-8 text; \
                if it is UTF-16, pass --encoding utf-16le or --encoding utf-16be";
            return Err(stream.file.error(problem));
        }
        let inner = stream
            .pending
            .strip_suffix(b"\r")
            .unwrap_or(&stream.pending);
        stream.cr_ends_lines = memchr(b'\n', inner).is_none() && memchr(b'\r', inner).is_some();
        stream.convert_line_ends(0);
        Ok(stream)
    }

    /// The file's name in messages.
    pub fn name(&self) -> &str {
        &self.file.name
    }

    /// The file's size on disk, unless it is a pipe.
    pub fn size(&self) -> Option<u64> {
        self.file.size
    }

    /// How much of that size has been read.
    pub fn bytes_read(&self) -> u64 {
        self.file.consumed()
    }

    /// The next block of whole lines, of about 128 KiB.
    pub fn next_block(&mut self) -> Result<Option<TextBlock>> {
        let block = self.next_raw(|bytes, _| Ok(whole_lines(bytes)))?;
        block.map(|block| block.decode(&self.file)).transpose()
    }

    /// As [`next_block`](Self::next_block), unchecked: the first line's number, and the bytes.
    pub fn next_bytes(&mut self) -> Result<Option<(u64, Vec<u8>)>> {
        let block = self.next_raw(|bytes, _| Ok(whole_lines(bytes)))?;
        Ok(block.map(|block| (block.first_line, block.bytes)))
    }

    /// The next 128 KiB or so, with LF line ends. It may end inside a line, so no line is too long.
    pub fn next_piece(&mut self) -> Result<Option<String>> {
        // Cut before the last character, which may be incomplete, and never inside CRLF.
        let starts_character = |byte: &u8| !matches!(byte, 0x80..=0xBF | b'\n');
        let cut = |bytes: &[u8], _| {
            Ok(bytes
                .iter()
                .rposition(starts_character)
                .filter(|&at| at > 0)
                .unwrap_or(bytes.len()))
        };
        let Some(block) = self.next_raw(cut)? else {
            return Ok(None);
        };
        Ok(Some(with_lf(block.decode(&self.file)?.text)))
    }

    /// Calls `visit` with each line's number and text.
    pub fn for_each_line<E: From<Error>>(
        mut self,
        mut visit: impl FnMut(u64, &str) -> Result<(), E>,
    ) -> Result<(), E> {
        while let Some(block) = self.next_block()? {
            block
                .lines()
                .try_for_each(|(number, line)| visit(number, line))?;
        }
        Ok(())
    }

    /// All that is left, with LF line ends.
    pub fn read_to_string(mut self) -> Result<String> {
        let reader = std::mem::replace(&mut self.reader, Box::new(std::io::empty()));
        self.pending = read_rest(reader, &self.file, self.pending)?;
        self.convert_line_ends(0);
        self.refuse_replacements(0)?;
        let block = RawBlock {
            bytes: self.pending,
            first_line: self.line,
        };
        Ok(with_lf(block.decode(&self.file)?.text))
    }

    /// The first whole lines, which stay unread.
    pub(crate) fn head(&mut self) -> Result<&str> {
        self.head_within(MAX_HEAD_BYTES)
    }

    /// As [`head`](Self::head), where even a very long first line is needed.
    pub(crate) fn long_head(&mut self) -> Result<&str> {
        self.head_within(MAX_LINE_BYTES)
    }

    fn head_within(&mut self, limit: usize) -> Result<&str> {
        while !self.ended && self.pending.len() < limit && whole_lines(&self.pending) == 0 {
            self.fill(2 * self.pending.len())?;
        }
        let end = if self.ended {
            self.pending.len()
        } else {
            whole_lines(&self.pending)
        };
        if end == 0 && self.pending.len() >= MAX_LINE_BYTES {
            return Err(self.too_long());
        }
        simdutf8::compat::from_utf8(&self.pending[..end])
            .map_err(|error| not_utf8(&self.file, self.line, &self.pending, error.valid_up_to()))
    }

    /// Whether [`head`](Self::head) is the whole file.
    pub(crate) fn is_short(&self) -> bool {
        self.ended
    }

    /// Drops the lines of the head that come before `line`.
    pub(crate) fn skip_to(&mut self, line: u64) {
        if let Some(last) = line.checked_sub(self.line + 1) {
            let end = memchr_iter(b'\n', &self.pending).nth(last as usize);
            self.pending
                .drain(..end.map_or(self.pending.len(), |at| at + 1));
            self.line = line;
        }
    }

    /// The next block. `cut` is given bytes and their first line, and says how many of them are
    /// whole records; with none, it is asked again about more. The last block is never cut.
    pub(crate) fn next_raw(
        &mut self,
        mut cut: impl FnMut(&[u8], u64) -> Result<usize>,
    ) -> Result<Option<RawBlock>> {
        self.fill(self.block_bytes)?;
        let end = loop {
            if self.ended {
                break self.pending.len();
            }
            match cut(&self.pending, self.line)? {
                0 if self.pending.len() >= MAX_LINE_BYTES => return Err(self.too_long()),
                0 => self.fill((2 * self.pending.len()).min(MAX_LINE_BYTES))?,
                end => break end,
            }
        };
        let rest = self.pending.split_off(end);
        let bytes = std::mem::replace(&mut self.pending, rest);
        let first_line = self.line;
        self.line += count_lines(&bytes);
        Ok((end > 0).then_some(RawBlock { bytes, first_line }))
    }

    fn too_long(&self) -> Error {
        let problem = "the line or row that starts here is over 256 MiB long; \
            in a table, look for a quote that is never closed";
        Error::at_line(self.name(), self.line, problem)
    }

    /// Reads until `pending` has exactly `length` bytes, so that blocks never depend on timing.
    pub(crate) fn fill(&mut self, length: usize) -> Result<()> {
        let start = self.pending.len();
        let mut filled = start;
        while !self.ended && filled < length {
            if filled == self.pending.len() {
                // A small file should not pay for clearing a whole block.
                let expected = self.file.size.map_or(length, |size| size as usize + 1);
                self.pending.resize(expected.max(2 * filled).min(length), 0);
            }
            match self.reader.read(&mut self.pending[filled..]) {
                Ok(0) => self.ended = true,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(self.file.io_error(error)),
            }
        }
        self.pending.truncate(filled);
        self.convert_line_ends(start);
        self.refuse_replacements(start)
    }

    /// The decoder puts U+FFFD for bytes that it cannot read, which would make unlike labels alike.
    fn refuse_replacements(&self, start: usize) -> Result<()> {
        let start = start.saturating_sub(2);
        if let Some(encoding) = self.transcoded
            && let Some(at) = memmem::find(&self.pending[start..], "\u{fffd}".as_bytes())
        {
            let line = self.line + count_lines(&self.pending[..start + at]);
            let problem = format!(
                "the line has bytes that are not valid {}, or the mark U+FFFD that stands for such; \
                 check --encoding, or save the file as UTF-8",
                encoding.name()
            );
            return Err(Error::at_line(self.name(), line, problem));
        }
        Ok(())
    }

    fn convert_line_ends(&mut self, start: usize) {
        if self.cr_ends_lines {
            let ends = self.pending[start..]
                .iter_mut()
                .filter(|byte| **byte == b'\r');
            ends.for_each(|byte| *byte = b'\n');
        }
    }
}

fn not_utf8(file: &FileInfo, first_line: u64, bytes: &[u8], at: usize) -> Error {
    let problem = format!(
        "byte 0x{:02X} is not valid UTF-8; name the file's encoding, as in --encoding {}=windows-1252",
        bytes[at], file.name
    );
    Error::at_line(&file.name, first_line + count_lines(&bytes[..at]), problem)
}

/// The number of line ends.
pub(crate) fn count_lines(bytes: &[u8]) -> u64 {
    memchr_iter(b'\n', bytes).count() as u64
}

/// The length of `bytes` up to and with its last line end.
pub(crate) fn whole_lines(bytes: &[u8]) -> usize {
    memrchr(b'\n', bytes).map_or(0, |at| at + 1)
}

pub(crate) fn with_lf(text: String) -> String {
    match memchr(b'\r', text.as_bytes()) {
        Some(_) => text.replace("\r\n", "\n"),
        None => text,
    }
}

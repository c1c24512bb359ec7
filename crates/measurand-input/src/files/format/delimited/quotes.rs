//! Where rows end when quoted cells may hold line ends, and whether the quotes are sound.
//!
//! The `csv` crate reads any input without complaint, so an unclosed quote would swallow rows.

use memchr::memchr;

use super::Dialect;
use crate::Error;
use crate::files::bytes::FileInfo;
use crate::files::text::count_lines;

/// Whether a quote that starts a cell encloses it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Quoting {
    Always,
    Never,
    /// Spreadsheets quote the cells of TSV and scripts do not; the first block with quotes decides.
    Undecided,
}

/// A quoted cell, starting at this byte, that does not end where a cell can.
pub(super) struct Fault(usize);

impl Fault {
    pub fn error(&self, file: &FileInfo, bytes: &[u8], first_line: u64) -> Error {
        let problem = "a cell starts with a quote that is not closed at the cell's end; \
            close it, and double any quote inside the cell";
        Error::at_line(
            &file.name,
            first_line + count_lines(&bytes[..self.0]),
            problem,
        )
    }
}

/// The length of the whole rows in `lines`, which must be all of them if it is the `last` text.
pub(super) fn whole_rows(lines: &[u8], dialect: &mut Dialect, last: bool) -> Result<usize, Fault> {
    if dialect.quoting == Quoting::Never {
        return Ok(lines.len());
    }
    let undecided = dialect.quoting == Quoting::Undecided;
    let (mut row_start, mut from) = (0, 0);
    let mut quoted = false;
    while let Some(open) = next_quote(lines, from) {
        if let Some(end) = lines[from..open].iter().rposition(|&byte| byte == b'\n') {
            row_start = from + end + 1;
        }
        if open > 0 && lines[open - 1] != dialect.separator && lines[open - 1] != b'\n' {
            from = open + 1;
            continue;
        }
        match closing_quote(lines, open) {
            Some(close)
                if ends_cell(&lines[close + 1..], dialect.separator)
                    && !(undecided && spans_rows(&lines[open..close])) =>
            {
                (from, quoted) = (close + 1, true);
            }
            None if !last => return Ok(row_start),
            _ if undecided => {
                dialect.quoting = Quoting::Never;
                return Ok(lines.len());
            }
            _ => return Err(Fault(open)),
        }
    }
    if quoted {
        dialect.quoting = Quoting::Always;
    }
    Ok(lines.len())
}

fn next_quote(bytes: &[u8], from: usize) -> Option<usize> {
    // In a file that quotes every cell the next quote is near, and a call to `memchr` costs more.
    let near = bytes[from..].iter().take(8).position(|&byte| byte == b'"');
    Some(from + near.or_else(|| memchr(b'"', &bytes[from..]))?)
}

fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut quote = next_quote(bytes, open + 1)?;
    while bytes.get(quote + 1) == Some(&b'"') {
        quote = next_quote(bytes, quote + 2)?;
    }
    Some(quote)
}

fn ends_cell(after: &[u8], separator: u8) -> bool {
    let is_padding = |byte: u8| byte != separator && matches!(byte, b' ' | b'\r');
    let next = after.iter().find(|&&byte| !is_padding(byte));
    next.is_none_or(|&byte| byte == separator || byte == b'\n')
}

/// Whether a would-be cell of TSV looks like rows of raw text between two stray quotes.
fn spans_rows(cell: &[u8]) -> bool {
    cell.contains(&b'\n') && cell.contains(&b'\t')
}

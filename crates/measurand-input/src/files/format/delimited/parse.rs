//! A block of delimited text as columns.

use std::sync::Arc;

use csv::{ReaderBuilder, StringRecord, Terminator};
use memchr::{memchr, memchr_iter};

use super::Dialect;
use super::quotes::Quoting;
use super::sniff::Head;
use super::split::Grid;
use crate::column::{Rows, TextBuilder};
use crate::files::TextBlock;
use crate::files::bytes::FileInfo;
use crate::files::format::Part;
use crate::files::format::layout::{EMPTY_ROW, HeaderCells, Layout, SHUFFLED_HEADER};
use crate::files::text::{count_lines, with_lf};
use crate::{Column, Error, Result, Texts, Values, excerpt};

/// Each cell takes eight bytes to mark, so a long row of bare separators would take gigabytes.
const MAX_SEPARATORS: usize = 16_000_000;

/// What becomes of a table's blank rows, and of the blank lines that end a single column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Blanks {
    Skipped,
    Kept,
    /// Skipped, but a row of bare separators is an error.
    Unclear,
}

/// What the threads that parse one file share.
pub(super) struct Parser {
    pub file: FileInfo,
    width: usize,
    /// The cells that a row must have: all but those under empty names at the header's end.
    required: usize,
    header: Option<HeaderCells>,
    /// The outlines of the header's cells.
    names: Outlines,
    /// Whether spaces follow the separators, as in `truth, pred`.
    padded: bool,
    blanks: Blanks,
}

impl Parser {
    pub fn new(
        head: &Head,
        dialect: Dialect,
        layout: &Layout,
        guessed: bool,
        blanks: Blanks,
    ) -> Self {
        let width = layout.names.len();
        let header = layout.header.as_ref();
        let is_padded = |line: &str| {
            let mut cells = line.split(char::from(dialect.separator)).skip(1);
            width > 1 && cells.all(|cell| cell.starts_with(' '))
        };
        let header_line = header.and_then(|header| head.text.lines().nth(header.line as usize - 1));
        let header = layout.header_cells.clone().filter(|_| width > 1 || guessed);
        Self {
            file: head.file.clone(),
            width,
            required: layout
                .names
                .iter()
                .rposition(|name| !name.is_empty())
                .map_or(width, |last| last + 1),
            padded: header_line.is_some_and(is_padded),
            names: Outlines::of(header.as_ref().map_or(&[], |header| &header.0)),
            header,
            blanks,
        }
    }

    /// The length of whole `lines` without the blank ones at their end, unless those are rows.
    pub fn without_last_blanks(&self, lines: &[u8]) -> usize {
        match lines.trim_ascii_end().len() {
            _ if self.blanks == Blanks::Kept || self.width > 1 => lines.len(),
            0 => 0,
            end => memchr(b'\n', &lines[end..]).map_or(lines.len(), |at| end + at + 1),
        }
    }

    pub fn parse(&self, block: TextBlock, dialect: Dialect, columns: &[usize]) -> Result<Part> {
        let separators = || memchr_iter(dialect.separator, block.text.as_bytes()).count();
        if self.width > 1 && block.text.len() > MAX_SEPARATORS && separators() > MAX_SEPARATORS {
            let problem = "a row that starts here or soon after has over 16 million separators, which is the limit";
            return Err(Error::at_line(&self.file.name, block.first_line, problem));
        }
        let text = Arc::new(block.text);
        let (cells, rows) = match self.split(&text, dialect, columns) {
            Some(cells) => (cells, Rows::From(block.first_line)),
            None => self.read(
                Arc::unwrap_or_clone(text),
                block.first_line,
                dialect,
                columns,
            )?,
        };
        Ok(cells
            .into_iter()
            .map(|column| column.on_rows(rows.clone()))
            .collect())
    }

    /// Columns that point into the text, if it has no odd rows and its quotes hide nothing.
    fn split(&self, text: &Arc<String>, dialect: Dialect, columns: &[usize]) -> Option<Part> {
        let has = |byte| memchr(byte, text.as_bytes()).is_some();
        let quoted = dialect.quoting != Quoting::Never && has(b'"');
        let has_crs = has(b'\r');
        let texts = Texts::several_within(Arc::clone(text), |text| {
            let grid = Grid::new(text, dialect.separator, self.width).filter(|_| !self.padded)?;
            if quoted && !has_simple_quotes(text, &grid, self.width) {
                return None;
            }
            let cells = |column: usize| {
                let mut cells: Vec<_> = grid.column(column).collect();
                if has_crs && column + 1 == self.width {
                    cells.iter_mut().for_each(|cell| *cell = without_cr(cell));
                }
                if quoted {
                    cells
                        .iter_mut()
                        .for_each(|cell| *cell = inside_quotes(cell).unwrap_or(cell));
                }
                cells
            };
            let mut all: Vec<_> = columns.iter().map(|&column| cells(column)).collect();
            if columns[0] != 0 {
                all.push(cells(0));
            }
            let odd =
                self.has_odd_row(&all[if columns[0] == 0 { 0 } else { columns.len() }], &grid);
            all.truncate(columns.len());
            (!odd).then_some(all)
        })?;
        Some(
            texts
                .into_iter()
                .map(|texts| Column::new(Values::Text(texts)))
                .collect(),
        )
    }

    /// Whether a row is blank or repeats the header. Its first cell nearly always rules that out.
    fn has_odd_row(&self, first_cells: &[&str], grid: &Grid) -> bool {
        let is_odd = |row| {
            self.width > 1 && grid.row(row).all(|cell| bare(cell).is_empty())
                || self.is_header(grid.row(row))
        };
        // 0xEF starts a byte order mark.
        let is_suspect =
            |cell: usize| self.names.contains(cell) || matches!((cell >> 8) as u8, 0..=b' ' | 0xEF);
        let mut cells = first_cells.iter().enumerate();
        cells.any(|(row, cell)| is_suspect(outline(cell)) && is_odd(row))
    }

    /// Whether `cells` are the header's, in any order.
    fn is_header<'c>(&self, cells: impl Iterator<Item = &'c str>) -> bool {
        (self.header.as_ref()).is_some_and(|header| header.is_shuffled(cells.map(bare)))
    }

    fn read(
        &self,
        text: String,
        first_line: u64,
        dialect: Dialect,
        columns: &[usize],
    ) -> Result<(Part, Rows)> {
        let mut builders: Vec<_> = columns.iter().map(|_| TextBuilder::default()).collect();
        let mut lines = Vec::new();
        let text = with_lf(text);
        let mut records = Records::new(&text, first_line, dialect);
        while let Some((line, record)) = records.next() {
            if self.is_row(record, line)? {
                lines.push(line);
                for (builder, &column) in builders.iter_mut().zip(columns) {
                    let cell = record.get(column).unwrap_or_default();
                    builder.push(Some(if self.padded { unpadded(cell) } else { cell }));
                }
            }
        }
        let cells = builders
            .into_iter()
            .map(|builder| builder.finish(Values::Text));
        Ok((cells.collect(), Rows::Each(lines.into())))
    }

    /// False for a blank row or a repeated header; an error for a row of another width.
    fn is_row(&self, record: &StringRecord, line: u64) -> Result<bool> {
        let fault = |problem: String| Err(Error::at_line(&self.file.name, line, problem));
        if self.width > 1 && record.iter().all(is_blank) {
            if self.blanks == Blanks::Unclear && record.len() > 1 {
                return fault(EMPTY_ROW.to_owned());
            }
            return Ok(false);
        }
        if self.is_header(record.iter()) {
            let is_repeated = |header: &HeaderCells| header.is_repeated(record.iter().map(bare));
            if !self.header.as_ref().is_some_and(is_repeated) {
                return fault(SHUFFLED_HEADER.to_owned());
            }
            if self.width > 1 {
                return Ok(false);
            }
            let name = excerpt(&record[0]);
            return fault(format!(
                "{name} was taken for the header but is here again; pass --header yes or --header no"
            ));
        }
        if record.len() < self.required
            || record.len() > self.width && !record.iter().skip(self.width).all(is_blank)
        {
            let hint = match record.len() > self.width {
                true => {
                    "a cell that holds the separator needs quotes (for one item a line, pass --input-format lines)"
                }
                false => "every row needs them all, even if empty",
            };
            let (found, width, start) = (record.len(), self.width, excerpt(&record[0]));
            return fault(format!(
                "the row that starts with {start} has {found} cell(s) and the table has {width}; {hint}"
            ));
        }
        Ok(true)
    }
}

/// Whether every quote is the first or last byte of a quoted cell, as when R quotes labels.
fn has_simple_quotes(text: &str, grid: &Grid, width: usize) -> bool {
    let cells = (0..width).flat_map(|column| grid.column(column));
    let quoted = cells.filter(|cell| inside_quotes(without_cr(cell)).is_some());
    2 * quoted.count() == memchr_iter(b'"', text.as_bytes()).count()
}

fn inside_quotes(cell: &str) -> Option<&str> {
    cell.strip_prefix('"')?.strip_suffix('"')
}

/// A cell's length, first byte and last byte, which compare without a branch.
fn outline(cell: &str) -> usize {
    let bytes = cell.as_bytes();
    match (bytes.first(), bytes.last()) {
        (Some(&first), Some(&last)) => {
            bytes.len() << 16 | usize::from(first) << 8 | usize::from(last)
        }
        _ => 0,
    }
}

/// A set of outlines, with a bit for each that rules out nearly all others at once.
struct Outlines {
    all: Vec<usize>,
    bits: u64,
}

impl Outlines {
    fn of(cells: &[String]) -> Self {
        let all = Vec::from_iter(cells.iter().map(|cell| outline(cell)));
        let bits = all.iter().fold(0, |bits, &each| bits | Self::bit(each));
        Self { all, bits }
    }

    fn bit(outline: usize) -> u64 {
        1 << ((outline as u32).wrapping_mul(0x9E37_79B1) >> 26)
    }

    fn contains(&self, outline: usize) -> bool {
        self.bits & Self::bit(outline) != 0 && self.all.contains(&outline)
    }
}

/// A cell without spaces, quotes, and the byte order mark of a file that was appended.
fn bare(cell: &str) -> &str {
    let cell = cell.trim_start_matches('\u{feff}').trim();
    inside_quotes(cell).unwrap_or(cell).trim()
}

fn is_blank(cell: &str) -> bool {
    cell.trim_ascii_start().is_empty()
}

fn without_cr(cell: &str) -> &str {
    cell.strip_suffix('\r').unwrap_or(cell)
}

/// A cell without its padding, and the quotes that the padding hid from the parser.
pub(super) fn unpadded(cell: &str) -> &str {
    let hidden = cell
        .strip_prefix(' ')
        .map(str::trim)
        .and_then(inside_quotes);
    hidden.unwrap_or(cell.trim())
}

/// The rows of text with LF line ends, empty lines included, with their line numbers.
pub(super) struct Records<'t> {
    text: &'t [u8],
    reader: csv::Reader<&'t [u8]>,
    record: StringRecord,
    position: usize,
    /// The line on which the next row starts.
    pub line: u64,
}

impl<'t> Records<'t> {
    pub fn new(text: &'t str, line: u64, dialect: Dialect) -> Self {
        let reader = ReaderBuilder::new()
            // No byte of UTF-8 is 0xFF, so that nothing splits plain lines.
            .delimiter(if dialect.separator == b'\n' {
                0xFF
            } else {
                dialect.separator
            })
            .quoting(dialect.quoting != Quoting::Never)
            .terminator(Terminator::Any(b'\n'))
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        Self {
            text: text.as_bytes(),
            reader,
            record: StringRecord::new(),
            position: 0,
            line,
        }
    }

    pub fn next(&mut self) -> Option<(u64, &StringRecord)> {
        let start = self.position;
        // The `csv` crate passes over empty lines, but in a single column they are empty cells.
        if *self.text.get(start)? == b'\n' {
            self.record.clear();
            self.record.push_field("");
            self.position += 1;
        } else {
            // A flexible reader of valid UTF-8 in memory has no way to fail.
            self.reader
                .read_record(&mut self.record)
                .ok()
                .filter(|&more| more)?;
            self.position = self.reader.position().byte() as usize;
        }
        let line = self.line;
        self.line += count_lines(&self.text[start..self.position]).max(1);
        Some((line, &self.record))
    }
}

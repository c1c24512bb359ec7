//! A block of delimited text as columns.

use std::sync::Arc;

use csv::{ReaderBuilder, StringRecord, Terminator};
use memchr::memchr;
use memchr::memmem::Finder;

use super::Dialect;
use super::quotes::Quoting;
use super::sniff::Head;
use super::split::Grid;
use crate::column::{Rows, TextBuilder};
use crate::files::TextBlock;
use crate::files::bytes::FileInfo;
use crate::files::format::Part;
use crate::files::format::layout::Layout;
use crate::files::text::{count_lines, with_lf};
use crate::{Column, Error, Result, Texts, Values, excerpt};

/// What the threads that parse one file share.
pub(super) struct Parser {
    pub file: FileInfo,
    width: usize,
    /// The cells that a row must have: all but those under empty names at the header's end.
    required: usize,
    /// The header's cells and its line, which recur where files were concatenated.
    header: Option<(Vec<String>, Finder<'static>)>,
    /// Whether spaces follow the separators, as in `truth, pred`.
    padded: bool,
    keeps_last_blanks: bool,
}

impl Parser {
    pub fn new(
        head: &Head,
        dialect: Dialect,
        layout: &Layout,
        guessed: bool,
        is_prose: bool,
    ) -> Self {
        let width = layout.names.len();
        let header = layout
            .header
            .as_ref()
            .filter(|_| width > 1 || guessed)
            .map(|header| {
                let line = head
                    .text
                    .lines()
                    .nth(header.line as usize - 1)
                    .unwrap_or_default();
                (header.cells.clone(), Finder::new(line).into_owned())
            });
        let is_padded = |line: &[u8]| {
            line.split(|&byte| byte == dialect.separator)
                .skip(1)
                .all(|cell| cell.starts_with(b" "))
        };
        Self {
            file: head.file.clone(),
            width,
            required: layout
                .names
                .iter()
                .rposition(|name| !name.is_empty())
                .map_or(width, |last| last + 1),
            padded: width > 1
                && header
                    .as_ref()
                    .is_some_and(|(_, line)| is_padded(line.needle())),
            header,
            keeps_last_blanks: is_prose,
        }
    }

    /// The length of whole `lines` without the blank ones at their end, unless those are rows.
    pub fn without_last_blanks(&self, lines: &[u8]) -> usize {
        match lines.trim_ascii_end().len() {
            _ if self.keeps_last_blanks || self.width > 1 => lines.len(),
            0 => 0,
            end => memchr(b'\n', &lines[end..]).map_or(lines.len(), |at| end + at + 1),
        }
    }

    pub fn parse(&self, block: TextBlock, dialect: Dialect, columns: &[usize]) -> Result<Part> {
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

    /// Columns that point into the text, if it has no quotes and no odd rows.
    fn split(&self, text: &Arc<String>, dialect: Dialect, columns: &[usize]) -> Option<Part> {
        let bytes = text.as_bytes();
        let quoted = dialect.quoting != Quoting::Never && memchr(b'"', bytes).is_some();
        let repeats = self
            .header
            .as_ref()
            .is_some_and(|(_, line)| line.find(bytes).is_some());
        if quoted || repeats || self.padded {
            return None;
        }
        let has_crs = memchr(b'\r', bytes).is_some();
        let texts = Texts::several_within(Arc::clone(text), |text| {
            let grid = Grid::new(text, dialect.separator, self.width)?;
            if self.width > 1 && has_blank_row(&grid, self.width) {
                return None;
            }
            let cells = |&column: &usize| match has_crs && column + 1 == self.width {
                true => grid.column(column).map(without_cr).collect(),
                false => grid.column(column).collect(),
            };
            Some(columns.iter().map(cells).collect())
        })?;
        Some(
            texts
                .into_iter()
                .map(|texts| Column::new(Values::Text(texts)))
                .collect(),
        )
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
            return Ok(false);
        }
        if let Some((header, _)) = &self.header
            && record.iter().map(str::trim).eq(header)
        {
            if self.width > 1 {
                return Ok(false);
            }
            let name = excerpt(&header[0]);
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

fn has_blank_row(grid: &Grid, width: usize) -> bool {
    let may_be_blank = |cell: &str| cell.as_bytes().first().is_none_or(|&byte| byte <= b' ');
    if !grid.column(0).any(may_be_blank) {
        return false;
    }
    let mut blank = vec![true; grid.rows()];
    for column in 0..width {
        blank
            .iter_mut()
            .zip(grid.column(column))
            .for_each(|(blank, cell)| *blank = *blank && is_blank(cell));
    }
    blank.contains(&true)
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
        .and_then(|cell| cell.strip_prefix('"')?.strip_suffix('"'));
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

//! A file's separator and decimal mark, from its first rows.

use super::Dialect;
use super::parse::{Records, unpadded};
use super::quotes::{self, Quoting};
use crate::column::number;
use crate::files::Content;
use crate::files::bytes::FileInfo;
use crate::files::format::layout::{Record, commonest, is_number, known_header};
use crate::files::role::Wanted;
use crate::files::text::with_lf;
use crate::is_missing_text;

pub(super) const FEW_ROWS: usize = 48;
pub(super) const MANY_ROWS: usize = 5000;

/// A comma comes after those that would leave it as a decimal mark or inside a list.
const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', b' '];

/// A file's first lines.
pub(super) struct Head<'a> {
    pub text: &'a str,
    /// Whether they are all of it.
    pub whole: bool,
    pub file: &'a FileInfo,
}

/// How well a separator explains the first rows.
struct Fit {
    dialect: Dialect,
    /// The cells of a header that holds wanted or usual names.
    header: Vec<String>,
    /// How many such names it holds.
    known: usize,
    /// The rows that have the commonest width, if that is above one, and all rows.
    even_rows: usize,
    rows: usize,
}

impl Head<'_> {
    /// Up to `limit` rows that are not blank.
    pub fn records(&self, mut dialect: Dialect, limit: usize) -> Vec<Record> {
        // An unsound quote is reported when its block is read.
        let end = quotes::whole_rows(self.text.as_bytes(), &mut dialect, self.whole)
            .unwrap_or(self.text.len());
        let text = with_lf(self.text[..end].to_owned());
        let mut reader = Records::new(&text, 1, dialect);
        let mut records = Vec::new();
        while records.len() < limit
            && let Some((line, record)) = reader.next()
        {
            let cells: Vec<_> = record
                .iter()
                .map(|cell| unpadded(cell).to_owned())
                .collect();
            if cells.iter().any(|cell| !cell.is_empty()) {
                records.push(Record {
                    line,
                    next_line: reader.line,
                    cells,
                });
            }
        }
        records
    }

    /// The dialect of a file that is known to be a table, perhaps of one column.
    pub fn table_dialect(&self, default: u8, wanted: &Wanted) -> Dialect {
        let default = Dialect::new(default);
        let records = self.records(default, 1);
        let one_named_column = (records.first())
            .is_some_and(|first| matches!(&first.cells[..], [name] if wanted.is_known(name)));
        // Where semicolons separate, a spreadsheet leaves `0,5` bare, even in a single column.
        let semicolons = Dialect::new(b';');
        let holds_numbers = || {
            let is_value = |cell: &String| is_number(cell) || is_missing_text(cell);
            let records = self.records(semicolons, FEW_ROWS);
            let cells = || records.iter().skip(1).flat_map(|record| &record.cells);
            cells().all(is_value) && cells().any(|cell| cell.contains(','))
        };
        match self.best_fit(wanted) {
            Some(fit) if fit.known > 0 => fit.dialect,
            Some(_) if one_named_column && holds_numbers() => semicolons,
            Some(fit) if 2 * fit.even_rows > fit.rows && !one_named_column => fit.dialect,
            _ => default,
        }
    }

    /// The dialect of a file that may be a table or plain lines.
    pub fn undeclared_dialect(&self, content: Content, wanted: &Wanted) -> Dialect {
        // Lines such as `0,9` are scores, not a table whose first column is always 0.
        let is_fraction = |line: &str| line.starts_with("0,") && is_number(line);
        if wanted.last_number < 2 && self.text.trim().lines().all(is_fraction) {
            return Dialect::LINES;
        }
        let is_table = |fit: &Fit| {
            let all_even = fit.even_rows == fit.rows;
            let numbered = all_even && wanted.last_number > 0;
            match content {
                Content::Labels | Content::LabelSets => {
                    fit.known > 0 && 2 * fit.even_rows > fit.rows
                        || fit.known > 1
                        || numbered
                        || all_even && fit.rows > 2
                }
                Content::Sentences => {
                    let named = fit.header.iter().any(|name| wanted.is_named(name));
                    let is_word = |name: &String| {
                        name.chars()
                            .all(|c| c.is_alphanumeric() || "_-".contains(c))
                    };
                    let tabs = fit.dialect.separator == b'\t';
                    // `Question, answer, output` can be a sentence, so the rows below must fit too.
                    let usual =
                        fit.known > 1 && fit.rows > 1 && all_even && fit.header.iter().all(is_word);
                    fit.dialect.separator != b' '
                        && (usual || named && (tabs || all_even) || numbered && tabs)
                }
            }
        };
        let is_quoted = |line: &str| line.len() > 1 && line.starts_with('"') && line.ends_with('"');
        match self.best_fit(wanted).filter(is_table) {
            Some(fit) => fit.dialect,
            None if content != Content::Sentences
                && self.text.lines().next().is_some_and(is_quoted) =>
            {
                Dialect {
                    quoting: Quoting::Always,
                    ..Dialect::LINES
                }
            }
            None => Dialect::LINES,
        }
    }

    fn best_fit(&self, wanted: &Wanted) -> Option<Fit> {
        let end = self
            .text
            .match_indices('\n')
            .nth(FEW_ROWS)
            .map_or(self.text.len(), |(at, _)| at + 1);
        let few = Head {
            text: &self.text[..end],
            whole: self.whole && end == self.text.len(),
            ..*self
        };
        let present = SEPARATORS
            .into_iter()
            .filter(|separator| few.text.as_bytes().contains(separator));
        let fits = present.map(|separator| few.fit(Dialect::new(separator), wanted));
        // Spaces split labels and prose too, so known names or a column's number must vouch for them.
        let fits = fits.filter(|fit| {
            fit.dialect.separator != b' '
                || (fit.known > 1 || wanted.last_number > 1) && fit.even_rows == fit.rows
        });
        fits.rev()
            .max_by_key(|fit| (fit.known, fit.even_rows * 1000 / fit.rows.max(1)))
    }

    fn fit(&self, dialect: Dialect, wanted: &Wanted) -> Fit {
        let records = self.records(dialect, FEW_ROWS);
        let header_row = known_header(&records, wanted).filter(|&at| records[at].cells.len() > 1);
        let header = header_row
            .map(|at| records[at].cells.clone())
            .unwrap_or_default();
        let rows = &records[header_row.unwrap_or(0)..];
        let width = commonest(rows, |record| record.cells.len());
        let even = rows
            .iter()
            .filter(|record| record.cells.len() == width && width > 1);
        // R gives its row names no header cell.
        let short_header = width > 2 && header.len() + 1 == width && dialect.separator != b',';
        Fit {
            dialect,
            known: header
                .iter()
                .filter(|name| wanted.is_known(name.trim_start_matches("# ")))
                .count(),
            header,
            even_rows: even.count() + usize::from(short_header),
            rows: rows.len(),
        }
    }
}

/// Whether `1,234` is a fraction here: if the other numbers say so, or else if semicolons separate.
pub(super) fn has_decimal_commas(records: &[Record], dialect: Dialect) -> bool {
    let cells = || records.iter().flat_map(|record| &record.cells);
    let shows = |mark: char| {
        cells().any(|cell| {
            cell.contains(mark)
                && !number::could_group_thousands(cell, mark)
                && number::parse(cell, false).is_some()
        })
    };
    !shows('.')
        && (shows(',')
            || dialect.separator == b';'
                && !cells().any(|cell| number::could_group_thousands(cell, '.')))
}

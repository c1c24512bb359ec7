//! Which of a table's first rows are a title, a header and data.

use std::collections::HashSet;

use super::{Naming, Schema};
use crate::column::number;
use crate::files::role::{Wanted, is_key};
use crate::{Format, Header, is_missing_text};

/// How far down a header is looked for.
const MAX_TITLE_ROWS: usize = 30;

/// What is wrong with an empty row in a table that [holds only sets](Layout::holds_only_sets).
pub(super) const EMPTY_ROW: &str = "the row is empty, so it could be a gap or an item without labels; \
    remove it, or write [] in its cells, or give the table a column of ids";

/// What is wrong with a row that is the header, [shuffled](HeaderCells::is_shuffled).
pub(super) const SHUFFLED_HEADER: &str = "the header is here again with its columns in another order, \
    as when files are concatenated; give all rows one order";

/// One of a table's first rows that is not blank.
#[derive(Clone, Debug)]
pub(super) struct Record {
    pub line: u64,
    /// The line after its last.
    pub next_line: u64,
    /// Trimmed.
    pub cells: Vec<String>,
}

impl Record {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn is_comment(&self) -> bool {
        self.cells[0].starts_with('#')
    }

    /// The cells as names. `numpy.savetxt` writes its header as a comment.
    fn names(&self) -> impl Iterator<Item = &str> {
        self.cells
            .iter()
            .map(|cell| cell.strip_prefix("# ").unwrap_or(cell))
    }
}

/// The cells of a header, to know it again where files were concatenated.
#[derive(Clone)]
pub(super) struct HeaderCells(pub Vec<String>);

impl HeaderCells {
    /// `None` if data could look the same: under pandas' `0,1`, or raters `A,B` who give grades.
    fn of(header: &Record, data: &[Record]) -> Option<Self> {
        let cells = Self(header.cells.clone());
        let is_data = |row: &Record| !cells.is_shuffled(row.cells.iter().map(String::as_str));
        let is_value = |name: &String| {
            is_number(name)
                || data
                    .iter()
                    .any(|row| row.cells.contains(name) && is_data(row))
        };
        (!header.cells.iter().all(is_value)).then_some(cells)
    }

    pub fn is_repeated<'c>(&self, cells: impl Iterator<Item = &'c str>) -> bool {
        cells.eq(&self.0)
    }

    /// Whether `cells` are the same names in any order.
    pub fn is_shuffled<'c>(&self, cells: impl Iterator<Item = &'c str>) -> bool {
        let as_name = |cell| self.0.iter().find(|name| *name == cell);
        let found: Option<HashSet<_>> = cells.map(as_name).collect();
        found.is_some_and(|found| self.0.iter().all(|name| found.contains(name)))
    }
}

pub(super) struct Layout {
    pub names: Vec<String>,
    pub naming: Naming,
    /// The header as it stands in the file.
    pub header: Option<Record>,
    pub header_cells: Option<HeaderCells>,
    /// The line on which the data starts.
    pub data_line: u64,
    /// See [`Schema::doubtful_lines`].
    pub doubtful_lines: Vec<String>,
}

impl Layout {
    /// `header` is what the user said.
    pub fn find(records: &[Record], wanted: &Wanted, header: Option<Header>) -> Self {
        if records.is_empty() {
            return Self::headless(1, 1);
        }
        if header != Some(Header::No)
            && let Some(at) = known_header(records, wanted)
        {
            let mut layout = Self::headed(&records[at..], Naming::Named);
            if let Some(first) = data_above(records, at, wanted) {
                layout.data_line = first.line;
            }
            return layout;
        }
        let start = after_titles(records);
        let naming = match header {
            Some(Header::Yes) => Naming::Named,
            Some(Header::No) => Naming::Unnamed,
            None => judge_first_row(&records[start..]),
        };
        if naming != Naming::Unnamed {
            return Self::headed(&records[start..], naming);
        }
        // Without a header to vouch for it, only a blank row shows that a title is not data.
        let set_apart = start > 0 && records[start].line > records[start - 1].next_line;
        let commented = start > 0 && records[..start].iter().all(Record::is_comment);
        let data_line = if set_apart || commented {
            records[start].line
        } else {
            1
        };
        Self::headless(commonest(records, |record| record.cells.len()), data_line)
    }

    pub fn headless(width: usize, data_line: u64) -> Self {
        Self {
            names: (1..=width).map(|number| number.to_string()).collect(),
            naming: Naming::Unnamed,
            header: None,
            header_cells: None,
            data_line,
            doubtful_lines: Vec::new(),
        }
    }

    pub fn headed(records: &[Record], naming: Naming) -> Self {
        let (header, data) = (&records[0], &records[1..]);
        let mut names: Vec<_> = header.names().map(str::to_owned).collect();
        if has_row_names(header, data) {
            names.insert(0, String::new());
        }
        Self {
            names,
            naming,
            header: Some(header.clone()),
            header_cells: HeaderCells::of(header, data),
            data_line: header.next_line,
            doubtful_lines: Vec::new(),
        }
    }

    /// Whether every column could be a set of labels, so that an item may leave its whole row empty.
    pub fn holds_only_sets(&self, records: &[Record], wanted: &Wanted) -> bool {
        let rows = || {
            records
                .iter()
                .filter(|record| record.line >= self.data_line)
        };
        let is_sets = |(column, name): (usize, &String)| {
            let mut cells = rows().filter_map(|record| record.cells.get(column));
            (self.header.is_none() || wanted.is_known(name) && !is_key(name))
                && !cells.all(|cell| is_number(cell))
        };
        self.names.iter().enumerate().all(is_sets)
    }

    pub fn schema(&self, format: Format) -> Schema {
        Schema {
            naming: self.naming.clone(),
            doubtful_lines: self.doubtful_lines.clone(),
            ..Schema::new(format, self.names.clone())
        }
    }
}

/// R's `write.table` starts each row with its number, and gives that column no header cell.
fn has_row_names(header: &Record, data: &[Record]) -> bool {
    let mut seen = HashSet::new();
    let numbered = |record: &Record| {
        let extra = record.cells.get(header.cells.len()..).unwrap_or_default();
        matches!(extra, [last] if !last.is_empty()) && record.cells[0].parse::<u64>().is_ok()
    };
    // With one name, `0,9` is likelier a decimal comma; with few rows, labels can look distinct.
    header.cells.len() > 1
        && data.len() > 2
        && data
            .iter()
            .all(|record| numbered(record) && seen.insert(&record.cells[0]))
}

/// The commonest value of `measure`; the last record's on a tie, since titles come first.
pub(super) fn commonest(records: &[Record], measure: impl Fn(&Record) -> usize) -> usize {
    let values: Vec<_> = records.iter().take(64).map(measure).collect();
    let count = |value: &&usize| values.iter().filter(|other| other == value).count();
    values.iter().max_by_key(count).copied().unwrap_or(1)
}

/// The row that holds the most wanted or usual names, if only a title can be above it.
pub(super) fn known_header(records: &[Record], wanted: &Wanted) -> Option<usize> {
    let mut best = None;
    let mut most = 0;
    for (at, record) in records.iter().enumerate().take(MAX_TITLE_ROWS) {
        let known: HashSet<_> = record
            .names()
            .filter(|name| wanted.is_known(name))
            .collect();
        let is_header = || {
            known.len() > 1
                || follows_titles(records, at) && known.is_disjoint(&recurring(&records[at..]))
        };
        if known.len() > most && is_header() {
            (best, most) = (Some(at), known.len());
        }
        if most > 1 {
            break;
        }
    }
    best
}

/// The first of the rows of data that sorting or shuffling a file has put just above its header.
fn data_above<'r>(records: &'r [Record], at: usize, wanted: &Wanted) -> Option<&'r Record> {
    let header = &records[at];
    let is_like = |a: &str, b: &str| a == b || is_number(a) && is_number(b);
    let has_its_like = |record: &Record, column: usize| {
        let others = records.iter().filter(|other| other.line != record.line);
        let mut cells = others.filter_map(|other| other.cells.get(column));
        let cell = &record.cells[column];
        !cell.is_empty() && cells.any(|other| is_like(cell, other))
    };
    let is_data = |record: &&Record| {
        let mut known =
            (header.names().enumerate()).filter(|(_, name)| wanted.is_known(name) && !is_key(name));
        record.cells.len() == header.cells.len()
            && record.filled() > 1
            && known.all(|(column, _)| has_its_like(record, column))
    };
    let is_adjacent = |pair: &&[Record]| pair[0].next_line == pair[1].line;
    let above = records[..=at].windows(2).rev().take_while(is_adjacent);
    above.map(|pair| &pair[0]).take_while(is_data).last()
}

pub(super) fn is_number(cell: &str) -> bool {
    number::parse(cell, false)
        .or(number::parse(cell, true))
        .is_some()
}

fn follows_titles(records: &[Record], at: usize) -> bool {
    let (above, header) = (&records[..at], &records[at]);
    let is_title = |record: &Record| record.is_comment() || record.filled() < header.filled();
    let set_apart = at <= 3
        && above
            .last()
            .is_some_and(|last| header.line > last.next_line);
    set_apart || above.iter().all(is_title)
}

/// The cells of the first row that are seen again, other than in a repeat of the whole row.
fn recurring(records: &[Record]) -> HashSet<&str> {
    let first = &records[0];
    let is_wide = first.filled() > 1;
    let (mut own, mut again) = (HashSet::new(), HashSet::new());
    again.extend(
        first
            .cells
            .iter()
            .map(String::as_str)
            .filter(|&cell| !own.insert(cell)),
    );
    for record in records[1..]
        .iter()
        .filter(|record| !(is_wide && record.cells == first.cells))
    {
        again.extend(
            record
                .cells
                .iter()
                .map(String::as_str)
                .filter(|cell| own.contains(cell)),
        );
    }
    again
}

fn after_titles(records: &[Record]) -> usize {
    let width = commonest(records, |record| record.cells.len());
    let wide = commonest(records, Record::filled) > 1;
    let is_title = |at: usize| {
        let record = &records[at];
        let comment = record.is_comment() && record.cells.len() != width;
        comment || wide && record.filled() == 1 && !heads_index(&records[at..])
    };
    (0..records.len().min(MAX_TITLE_ROWS))
        .find(|&at| !is_title(at))
        .unwrap_or(0)
}

/// Whether the first cell is empty above distinct integers, as over pandas' index.
fn heads_index(records: &[Record]) -> bool {
    let mut seen = HashSet::new();
    let mut index = records[1..]
        .iter()
        .map(|record| record.cells[0].parse::<u64>());
    records.len() > 1
        && records[0].cells[0].is_empty()
        && index.all(|number| number.is_ok_and(|number| seen.insert(number)))
}

/// Words above numbers are a header. A row that holds only numbers, or a label seen again, is data.
fn judge_first_row(records: &[Record]) -> Naming {
    let (first, below) = (&records[0], &records[1..]);
    let above_numbers = |column: usize| {
        let cells = below.iter().filter_map(|record| record.cells.get(column));
        let mut cells = cells.filter(|cell| !is_missing_text(cell)).peekable();
        cells.peek().is_some() && cells.all(|cell| is_number(cell))
    };
    let cells = || {
        first
            .cells
            .iter()
            .enumerate()
            .filter(|(_, cell)| !is_missing_text(cell))
    };
    let recurring = recurring(records);
    let is_name = |cell: &str| !is_number(cell) && !recurring.contains(cell);
    if heads_index(records) || cells().any(|(at, cell)| above_numbers(at) && is_name(cell)) {
        return Naming::Named;
    }
    // pandas names columns 0, 1, … when it is given no names.
    let counts = first.cells.len() > 1 && cells().all(|(at, cell)| *cell == at.to_string());
    let seen_again = cells().any(|(at, cell)| {
        let in_column = |record: &Record| record.cells.get(at) == Some(cell);
        below.iter().any(in_column) || !is_number(cell) && recurring.contains(cell.as_str())
    });
    if seen_again || !counts && cells().all(|(_, cell)| is_number(cell)) {
        Naming::Unnamed
    } else {
        Naming::Unclear(first.line)
    }
}

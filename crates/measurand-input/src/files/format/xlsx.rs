//! One sheet of an Excel workbook.

use std::io::{self, Cursor, Read};

use calamine::{DataRef, Reader as _, SheetType, SheetVisible, Xlsx, XlsxError};
use zip::ZipArchive;

use super::layout::{EMPTY_ROW, HeaderCells, Layout, Record, SHUFFLED_HEADER, known_header};
use super::{Block, Opened, Reader, Schema, lazy_block};
use crate::column::Rows;
use crate::files::Content;
use crate::files::bytes::{ByteStream, FileInfo};
use crate::files::role::Wanted;
use crate::{Column, Error, Format, InputOptions, Result, excerpt, listing};

/// Excel's own limits on a sheet, and ours on its text, which shared strings can multiply.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;
const MAX_TEXT_BYTES: usize = 1 << 30;
const MAX_UNPACKED_BYTES: u64 = 2 << 30;
const SAMPLE_CELLS: usize = 20_000;
const BLOCK_ROWS: usize = 4096;

type Workbook = Xlsx<Cursor<Vec<u8>>>;

/// A row's number, and its cells that are not empty with their columns.
struct Row {
    number: u64,
    cells: Vec<(usize, String)>,
}

impl Row {
    fn get(&self, column: usize) -> &str {
        let found = self
            .cells
            .binary_search_by_key(&column, |&(column, _)| column);
        found.map_or("", |at| &self.cells[at].1)
    }
}

struct Sheet {
    name: String,
    rows: Vec<Row>,
    sample: Vec<Record>,
}

pub(super) fn open(
    bytes: ByteStream,
    options: &InputOptions,
    content: Content,
    wanted: &Wanted,
) -> Result<Opened> {
    let file = bytes.file.clone();
    let archive = bytes.read_all()?;
    if unpacks_beyond_limit(&archive) {
        return Err(file.error(
            "the workbook unpacks to over 2 GiB, which is the limit; save the sheet as CSV",
        ));
    }
    let mut workbook =
        Xlsx::new(Cursor::new(archive)).map_err(|error| unreadable(&file, &error))?;
    let Sheet {
        name,
        mut rows,
        sample,
    } = choose_sheet(&mut workbook, &file, options, wanted)?;
    let layout = Layout::find(&sample, wanted, options.header);
    let first_line = sample
        .first()
        .map_or(1, |first| first.line)
        .max(layout.data_line);
    let is_wide = rows.iter().any(|row| row.cells.len() > 1);
    rows.retain(|row| row.number >= first_line);
    if is_wide
        && content == Content::LabelSets
        && layout.holds_only_sets(&sample, wanted)
        && let Some((line, _)) = (first_line..)
            .zip(&rows)
            .find(|(line, row)| row.number != *line)
    {
        return Err(Error::content(
            format!("{}, row {line}", file.name),
            EMPTY_ROW,
        ));
    }
    if !is_wide {
        rows = with_gaps(rows, first_line);
    } else if let Some(header) = &layout.header_cells {
        drop_repeats(&mut rows, header, &file)?;
    }
    let schema = Schema {
        sheet: Some(name),
        ..layout.schema(Format::Xlsx)
    };
    Ok(Opened {
        reader: Box::new(rows.into_iter()),
        schema,
    })
}

/// Removes the rows that repeat the header, as where tables were pasted below one another.
fn drop_repeats(rows: &mut Vec<Row>, header: &HeaderCells, file: &FileInfo) -> Result<()> {
    fn cells(row: &Row, width: usize) -> impl Iterator<Item = &str> {
        (0..width).map(|at| row.get(at).trim())
    }
    let width = header.0.len();
    rows.retain(|row| !header.is_repeated(cells(row, width)));
    match rows
        .iter()
        .find(|row| header.is_shuffled(cells(row, width)))
    {
        Some(row) => Err(Error::content(
            format!("{}, row {}", file.name, row.number),
            SHUFFLED_HEADER,
        )),
        None => Ok(()),
    }
}

/// calamine holds all shared strings before any cell can be counted, and the sizes that an archive
/// declares bind no one, so its parts are unpacked once to measure them. Damage is left to calamine.
fn unpacks_beyond_limit(archive: &[u8]) -> bool {
    let Ok(mut parts) = ZipArchive::new(Cursor::new(archive)) else {
        return false;
    };
    let mut left = MAX_UNPACKED_BYTES;
    for index in 0..parts.len() {
        if let Ok(part) = parts.by_index(index) {
            let mut part = part.take(left);
            _ = io::copy(&mut part, &mut io::sink());
            left = part.limit();
        }
    }
    left == 0
}

fn unreadable(file: &FileInfo, cause: &XlsxError) -> Error {
    file.error(format!("cannot be read as an Excel workbook: {cause}"))
}

/// The sheet that `--sheet` names, the only one with cells, or the only one with the wanted columns.
fn choose_sheet(
    workbook: &mut Workbook,
    file: &FileInfo,
    options: &InputOptions,
    wanted: &Wanted,
) -> Result<Sheet> {
    let all = workbook.sheets_metadata().to_vec();
    let listed = listing(all.iter().map(|sheet| &sheet.name), 20);
    if let Some(name) = &options.sheet {
        let found = all
            .iter()
            .find(|sheet| sheet.name.to_lowercase() == name.to_lowercase());
        let found = found.ok_or_else(|| {
            file.error(format!(
                "no sheet {} (--sheet); it has {listed}",
                excerpt(name)
            ))
        })?;
        return read_sheet(workbook, &found.name, file);
    }
    let mut sheets = Vec::new();
    for sheet in all
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
    {
        sheets.push(read_sheet(workbook, &sheet.name, file)?);
    }
    sheets.retain(|sheet| !sheet.rows.is_empty());
    if sheets.is_empty() {
        return Err(file.error("every visible sheet is empty"));
    } else if sheets.len() > 1 {
        sheets.retain(|sheet| known_header(&sheet.sample, wanted).is_some());
    }
    let only = <[Sheet; 1]>::try_from(sheets).map(|[sheet]| sheet);
    only.map_err(|_| file.error(format!("choose one of the sheets {listed} with --sheet")))
}

fn read_sheet(workbook: &mut Workbook, name: &str, file: &FileInfo) -> Result<Sheet> {
    let mut cells = workbook
        .worksheet_cells_reader(name)
        .map_err(|error| unreadable(file, &error))?;
    let mut rows: Vec<Row> = Vec::new();
    let (mut bytes, mut width) = (0, 1);
    while let Some(cell) = cells
        .next_cell()
        .map_err(|error| unreadable(file, &error))?
    {
        let ((row, column), text) = (cell.get_position(), spell(cell.get_value()));
        bytes += text.len() + size_of::<String>();
        if row >= MAX_ROWS || column >= MAX_COLUMNS || bytes > MAX_TEXT_BYTES {
            return Err(file
                .error("a sheet is larger than Excel allows or holds over 1 GiB; save it as CSV"));
        } else if text.trim().is_empty() {
            continue;
        }
        let (number, cell) = (u64::from(row) + 1, (column as usize, text));
        width = width.max(cell.0 + 1);
        match rows.last_mut().filter(|last| last.number == number) {
            Some(last) => last.cells.push(cell),
            None => rows.push(Row {
                number,
                cells: vec![cell],
            }),
        }
    }
    let record = |row: &Row| Record {
        line: row.number,
        next_line: row.number + 1,
        cells: (0..width)
            .map(|column| row.get(column).trim().to_owned())
            .collect(),
    };
    let sample = rows
        .iter()
        .take((SAMPLE_CELLS / width).max(32))
        .map(record)
        .collect();
    Ok(Sheet {
        name: name.to_owned(),
        rows,
        sample,
    })
}

fn spell(value: &DataRef<'_>) -> String {
    match value {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        // A formula that failed, such as #DIV/0!, has no value.
        DataRef::Error(_) => "#N/A".to_owned(),
        DataRef::Empty => String::new(),
    }
}

/// In a single column an empty row is an empty cell, and leaving it out would shift the rest.
fn with_gaps(rows: Vec<Row>, first: u64) -> Vec<Row> {
    let mut all = Vec::new();
    for row in rows {
        all.extend((first + all.len() as u64..row.number).map(|number| Row {
            number,
            cells: Vec::new(),
        }));
        all.push(row);
    }
    all
}

impl Reader for std::vec::IntoIter<Row> {
    fn next_block(&mut self, columns: &[usize]) -> Result<Option<Block>> {
        let (rows, columns): (Vec<_>, _) = (self.take(BLOCK_ROWS).collect(), columns.to_vec());
        if rows.is_empty() {
            return Ok(None);
        }
        Ok(lazy_block(move || {
            let numbers = Rows::Each(Vec::from_iter(rows.iter().map(|row| row.number)).into());
            let cells =
                |&column: &usize| Column::from_iter(rows.iter().map(|row| Some(row.get(column))));
            Ok(columns
                .iter()
                .map(|column| cells(column).on_rows(numbers.clone()))
                .collect())
        }))
    }
}

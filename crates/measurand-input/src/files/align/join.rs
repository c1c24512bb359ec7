//! Files joined by a key. Their chosen columns are held in memory.

use std::ops::Range;
use std::sync::Arc;

use measurand_metrics::progress::Progress;
use rayon::prelude::*;

use super::keys::KeyIndex;
use super::{Job, Pick, Plan, key};
use crate::column::{Rows, TextBuilder};
use crate::files::format::Part;
use crate::files::table::Feed;
use crate::files::{Batch, Content};
use crate::{Cell, Column, Error, Result, Unmatched, Values, excerpt, listing};

const BATCH_ROWS: usize = 4096;

/// A row of a file: its part, and its row in that.
type Place = (u32, u32);

pub(crate) struct Join {
    joined: Arc<Joined>,
    next: usize,
    /// What was done with unmatched keys.
    pub notes: Vec<String>,
}

struct Joined {
    plan: Arc<Plan>,
    files: Vec<File>,
    /// For each file, where it has each row of the result.
    places: Vec<Vec<Option<Place>>>,
}

struct File {
    name: String,
    parts: Vec<Part>,
}

impl File {
    fn read(mut feed: Feed, progress: &Progress) -> Result<Self> {
        let mut parts = Vec::new();
        loop {
            let blocks = feed.next_blocks(32);
            if blocks.is_empty() {
                break;
            }
            let parsed: Vec<_> = blocks
                .into_par_iter()
                .flat_map_iter(|block| block)
                .collect();
            parts.extend(parsed.into_iter().collect::<Result<Vec<_>>>()?);
            progress.check()?;
        }
        match parts.is_empty() {
            true => Err(feed.file.error("the file has no rows")),
            false => Ok(Self {
                name: feed.file.name,
                parts,
            }),
        }
    }

    fn cell(&self, column: usize, (part, row): Place) -> (&Column<'static>, usize) {
        (&self.parts[part as usize][column], row as usize)
    }
}

/// Every key of every file, in the order in which they are first seen.
struct Keys<'f> {
    index: KeyIndex<'f>,
    places: Vec<Vec<Option<Place>>>,
}

impl<'f> Keys<'f> {
    fn index(files: &'f [File], plan: &Plan, progress: &Progress) -> Result<Self> {
        let rows = files[0].parts.iter().map(|part| part[0].len()).sum();
        let mut all = Self {
            index: KeyIndex::with_capacity(rows),
            places: Vec::new(),
        };
        for (file, at) in files.iter().zip(&plan.keys) {
            all.add(file, at.column, progress)?;
        }
        for places in &mut all.places {
            places.resize(all.index.keys.len(), None);
        }
        Ok(all)
    }

    fn add(&mut self, file: &'f File, column: usize, progress: &Progress) -> Result<()> {
        // Looking keys up waits for memory, so it is done apart, on all threads.
        let columns = file.parts.par_iter().map(|part| &part[column]);
        let known: Vec<_> = columns.map(|ids| self.find(ids)).collect();
        let mut places = vec![None; self.index.keys.len()];
        for ((index, part), known) in (0..).zip(&file.parts).zip(known) {
            progress.check()?;
            let ids = &part[column];
            for row in 0..ids.len() {
                let joined = match known.get(row) {
                    Some(&Some(joined)) => joined,
                    _ => self.insert(ids, row)?,
                } as usize;
                places.resize(self.index.keys.len(), None);
                if let Some(earlier) = places[joined].replace((index, row as u32)) {
                    let (first, first_row) = file.cell(column, earlier);
                    let (id, first) = (excerpt(&self.index.keys[joined]), first.place(first_row));
                    let problem = format!("duplicate key {id} (--id); it is also at {first}");
                    return Err(ids.error(row, problem));
                }
            }
        }
        self.places.push(places);
        Ok(())
    }

    /// The number of each key that an earlier file has, or nothing if there is no such file.
    fn find(&self, ids: &Column) -> Vec<Option<u32>> {
        let rows = if self.places.is_empty() { 0 } else { ids.len() };
        let wanted = Vec::from_iter((0..rows).map(|row| key(ids, row)));
        self.index.find_all(&wanted)
    }

    fn insert(&mut self, ids: &'f Column, row: usize) -> Result<u32> {
        match key(ids, row) {
            id if id.is_empty() => Err(ids.error(row, "the key (--id) is empty")),
            id => Ok(self.index.insert(id)),
        }
    }

    /// For each file that lacks keys among `rows`, a sentence that names them.
    fn lacking(&self, files: &[File], rows: impl Fn(usize) -> bool) -> Vec<String> {
        let sentence = |(file, places): (&File, &Vec<Option<Place>>)| {
            let absent: Vec<_> = (0..places.len())
                .filter(|&row| places[row].is_none() && rows(row))
                .collect();
            let holder = self
                .places
                .iter()
                .position(|places| absent.first().is_some_and(|&row| places[row].is_some()))?;
            let ids = listing(absent.iter().map(|&row| &self.index.keys[row]), 5);
            Some(format!(
                "{} lacks {} key(s) found in {}: {ids}",
                file.name,
                absent.len(),
                files[holder].name
            ))
        };
        files
            .iter()
            .zip(&self.places)
            .filter_map(sentence)
            .collect()
    }
}

impl Join {
    pub fn new(feeds: Vec<Feed>, plan: Arc<Plan>, progress: &Progress) -> Result<Self> {
        let files: Vec<_> = feeds
            .into_iter()
            .map(|feed| File::read(feed, progress))
            .collect::<Result<_>>()?;
        let keys = Keys::index(&files, &plan, progress)?;
        // The truth is chosen first, so without files of it, it is in the first slot.
        let holders: Vec<_> = match plan.references {
            0 => plan.slots[0].iter().map(|at| at.table).collect(),
            references => (0..references).collect(),
        };
        let keep = |row: usize| match plan.unmatched {
            Unmatched::Empty => holders
                .iter()
                .any(|&table| keys.places[table][row].is_some()),
            _ => keys.places.iter().all(|places| places[row].is_some()),
        };
        let kept: Vec<_> = (0..keys.index.keys.len())
            .filter(|&row| keep(row))
            .collect();
        let left_out = keys.lacking(&files, |row| !keep(row));
        if kept.is_empty() {
            return Err(Error::Usage(format!(
                "the files share no key: {}",
                left_out.join("; ")
            )));
        } else if plan.unmatched == Unmatched::Error && !left_out.is_empty() {
            return Err(Error::Usage(format!(
                "{}; pass --unmatched empty or --unmatched drop to go on",
                left_out.join("; ")
            )));
        }
        let emptied = keys
            .lacking(&files, keep)
            .into_iter()
            .map(|lack| format!("{lack}; they count as empty"));
        let notes = emptied
            .chain(
                left_out
                    .iter()
                    .map(|lack| format!("{lack}; they are left out")),
            )
            .collect();
        let places = keys
            .places
            .iter()
            .map(|places| kept.iter().map(|&row| places[row]).collect())
            .collect();
        Ok(Self {
            joined: Arc::new(Joined {
                plan,
                files,
                places,
            }),
            next: 0,
            notes,
        })
    }

    /// Up to `count` jobs; none at the end.
    pub fn next_jobs(&mut self, count: usize) -> Vec<Job> {
        let total = self.joined.places[0].len();
        let starts = (self.next..total).step_by(BATCH_ROWS).take(count);
        self.next = total.min(self.next + count * BATCH_ROWS);
        let job = |start: usize| -> Job {
            let joined = Arc::clone(&self.joined);
            Box::new(std::iter::once_with(move || {
                joined.batch(start..total.min(start + BATCH_ROWS))
            }))
        };
        starts.map(job).collect()
    }
}

impl Joined {
    fn batch(&self, rows: Range<usize>) -> Result<Batch> {
        let column = |table, column| {
            let mut at = Pick { table, column };
            // All files' keys are alike, and the first's lie in order.
            if self.plan.keys.contains(&at)
                && !self.plan.slots.iter().any(|slot| slot.contains(&at))
            {
                at = self.plan.keys[0];
            }
            // A row that one file lacks takes its key and its truth from another.
            let mut groups = self.plan.slots.iter().chain([&self.plan.keys]);
            self.gather(
                at,
                groups
                    .find(|group| group.contains(&at))
                    .map_or(&[], Vec::as_slice),
                rows.clone(),
            )
        };
        let part = |(table, file): (usize, &File)| {
            (0..file.parts[0].len())
                .map(|at| column(table, at))
                .collect()
        };
        self.plan.batch(
            &self
                .files
                .iter()
                .enumerate()
                .map(part)
                .collect::<Vec<Part>>(),
        )
    }

    fn gather(&self, own: Pick, others: &[Pick], rows: Range<usize>) -> Column<'static> {
        let find = |at: &Pick, row: usize| {
            Some(self.files[at.table].cell(at.column, self.places[at.table][row]?))
        };
        let absent = match self.plan.content {
            Content::Labels | Content::LabelSets => Cell::Null,
            Content::Sentences => Cell::Text("".into()),
        };
        let found = |row| [own].iter().chain(others).find_map(|at| find(at, row));
        let text = |row| found(row).and_then(|(column, row)| Some(column.as_strs()?[row]));
        let cell = |row| found(row).map_or(absent.clone(), |(column, row)| column.cell(row));
        let mut column = match rows.clone().map(text).collect::<Option<Vec<_>>>() {
            Some(texts) => texts.into_iter().map(Some).collect(),
            None => column_of(rows.clone().map(cell).collect()),
        };
        let lines =
            rows.map(|row| find(&own, row).map_or(0, |(column, row)| column.origin.rows.line(row)));
        column.origin = self.files[own.table].parts[0][own.column]
            .origin
            .with_rows(Rows::Each(Vec::from_iter(lines).into()));
        column
    }
}

/// Cells of any kinds as text or, if some are lists or objects, as JSON.
fn column_of(cells: Vec<Cell>) -> Column<'static> {
    if cells
        .iter()
        .any(|cell| matches!(cell, Cell::Json(_) | Cell::List(_)))
    {
        let mut json = TextBuilder::default();
        cells
            .iter()
            .for_each(|cell| json.push(Some(&cell.to_json())));
        return json.finish(Values::Json);
    }
    let text = |cell| match cell {
        Cell::Float(value) if value.is_nan() => None,
        cell => cell.into_text(),
    };
    cells.into_iter().map(text).collect()
}

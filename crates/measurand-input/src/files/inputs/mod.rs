//! The files of one run, and the columns chosen from them.

mod checks;
mod roles;

use std::io::IsTerminal;
use std::path::Path;

use measurand_metrics::progress::Progress;

use super::align::{Pick, Plan};
use super::bytes::is_stdin;
use super::role::{is_index, is_key};
use super::{Batches, Content, Slot, Table};
use crate::{Error, Format, InputOptions, Result, Unmatched};

/// One system's column.
#[derive(Clone, Debug)]
pub struct System {
    /// From its column or its file.
    pub name: String,
    /// Where batches hold it.
    pub slot: Slot,
}

/// The files of one run. Choose columns, each of which gives a [`Slot`], and then [`stream`] them.
///
/// ```no_run
/// use measurand_input::{Content, Error, InputOptions, Inputs, Role};
///
/// let options = InputOptions::default();
/// let mut inputs = Inputs::open(&["gold.txt"], &["a.csv"], &options, Content::Labels, &[])?;
/// let truth = inputs.truth(&[])?[0];
/// let pred = inputs.systems(&Role::PREDICTION, &[])?[0].slot;
/// for batch in inputs.stream(&Default::default())? {
///     let batch = batch?;
///     println!("{:?} {:?}", batch[truth].text(0)?, batch[pred].text(0)?);
/// }
/// # Ok::<(), Error>(())
/// ```
///
/// [`stream`]: Self::stream
pub struct Inputs {
    tables: Vec<Table>,
    /// How many of the tables, from the first, are files of truth.
    references: usize,
    options: InputOptions,
    content: Content,
    /// The columns that the user named and that are not yet chosen, which are never guessed.
    reserved: Vec<String>,
    /// Each table's key column, if the files are joined.
    keys: Option<Vec<usize>>,
    slots: Vec<Chosen>,
    /// What was used for what.
    uses: Vec<(String, Slot)>,
}

/// A table's column, and those of other tables that must agree with it.
struct Chosen {
    at: Pick,
    copies: Vec<Pick>,
}

impl Inputs {
    /// Opens the files of truth (`-r`) and the other files, or standard input if there are none.
    /// `columns` are all those that the user named under any flag but `--id`.
    pub fn open(
        references: &[impl AsRef<Path>],
        files: &[impl AsRef<Path>],
        options: &InputOptions,
        content: Content,
        columns: &[&str],
    ) -> Result<Self> {
        let mut paths: Vec<&Path> = references.iter().map(AsRef::as_ref).collect();
        paths.extend(files.iter().map(AsRef::as_ref));
        if files.is_empty() {
            if std::io::stdin().is_terminal() {
                return Err(Error::Usage(
                    "name a file to score, or pipe one in".to_owned(),
                ));
            }
            paths.push(Path::new("-"));
        }
        if paths.iter().filter(|path| is_stdin(path)).count() > 1 {
            return Err(Error::Usage(
                "standard input (-) can be only one of the files".to_owned(),
            ));
        }
        let tables = paths
            .iter()
            .map(|path| Table::open(path, options, content, columns));
        Self::new(
            tables.collect::<Result<_>>()?,
            references.len(),
            options,
            content,
            columns,
        )
    }

    /// As [`open`](Self::open), for open tables of which the first `references` are files of truth.
    pub fn new(
        mut tables: Vec<Table>,
        references: usize,
        options: &InputOptions,
        content: Content,
        columns: &[&str],
    ) -> Result<Self> {
        checks::no_hidden_ids(&tables)?;
        checks::no_hidden_headers(&tables)?;
        let keys = checks::keys(&mut tables, options)?;
        checks::options_apply(&tables, options, keys.is_some())?;
        Ok(Self {
            tables,
            references,
            options: options.clone(),
            content,
            reserved: columns.iter().map(|&name| name.to_owned()).collect(),
            keys,
            slots: Vec::new(),
            uses: Vec::new(),
        })
    }

    /// The files of truth, and then the others.
    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// How many of the tables are files of truth.
    pub fn reference_count(&self) -> usize {
        self.references
    }

    /// Chooses a column of a table, both counted from 0.
    pub fn select(&mut self, table: usize, column: usize) -> Slot {
        let at = Pick { table, column };
        Slot(
            self.slots
                .iter()
                .position(|slot| slot.at == at)
                .unwrap_or_else(|| {
                    self.slots.push(Chosen {
                        at,
                        copies: Vec::new(),
                    });
                    self.slots.len() - 1
                }),
        )
    }

    /// Chooses the column of a table that `flag` names, or fails with a list of its columns.
    pub fn find_in(&mut self, table: usize, flag: &str, name: &str) -> Result<Slot> {
        match self.tables[table].find(flag, name)? {
            Some(column) => Ok(self.select(table, column)),
            None => Err(self.tables[table].no_column(flag, name)),
        }
    }

    /// Chooses the column that a flag such as `--by` names, from the first file that has it.
    pub fn column(&mut self, flag: &str, name: &str) -> Result<Slot> {
        let mut found = None;
        for table in 0..self.tables.len() {
            if found.is_none() && self.tables[table].format() != Format::Lines {
                found = self.tables[table]
                    .find(flag, name)?
                    .map(|column| self.select(table, column));
            }
        }
        let slot = found.ok_or_else(|| self.in_no_file(0..self.tables.len(), flag, name))?;
        self.uses
            .push((flag.trim_start_matches('-').to_owned(), slot));
        Ok(slot)
    }

    /// A table's columns that are not chosen, not named by the user, and not an index or a key.
    pub fn unused(&mut self, table: usize) -> Vec<usize> {
        let taken = self.taken(table);
        let names = self.tables[table].names();
        let is_free = |column: &usize| !taken.contains(column) && is_data(&names[*column]);
        (0..names.len()).filter(is_free).collect()
    }

    /// The table that a slot comes from, and its column's name.
    pub fn origin(&self, slot: Slot) -> (usize, &str) {
        let Pick { table, column } = self.slots[slot.0].at;
        (table, self.tables[table].column_name(column))
    }

    /// Which columns were used for what, as in `truth: "y_true"; predictions: "y_pred"`.
    /// `None` if the files are all plain lines or transcripts.
    pub fn description(&self) -> Option<String> {
        let mut parts: Vec<(&str, Vec<String>)> = Vec::new();
        for (purpose, slot) in &self.uses {
            let (table, column) = self.origin(*slot);
            let Some(column) = self.describe(&self.tables[table], column) else {
                continue;
            };
            match parts.last_mut().filter(|(last, _)| last == purpose) {
                Some((_, columns)) => columns.push(column),
                None => parts.push((purpose, vec![column])),
            }
        }
        let parts: Vec<_> = parts
            .iter()
            .map(|(purpose, columns)| format!("{purpose}: {}", columns.join(", ")))
            .collect();
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    fn describe(&self, table: &Table, column: &str) -> Option<String> {
        let mut text = match table.format() {
            Format::Kaldi | Format::Trn => return None,
            Format::Lines if !table.has_header() => return None,
            _ if table.has_header() => crate::excerpt(column),
            _ => format!("column {column}"),
        };
        if let Some(sheet) = &table.schema.sheet {
            text += &format!(" on sheet {}", crate::excerpt(sheet));
        }
        if self.tables.len() > 1 {
            text += &format!(" in {}", table.name());
        }
        Some(text)
    }

    /// Starts to read the chosen columns, reporting progress in bytes.
    pub fn stream(mut self, progress: &Progress) -> Result<Batches> {
        let unjoined = match self.keys {
            Some(_) => Vec::new(),
            None => checks::shared_keys(&self.tables, |pick| {
                self.slots.iter().any(|slot| slot.at == pick)
            }),
        };
        let mut columns = vec![Vec::new(); self.tables.len()];
        let mut position = |Pick { table, column }| {
            let chosen: &mut Vec<usize> = &mut columns[table];
            chosen.push(column);
            Pick {
                table,
                column: chosen.len() - 1,
            }
        };
        let keys = self.keys.take().into_iter().flatten().enumerate();
        let plan = Plan {
            keys: keys
                .map(|(table, column)| position(Pick { table, column }))
                .collect(),
            slots: self
                .slots
                .iter()
                .map(|slot| {
                    std::iter::once(&slot.at)
                        .chain(&slot.copies)
                        .map(|&at| position(at))
                        .collect()
                })
                .collect(),
            unjoined: unjoined
                .into_iter()
                .map(|(pair, certain)| (pair.map(&mut position), certain))
                .collect(),
            references: self.references,
            unmatched: self.options.unmatched.unwrap_or(Unmatched::Error),
            content: self.content,
        };
        let feed = |(table, columns): (Table, &Vec<usize>)| match columns.is_empty() {
            true => Err(table.file.error(format!(
                "none of the file's columns is used; {}",
                table.listing()
            ))),
            false => Ok(table.into_feed(columns)),
        };
        let feeds = self
            .tables
            .into_iter()
            .zip(&columns)
            .map(feed)
            .collect::<Result<_>>()?;
        Batches::new(feeds, plan, progress)
    }

    /// The columns of a table that have a use already, or that the user named for one.
    fn taken(&mut self, table: usize) -> Vec<usize> {
        let picks = self
            .slots
            .iter()
            .flat_map(|slot| slot.copies.iter().chain([&slot.at]));
        let mut taken: Vec<_> = picks
            .filter(|at| at.table == table)
            .map(|at| at.column)
            .collect();
        taken.extend(self.keys.as_ref().map(|keys| keys[table]));
        let is_reference = table < self.references;
        let table = &mut self.tables[table];
        for name in &self.reserved {
            // A failure here is reported when the column is chosen under its own flag.
            let found = if is_reference {
                table.find_by_name("", name)
            } else {
                table.find("", name)
            };
            taken.extend(found.ok().flatten());
        }
        taken
    }

    fn in_no_file(&self, tables: std::ops::Range<usize>, flag: &str, name: &str) -> Error {
        match &self.tables[tables] {
            [table] => table.no_column(flag, name),
            tables => {
                let files: Vec<_> = tables
                    .iter()
                    .map(|table| format!("\n  {}: {}", table.name(), table.listing()))
                    .collect();
                Error::Usage(format!(
                    "no file has a column {} for {flag}:{}",
                    crate::excerpt(name),
                    files.concat()
                ))
            }
        }
    }
}

fn is_data(name: &str) -> bool {
    !is_index(name) && !is_key(name)
}

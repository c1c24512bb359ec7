//! Which columns hold the truth, and which hold each system's output.

use std::ops::Range;

use super::{Inputs, System, is_data};
use crate::files::align::Pick;
use crate::files::naming::{distinct, names_from_paths};
use crate::files::role::{NEUTRAL, is_plainly_truth, plain};
use crate::files::{Role, Slot};
use crate::{Error, Format, Result};

impl Inputs {
    /// Chooses the truth: the columns in `names`, or else the one with a usual name.
    ///
    /// Each file of truth gives its own slots. Without such files the truth is in the other
    /// tables, and all that hold it must agree.
    pub fn truth(&mut self, names: &[String]) -> Result<Vec<Slot>> {
        let role = &Role::TRUTH;
        self.release(names);
        let slots = if self.references > 0 {
            let picks = self.pick(0..self.references, role, names, true)?;
            picks
                .iter()
                .map(|at| self.select(at.table, at.column))
                .collect()
        } else if names.is_empty() {
            vec![self.shared_truth(None)?]
        } else {
            names
                .iter()
                .map(|name| self.shared_truth(Some(name)))
                .collect::<Result<_>>()?
        };
        self.uses
            .extend(slots.iter().map(|&slot| ("truth".to_owned(), slot)));
        Ok(slots)
    }

    /// As [`truth`](Self::truth), where the user named `outputs` as the systems' columns. That says
    /// nothing about a file of truth, whose own column often has the same name.
    pub fn truth_beside(&mut self, outputs: &[String], names: &[String]) -> Result<Vec<Slot>> {
        let elsewhere = if self.references > 0 { outputs } else { &[] };
        self.guessing_among(elsewhere, |inputs| inputs.truth(names))
    }

    /// Lets `choose` guess the columns in `names` too, although the user named them for something else.
    pub fn guessing_among<T>(
        &mut self,
        names: &[String],
        choose: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let released = self.release(names);
        let chosen = choose(self);
        self.reserved.extend(released);
        chosen
    }

    /// Chooses the systems: in each file that is not of truth, the columns in `names`, or else
    /// the one with a usual name for `role`, or else the only one left.
    pub fn systems(&mut self, role: &Role, names: &[String]) -> Result<Vec<System>> {
        self.choose_systems(role, names, true)
    }

    /// As [`systems`](Self::systems), but without `names` it is no error if no file has such a column.
    pub fn find_systems(&mut self, role: &Role, names: &[String]) -> Result<Vec<System>> {
        self.choose_systems(role, names, false)
    }

    fn choose_systems(
        &mut self,
        role: &Role,
        names: &[String],
        required: bool,
    ) -> Result<Vec<System>> {
        self.release(names);
        let picks = self.pick(self.references..self.tables.len(), role, names, required)?;
        let mut systems = Vec::new();
        for (name, at) in self.system_names(&picks).into_iter().zip(picks) {
            let slot = self.select(at.table, at.column);
            self.uses.push((role.noun.to_owned(), slot));
            systems.push(System { name, slot });
        }
        Ok(systems)
    }

    fn system_names(&self, picks: &[Pick]) -> Vec<String> {
        let files = &self.tables[self.references..];
        let file_names =
            names_from_paths(&files.iter().map(|table| table.name()).collect::<Vec<_>>());
        let name = |at: &Pick| {
            let (file, column) = (
                &file_names[at.table - self.references],
                self.tables[at.table].column_name(at.column),
            );
            match picks.iter().filter(|other| other.table == at.table).count() {
                1 => file.clone(),
                _ if files.len() == 1 => column.to_owned(),
                _ => format!("{file}:{column}"),
            }
        };
        distinct(picks.iter().map(name).collect())
    }

    /// Lets the columns that were named for one flag be guessed, in other files, for another.
    /// Returns those that were reserved.
    fn release(&mut self, names: &[String]) -> Vec<String> {
        let release = |name: &String| {
            let at = self.reserved.iter().position(|reserved| reserved == name)?;
            Some(self.reserved.remove(at))
        };
        names.iter().filter_map(release).collect()
    }

    /// At least one column of each table or, unless `required`, none at all.
    fn pick(
        &mut self,
        tables: Range<usize>,
        role: &Role,
        names: &[String],
        required: bool,
    ) -> Result<Vec<Pick>> {
        let mut picks = Vec::new();
        for name in names {
            let found = self.find_everywhere(tables.clone(), role, Some(name))?;
            if found.is_empty() {
                return Err(self.in_no_file(tables, role.flag, name));
            }
            picks.extend(found);
        }
        let mut lacking = None;
        for table in tables {
            if picks.iter().any(|at: &Pick| at.table == table) {
                continue;
            }
            let guessed = match names.first() {
                None => self.guess(table, role, required)?,
                Some(_) if self.tables[table].format() == Format::Lines => {
                    self.only_column(table)?
                }
                Some(name) => return Err(self.tables[table].no_column(role.flag, name)),
            };
            match guessed {
                Some(column) => picks.push(Pick { table, column }),
                None => lacking = lacking.or(Some(table)),
            }
        }
        if let Some(table) = lacking.filter(|_| required || !picks.is_empty()) {
            let may_be_truth =
                self.references == 0 && self.tables.len() > 1 && *role == Role::PREDICTION;
            let hint = if may_be_truth {
                ", or put -r before a file that holds only the truth"
            } else {
                ""
            };
            return Err(self.not_found(table, role, hint));
        }
        picks.sort_by_key(|at| at.table);
        Ok(picks)
    }

    /// The column with this name, or else a usual one, in each table that has it.
    fn find_everywhere(
        &mut self,
        tables: Range<usize>,
        role: &Role,
        name: Option<&str>,
    ) -> Result<Vec<Pick>> {
        let mut picks = Vec::new();
        for table in tables {
            let column = match name {
                Some(name) => self.tables[table].find(role.flag, name)?,
                None => self.usual(table, role, &role.names)?,
            };
            picks.extend(column.map(|column| Pick { table, column }));
        }
        Ok(picks)
    }

    fn shared_truth(&mut self, name: Option<&str>) -> Result<Slot> {
        let (role, tables) = (&Role::TRUTH, 0..self.tables.len());
        let picks = self.find_everywhere(tables.clone(), role, name)?;
        let Some((first, copies)) = picks.split_first() else {
            return Err(match name {
                Some(name) => self.in_no_file(tables, role.flag, name),
                None => self.not_found(0, role, ", or a file of it with -r"),
            });
        };
        let slot = self.select(first.table, first.column);
        self.slots[slot.0].copies = copies.to_vec();
        Ok(slot)
    }

    fn guess(&mut self, table: usize, role: &Role, required: bool) -> Result<Option<usize>> {
        if let Some(column) = self.usual(table, role, &role.names)? {
            return Ok(Some(column));
        }
        // A file that plays one part alone may call its column anything.
        let is_separate = self.references > 0
            || self.slots.iter().all(|slot| {
                slot.copies
                    .iter()
                    .chain([&slot.at])
                    .all(|at| at.table != table)
            });
        let is_labels = [Role::TRUTH, Role::PREDICTION].contains(role);
        if !is_separate || !is_labels && !required {
            return Ok(None);
        }
        if *role == Role::PREDICTION
            && self.references > 0
            && let Some(column) = self.like_truth(table)?
        {
            return Ok(Some(column));
        }
        let left = self.only_column(table)?;
        if *role == Role::TRUTH {
            return left.map_or_else(
                || self.usual(table, role, &[&["text"]]),
                |left| Ok(Some(left)),
            );
        }
        // What is left beside a column of scores, say, may be a note or a copy of the truth.
        let names = self.tables[table].names();
        let is_alone = names.iter().filter(|name| is_data(name)).count() == 1;
        Ok(left.filter(|&left| is_alone || required && !is_plainly_truth(&names[left])))
    }

    /// A separate file's predictions under a neutral name, or the truth's if that is no usual one.
    fn like_truth(&mut self, table: usize) -> Result<Option<usize>> {
        let truth = self.uses.iter().find(|(purpose, _)| purpose == "truth");
        let truth = truth
            .map(|&(_, slot)| plain(self.origin(slot).1))
            .unwrap_or_default();
        let is_copy = is_plainly_truth(&truth);
        let same = [truth.as_str()];
        self.usual(
            table,
            &Role::PREDICTION,
            &[if is_copy { &[] } else { &same }, NEUTRAL],
        )
    }

    fn usual(&mut self, table: usize, role: &Role, tiers: &[&[&str]]) -> Result<Option<usize>> {
        let taken = self.taken(table);
        let mut found = tiers
            .iter()
            .map(|names| self.tables[table].find_usual(role, names, &taken));
        found.find_map(Result::transpose).transpose()
    }

    fn only_column(&mut self, table: usize) -> Result<Option<usize>> {
        match self.unused(table)[..] {
            [column] => self.tables[table].by_position(column).map(Some),
            _ => Ok(None),
        }
    }

    fn not_found(&self, table: usize, role: &Role, alternative: &str) -> Error {
        let (table, Role { noun, flag, .. }) = (&self.tables[table], role);
        table.file.error(format!(
            "found no column of {noun}; name one with {flag}{alternative} ({})",
            table.listing()
        ))
    }
}

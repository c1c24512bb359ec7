//! The labels, lists, groups and clusters that codes stand for.

use std::borrow::Cow;
use std::hash::Hash;

use measurand_input::{Cell, Column, excerpt, is_missing_text};
use measurand_metrics::classification::summary::Answer;
use measurand_metrics::classification::{label, spans};
use serde::{Deserialize, Serialize};

use super::Set;
use crate::classification::Options;
use crate::{Result, keys};

/// The code of no value, in every dictionary.
pub const MISSING: u32 = 0;

/// Dictionaries, in the order first seen. They may hold entries that no scored row has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Names {
    /// Canonical labels, or tags.
    pub labels: Set<String>,
    /// Lists of labels as they were written: multilabel answers, or sentences.
    pub lists: Set<Vec<u32>>,
    pub groups: Set<String>,
    pub clusters: Set<String>,
    /// Whether 0 or 1 was ever written as a number, and not only as `false` or `true`.
    pub has_digits: bool,
}

/// The code in one set of dictionaries of each code of another.
pub struct Recoding {
    pub answers: Vec<u32>,
    pub groups: Vec<u32>,
    pub clusters: Vec<u32>,
}

impl Default for Names {
    fn default() -> Self {
        let blank = || Set::from_iter([String::new()]);
        Self {
            labels: blank(),
            lists: Set::from_iter([vec![MISSING]]),
            groups: blank(),
            clusters: blank(),
            has_digits: false,
        }
    }
}

fn intern<T: Hash + Eq>(set: &mut Set<T>, value: T) -> u32 {
    set.insert_full(value).0 as u32
}

fn intern_text(set: &mut Set<String>, text: &str) -> u32 {
    set.get_index_of(text)
        .map_or_else(|| intern(set, text.to_owned()), |code| code as u32)
}

/// The labels of indicator columns that have these `names`, or none.
pub fn of_columns(names: &[String], width: usize, options: &Options) -> Vec<String> {
    match names {
        [] if options.labels.len() == width => options.labels.clone(),
        [] => (0..width).map(|column| column.to_string()).collect(),
        _ => names
            .iter()
            .map(|name| label::canonical(name).into_owned())
            .collect(),
    }
}

/// A cell as text, with `1,0` as `1.0` where the file has decimal commas.
fn text<'c>(column: &'c Column, row: usize) -> Result<Option<Cow<'c, str>>> {
    let with_point = |text: &str| {
        Some(text.replacen(',', ".", 1)).filter(|text| label::number(text.trim()).is_some())
    };
    Ok(column.text(row)?.map(
        |text| match column.has_decimal_commas().then(|| with_point(&text)) {
            Some(Some(number)) => number.into(),
            _ => text,
        },
    ))
}

/// Refuses a cell that holds, or spells, more than a label.
fn refuse_several(column: &Column, row: usize, options: &Options) -> Result<()> {
    const LISTS: &str = "expected one label, found a list; \
        lists of labels need --multilabel, of tags --spans, and of scores --class-scores";
    let problem = match column.cell(row) {
        Cell::Json(json) if json.starts_with('{') => {
            "expected one label, found an object; name its field by a dotted path, as in output.label"
        }
        Cell::List(_) | Cell::Json(_) => LISTS,
        // `[unk]` and the range `[0, 10]` are labels.
        Cell::Text(text) if text.starts_with('[') && options.labels.is_empty() => {
            let is_quoted = text[1..].starts_with(['\'', '"']);
            match column.list(row) {
                Some(items) if is_quoted || items.len() > 2 => LISTS,
                _ => return Ok(()),
            }
        }
        _ => return Ok(()),
    };
    Err(column.error(row, problem).into())
}

impl Names {
    /// The code of a row's answer.
    pub fn answer(&mut self, column: &Column, row: usize, options: &Options) -> Result<u32> {
        if options.answer() == Answer::Label {
            refuse_several(column, row, options)?;
            return Ok(text(column, row)?.map_or(MISSING, |text| self.label(&text, options)));
        }
        let list = self.list(column, row, options)?;
        if options.spans {
            let mut tags = list
                .iter()
                .filter(|&&code| code != MISSING)
                .map(|&code| &self.labels[code as usize]);
            if let Some(tag) = tags.find(|tag| !is_tag(tag, options)) {
                return Err(column.error(row, not_a_tag(tag)).into());
            }
        }
        Ok(self.add_list(&list))
    }

    /// The code of a label, which may be [`MISSING`] unless the options name it.
    pub fn label(&mut self, text: &str, options: &Options) -> u32 {
        let name = label::canonical(text);
        let is_named =
            || options.ignores(&name) || options.labels.contains(&options.fold(&name).into_owned());
        if is_missing_text(&name) && !is_named() {
            return MISSING;
        }
        self.has_digits |= matches!(&*name, "0" | "1") && label::boolean(text.trim()).is_none();
        intern_text(&mut self.labels, &name)
    }

    /// The code of an indicator column's label.
    pub fn column_label(&mut self, name: &str) -> u32 {
        self.has_digits = true;
        intern_text(&mut self.labels, name)
    }

    /// The code of a list, which is [`MISSING`] if any of its labels is.
    pub fn add_list(&mut self, labels: &[u32]) -> u32 {
        if labels.contains(&MISSING) {
            return MISSING;
        }
        let known = self.lists.get_index_of(labels).map(|code| code as u32);
        known.unwrap_or_else(|| intern(&mut self.lists, labels.to_vec()))
    }

    /// The labels of a list, or of text that separates them: tags by spaces, others by `,`, `;` or `|`.
    fn list(&mut self, column: &Column, row: usize, options: &Options) -> Result<Vec<u32>> {
        if let Some(items) = column.list(row) {
            let item = |at| {
                Ok(items
                    .text(at)?
                    .map_or(MISSING, |text| self.label(&text, options)))
            };
            return (0..items.len()).map(item).collect();
        }
        let Some(text) = column.text(row)? else {
            return Ok(vec![MISSING]);
        };
        let separates = |c: char| {
            if options.spans {
                c.is_whitespace()
            } else {
                ",;|".contains(c)
            }
        };
        let parts = text.split(separates).filter(|part| !part.trim().is_empty());
        Ok(parts.map(|part| self.label(part, options)).collect())
    }

    pub fn group(&mut self, column: &Column, row: usize) -> Result<u32> {
        Ok(intern_text(&mut self.groups, &keys::group(column, row)?))
    }

    /// The group of the rows that are in both of two groups.
    pub fn crossed(&mut self, [first, second]: [u32; 2]) -> u32 {
        let name = format!(
            "{}, {}",
            self.groups[first as usize], self.groups[second as usize]
        );
        intern(&mut self.groups, name)
    }

    pub fn cluster(&mut self, column: &Column, row: usize) -> Result<u32> {
        let name = keys::key(column, row)?.unwrap_or_default();
        Ok(intern_text(&mut self.clusters, &name))
    }

    /// The number of codes that an answer can have.
    pub fn answers(&self, options: &Options) -> usize {
        if options.answer() == Answer::Label {
            self.labels.len()
        } else {
            self.lists.len()
        }
    }

    pub fn merge(&mut self, other: Self, options: &Options) -> Recoding {
        let add = |ours: &mut Set<String>, theirs: Set<String>| -> Vec<u32> {
            theirs.into_iter().map(|name| intern(ours, name)).collect()
        };
        self.has_digits |= other.has_digits;
        let labels = add(&mut self.labels, other.labels);
        let recode = |mut list: Vec<u32>| {
            list.iter_mut()
                .for_each(|code| *code = labels[*code as usize]);
            intern(&mut self.lists, list)
        };
        let lists = other.lists.into_iter().map(recode).collect();
        Recoding {
            answers: if options.answer() == Answer::Label {
                labels
            } else {
                lists
            },
            groups: add(&mut self.groups, other.groups),
            clusters: add(&mut self.clusters, other.clusters),
        }
    }

    pub fn is_valid(&self, options: &Options) -> bool {
        [&self.labels, &self.groups, &self.clusters]
            .iter()
            .all(|set| set.first().is_some_and(String::is_empty))
            && self.lists.first().is_some_and(|list| *list == [MISSING])
            && self
                .lists
                .iter()
                .skip(1)
                .flatten()
                .all(|&code| code != MISSING && (code as usize) < self.labels.len())
            && (!options.spans || self.labels.iter().skip(1).all(|tag| is_tag(tag, options)))
    }
}

pub fn is_tag(tag: &str, options: &Options) -> bool {
    spans::parse_tag(tag).is_some() || options.ignores(tag)
}

pub fn not_a_tag(tag: &str) -> String {
    format!(
        "{} is not a tag; --spans takes O, and B-, I-, E- or S- before a type",
        excerpt(tag)
    )
}

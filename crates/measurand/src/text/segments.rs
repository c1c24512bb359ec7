//! Segments in memory, as columns.

use std::borrow::Cow;
use std::ops::Range;

use measurand_input::{Cell, Column, Values};
use measurand_metrics::text::{Batch, is_blank};

use crate::keys::{Keys, check_lengths};
use crate::{Error, Result};

/// References and each system's predictions, a row a segment.
#[derive(Clone, Debug, Default)]
pub struct Segments<'a> {
    /// Columns whose cells are a reference or a list of them. Beside others, a blank one is absent.
    pub references: Vec<Column<'a>>,
    /// Each system's name and predictions. A null is an empty prediction.
    pub systems: Vec<(String, Column<'a>)>,
    /// Ids, groups and clusters.
    pub keys: Keys<'a>,
}

impl<'a> Segments<'a> {
    /// One system's predictions against one column of references.
    pub fn new(references: impl Into<Column<'a>>, predictions: impl Into<Column<'a>>) -> Self {
        Self::against(references).and_system("predictions", predictions)
    }

    /// References, to which [`Segments::and_system`] adds each system.
    pub fn against(references: impl Into<Column<'a>>) -> Self {
        Self::default().and_references(references)
    }

    /// Adds a further reference for each segment.
    pub fn and_references(mut self, references: impl Into<Column<'a>>) -> Self {
        self.references.push(references.into().named("references"));
        self
    }

    /// Adds a system, which is compared with the first.
    pub fn and_system(mut self, name: &str, predictions: impl Into<Column<'a>>) -> Self {
        self.systems
            .push((name.to_owned(), predictions.into().named(name)));
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        let ([(_, first), ..], [_, ..]) = (&self.systems[..], &self.references[..]) else {
            return Err(Error::input("text metrics need references and predictions"));
        };
        let predictions = self.systems.iter().map(|(_, column)| column);
        check_lengths(
            first,
            self.references
                .iter()
                .chain(predictions)
                .chain(self.keys.columns()),
        )
    }

    pub(super) fn len(&self) -> usize {
        self.references[0].len()
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.systems.iter().map(|(name, _)| name.clone()).collect()
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        let slice = |column: &Column<'a>| column.slice(rows.clone());
        Self {
            references: self.references.iter().map(slice).collect(),
            systems: self
                .systems
                .iter()
                .map(|(name, column)| (name.clone(), slice(column)))
                .collect(),
            keys: self.keys.slice(rows),
        }
    }

    /// Consecutive slices of at most `rows` segments.
    pub(super) fn into_slices(self, rows: usize) -> impl Iterator<Item = Self> {
        let starts = (0..self.len()).step_by(rows);
        starts.map(move |start| self.slice(start..self.len().min(start.saturating_add(rows))))
    }
}

/// What an empty list of references means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EmptyList {
    Refused,
    /// The right output is empty, as for the questions without an answer in SQuAD 2.0.
    NoAnswer,
}

/// Segments whose cells are all text or lists of text, and whose keys are all there.
pub(super) struct Decoded<'a> {
    pub segments: Segments<'a>,
    references: Vec<Column<'a>>,
    predictions: Vec<Column<'a>>,
}

impl<'a> Decoded<'a> {
    pub(super) fn new(segments: Segments<'a>) -> Result<Self> {
        if segments.keys.columns().next().is_some() {
            (0..segments.len()).try_for_each(|row| segments.keys.label(row).map(drop))?;
        }
        let references = segments.references.iter().map(decode_references);
        let predictions = segments
            .systems
            .iter()
            .map(|(_, column)| decode_predictions(column));
        Ok(Self {
            references: references.collect::<Result<_>>()?,
            predictions: predictions.collect::<Result<_>>()?,
            segments,
        })
    }

    pub(super) fn batch(&self, empty_list: EmptyList) -> Result<Batch<'_>> {
        let lists: Vec<_> = self.references.iter().filter_map(Lists::of).collect();
        let systems: Vec<_> = self
            .predictions
            .iter()
            .filter_map(Column::as_strs)
            .collect();
        let mut batch = Batch::with_capacity(systems.len(), self.segments.len());
        let (mut references, mut hypotheses) = (Vec::new(), vec![""; systems.len()]);
        for row in 0..self.segments.len() {
            references.clear();
            for list in &lists {
                list.get(row).iter().for_each(|&text| references.push(text));
            }
            if references.is_empty() {
                self.check_unanswerable(row, empty_list)?;
                references.push("");
            } else if references.len() > 1 && !references.iter().all(|text| is_blank(text)) {
                references.retain(|text| !is_blank(text));
            }
            for (hypothesis, system) in hypotheses.iter_mut().zip(&systems) {
                *hypothesis = system[row];
            }
            batch.push(&references, &hypotheses);
        }
        Ok(batch)
    }

    /// Refuses a row without references, unless it says so with a list and that has a meaning.
    fn check_unanswerable(&self, row: usize, empty_list: EmptyList) -> Result<()> {
        let columns = &self.segments.references;
        let is_null = |column: &Column| matches!(column.cell(row), Cell::Null);
        if empty_list == EmptyList::NoAnswer && !columns.iter().all(is_null) {
            return Ok(());
        }
        let problem = "there is no reference; if the right output is empty, give an empty string";
        Err(columns[0].error(row, problem).into())
    }
}

/// A column's texts, one a row or cut into lists.
struct Lists<'c> {
    texts: &'c [&'c str],
    offsets: Option<&'c [usize]>,
}

impl<'c> Lists<'c> {
    fn of(column: &'c Column) -> Option<Self> {
        let (texts, offsets) = match column.values() {
            Values::List { offsets, items } if column.nulls().is_none() => {
                (items.as_strs()?, Some(&**offsets))
            }
            _ => (column.as_strs()?, None),
        };
        Some(Self { texts, offsets })
    }

    fn get(&self, row: usize) -> &'c [&'c str] {
        &self.texts[self
            .offsets
            .map_or(row..row + 1, |offsets| offsets[row]..offsets[row + 1])]
    }
}

fn decode_references<'a>(column: &Column<'a>) -> Result<Column<'a>> {
    let may_spell_a_list = |text: &&str| text.trim_ascii_start().starts_with('[');
    if Lists::of(column)
        .is_some_and(|lists| lists.offsets.is_some() || !lists.texts.iter().any(may_spell_a_list))
    {
        return Ok(column.clone());
    }
    let (mut texts, mut lengths) = (Vec::new(), Vec::new());
    for row in 0..column.len() {
        let cell = column.texts(row)?;
        lengths.push(cell.len());
        texts.extend(cell.into_iter().map(Cow::into_owned));
    }
    Ok(Column::lists(texts, lengths))
}

fn decode_predictions<'a>(column: &Column<'a>) -> Result<Column<'a>> {
    if column.as_strs().is_some() {
        return Ok(column.clone());
    }
    let text = |row| Ok(column.text(row)?.unwrap_or_default().into_owned());
    Ok((0..column.len())
        .map(text)
        .collect::<Result<Vec<String>>>()?
        .into())
}

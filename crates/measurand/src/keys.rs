//! The columns that say which item a row is, and which group and cluster it belongs to.

use std::borrow::Cow;
use std::ops::Range;

use measurand_input::Column;
use measurand_metrics::classification::label;

use crate::{Error, Result};

/// Each item's id, groups and cluster, where it has them.
#[derive(Clone, Debug, Default)]
pub struct Keys<'a> {
    /// What per-item scores and examples call the item.
    pub id: Option<Column<'a>>,
    /// Each combination of these columns' values is scored as a group too.
    pub by: Vec<Column<'a>>,
    /// Items that agree in this column are resampled together.
    pub cluster: Option<Column<'a>>,
}

/// One item's keys.
#[derive(Clone, Debug, Default)]
pub(crate) struct Label<'a> {
    pub id: Option<Cow<'a, str>>,
    pub group: Option<Cow<'a, str>>,
    pub cluster: Option<Cow<'a, str>>,
}

impl<'a> Keys<'a> {
    pub(crate) fn columns(&self) -> impl Iterator<Item = &Column<'a>> {
        self.id.iter().chain(&self.by).chain(&self.cluster)
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let slice = |column: &Column<'a>| column.slice(rows.clone());
        Self {
            id: self.id.as_ref().map(slice),
            by: self.by.iter().map(slice).collect(),
            cluster: self.cluster.as_ref().map(slice),
        }
    }

    /// The keys of one row.
    pub(crate) fn label(&self, row: usize) -> Result<Label<'_>> {
        let mut crossed: Option<Cow<str>> = None;
        for column in &self.by {
            let part = group(column, row)?;
            crossed = Some(match crossed {
                Some(earlier) => format!("{earlier}, {part}").into(),
                None => part,
            });
        }
        let (ids, clusters) = (self.id.as_ref(), self.cluster.as_ref());
        let id = ids.map(|ids| required(ids, row, ids.text(row)?));
        let cluster = clusters.map(|clusters| required(clusters, row, key(clusters, row)?));
        Ok(Label {
            id: id.transpose()?,
            group: crossed,
            cluster: cluster.transpose()?,
        })
    }
}

/// The name of a row's group. Rows without one form a group of their own.
pub(crate) fn group<'c>(column: &'c Column, row: usize) -> Result<Cow<'c, str>> {
    Ok(key(column, row)?.unwrap_or("(missing)".into()))
}

/// A group's or a cluster's name, in which `2` and `2.0` are alike, unless it is blank.
pub(crate) fn key<'c>(column: &'c Column, row: usize) -> Result<Option<Cow<'c, str>>> {
    fn spelling(text: &str) -> Cow<'_, str> {
        let boolean = label::boolean(text.trim());
        boolean.map_or_else(|| label::canonical(text), |value| value.to_string().into())
    }
    let key = column.text(row)?.map(|text| match text {
        Cow::Borrowed(text) => spelling(text),
        Cow::Owned(text) => spelling(&text).into_owned().into(),
    });
    Ok(key.filter(|key| !key.is_empty()))
}

fn required<'c>(column: &Column, row: usize, value: Option<Cow<'c, str>>) -> Result<Cow<'c, str>> {
    let value = value.filter(|value| !value.trim().is_empty());
    Ok(value.ok_or_else(|| column.error(row, "the value is missing"))?)
}

/// Refuses columns that are not as long as `first`: nothing is ever cut to fit.
pub(crate) fn check_lengths<'c, 'a: 'c>(
    first: &Column,
    others: impl IntoIterator<Item = &'c Column<'a>>,
) -> Result<()> {
    match others.into_iter().find(|other| other.len() != first.len()) {
        None => Ok(()),
        Some(other) => Err(Error::input(format!(
            "{} has {} and {} has {}; each needs one for every item",
            first.name(),
            crate::render::counted(first.len() as u64, "value"),
            other.name(),
            other.len()
        ))),
    }
}

#[cfg(feature = "files")]
pub use files::KeyColumns;
#[cfg(feature = "files")]
pub(crate) use files::KeySlots;

#[cfg(feature = "files")]
mod files {
    use measurand_input::{Batch, Inputs, Slot};
    use serde::{Deserialize, Serialize};

    use super::Keys;
    use crate::Result;

    /// The names of the columns that hold groups and clusters.
    #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    #[cfg_attr(feature = "clap", derive(clap::Args))]
    #[serde(default)]
    pub struct KeyColumns {
        /// Score each group of this column too (repeatable)
        #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
        pub by: Vec<String>,
        /// Resample together the rows that agree in this column
        #[cfg_attr(
            feature = "clap",
            arg(long, value_name = "COLUMN", help_heading = "Statistics")
        )]
        pub cluster: Option<String>,
    }

    impl KeyColumns {
        pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
            self.by.iter().chain(&self.cluster)
        }

        pub(crate) fn choose(&self, inputs: &mut Inputs) -> Result<KeySlots> {
            let by = self.by.iter().map(|name| inputs.column("--by", name));
            let by = by.collect::<Result<_, _>>()?;
            let cluster = self
                .cluster
                .as_ref()
                .map(|name| inputs.column("--cluster", name));
            Ok(KeySlots {
                by,
                cluster: cluster.transpose()?,
            })
        }
    }

    pub(crate) struct KeySlots {
        by: Vec<Slot>,
        cluster: Option<Slot>,
    }

    impl KeySlots {
        pub(crate) fn of(&self, batch: &Batch) -> Keys<'static> {
            Keys {
                id: batch.ids().cloned(),
                by: self.by.iter().map(|&slot| batch[slot].clone()).collect(),
                cluster: self.cluster.map(|slot| batch[slot].clone()),
            }
        }
    }
}

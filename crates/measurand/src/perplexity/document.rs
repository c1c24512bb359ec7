//! Documents as the scoring sees them, and their making from columns.

use std::borrow::Cow;

use measurand_input::Column;

use crate::{Error, Result};

/// What a document is, which changes a transformer's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reading {
    /// A whole text file.
    #[cfg_attr(not(feature = "files"), allow(dead_code))]
    Files,
    /// A line, a row or a text in memory.
    Items,
    /// The same, after a prompt.
    Replies,
}

impl Reading {
    #[cfg(feature = "neural")]
    pub fn signature(self) -> &'static str {
        match self {
            Self::Files => "document:file",
            Self::Items => "document:item",
            Self::Replies => "document:reply",
        }
    }
}

/// What a document is called, and where it belongs.
#[derive(Clone, Debug, Default)]
pub(super) struct Label<'a> {
    /// Its file, if it has one.
    pub file: Option<&'a str>,
    /// What `number` counts, such as `line`.
    pub unit: &'static str,
    pub number: u64,
    pub id: Option<Cow<'a, str>>,
    pub group: Option<Cow<'a, str>>,
    pub cluster: Option<Cow<'a, str>>,
}

impl Label<'_> {
    /// Such as `test.txt, line 4`.
    pub fn place(&self) -> String {
        match (&self.id, self.file) {
            (Some(id), _) => id.to_string(),
            (None, Some(file)) => format!("{file}, {} {}", self.unit, self.number),
            (None, None) => format!("{} {}", self.unit, self.number),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Document<'a> {
    pub label: Label<'a>,
    pub prompt: Cow<'a, str>,
    pub text: Cow<'a, str>,
}

/// Columns that say where each document belongs. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Keys<'a> {
    /// Each document's name among the items.
    pub id: Option<Column<'a>>,
    /// Documents that agree in all these columns are a group, with scores of its own.
    pub by: Vec<Column<'a>>,
    /// Documents that agree in this column are resampled together.
    pub cluster: Option<Column<'a>>,
}

impl Keys<'_> {
    /// The labels of `count` documents that follow `last`.
    pub(super) fn labels<'k>(&'k self, count: usize, last: &Label<'k>) -> Result<Vec<Label<'k>>> {
        check_lengths(count, self.id.iter().chain(&self.by).chain(&self.cluster))?;
        let label = |row: usize| {
            let key = |column: &'k Column| match column.text(row)? {
                Some(text) if !text.trim().is_empty() => Ok(Cow::Owned(text.trim().to_owned())),
                _ => Err(Error::from(column.error(row, "the value is missing"))),
            };
            let groups = self.by.iter().map(key).collect::<Result<Vec<_>>>()?;
            Ok(Label {
                number: last.number + 1 + row as u64,
                id: self.id.as_ref().map(key).transpose()?,
                group: (!groups.is_empty()).then(|| groups.join(" / ").into()),
                cluster: self.cluster.as_ref().map(key).transpose()?,
                ..*last
            })
        };
        (0..count).map(label).collect()
    }
}

/// Documents in memory.
#[derive(Clone, Debug)]
pub struct Texts<'a> {
    /// The text that is scored.
    pub text: Column<'a>,
    /// What the model reads before each text.
    pub prompt: Option<Column<'a>>,
    /// Where each belongs.
    pub keys: Keys<'a>,
}

impl<'a> Texts<'a> {
    /// A document for each of `texts`.
    pub fn new(texts: impl Into<Column<'a>>) -> Self {
        Self {
            text: texts.into().named("texts"),
            prompt: None,
            keys: Keys::default(),
        }
    }

    pub(super) fn reading(&self) -> Reading {
        match self.prompt {
            Some(_) => Reading::Replies,
            None => Reading::Items,
        }
    }

    pub(super) fn documents<'d>(&'d self, last: &Label<'d>) -> Result<Vec<Document<'d>>> {
        check_lengths(self.text.len(), &self.prompt)?;
        let document = |(row, label)| {
            let prompt = self
                .prompt
                .as_ref()
                .map(|prompts| prompts.text(row))
                .transpose()?;
            Ok(Document {
                label,
                prompt: prompt.flatten().unwrap_or_default(),
                text: required_text(&self.text, row)?,
            })
        };
        let labels = self.keys.labels(self.text.len(), last)?;
        labels.into_iter().enumerate().map(document).collect()
    }
}

pub(super) fn required_text<'c>(column: &'c Column, row: usize) -> Result<Cow<'c, str>> {
    Ok(column
        .text(row)?
        .ok_or_else(|| column.error(row, "the text is missing"))?)
}

pub(super) fn check_lengths<'c, 'a: 'c>(
    count: usize,
    columns: impl IntoIterator<Item = &'c Column<'a>>,
) -> Result<()> {
    match columns.into_iter().find(|column| column.len() != count) {
        Some(column) => Err(Error::input(format!(
            "{} has {} values for {count} documents",
            column.name(),
            column.len()
        ))),
        None => Ok(()),
    }
}

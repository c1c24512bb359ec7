//! Documents as the scoring sees them, and their making from columns.

use std::borrow::Cow;

use measurand_input::Column;

use crate::Result;
use crate::keys::{Keys, Label, check_lengths};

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

/// Where a document comes from, and where it belongs.
#[derive(Clone, Debug, Default)]
pub(super) struct Origin<'a> {
    /// Its file, unless that is its id.
    pub file: Option<&'a str>,
    /// What `number` counts, such as `line`.
    pub unit: &'static str,
    pub number: u64,
    pub label: Label<'a>,
}

impl<'a> Origin<'a> {
    /// Such as `test.txt, line 4`.
    pub fn place(&self) -> String {
        match (&self.label.id, self.file) {
            (Some(id), _) => id.to_string(),
            (None, Some(file)) => format!("{file}, {} {}", self.unit, self.number),
            (None, None) => format!("{} {}", self.unit, self.number),
        }
    }

    /// The origin of `row` of a batch that follows this document.
    pub fn following(&self, keys: &'a Keys, row: usize) -> Result<Self> {
        Ok(Self {
            number: self.number + 1 + row as u64,
            label: keys.label(row)?,
            ..*self
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Document<'a> {
    pub origin: Origin<'a>,
    #[cfg_attr(not(feature = "neural"), allow(dead_code))]
    pub prompt: Cow<'a, str>,
    pub text: Cow<'a, str>,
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

    /// The documents, which follow `last`.
    pub(super) fn documents<'d>(&'d self, last: &Origin<'d>) -> Result<Vec<Document<'d>>> {
        check_lengths(&self.text, self.prompt.iter().chain(self.keys.columns()))?;
        let document = |row| {
            let prompt = self.prompt.as_ref().map(|prompts| prompts.text(row));
            let text = self.text.text(row)?;
            Ok(Document {
                origin: last.following(&self.keys, row)?,
                prompt: prompt.transpose()?.flatten().unwrap_or_default(),
                text: text.ok_or_else(|| self.text.error(row, "the text is missing"))?,
            })
        };
        (0..self.text.len()).map(document).collect()
    }
}

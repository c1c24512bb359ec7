//! The readers of each file format, behind one interface.

mod delimited;
mod detect;
mod json;
mod layout;
mod parquet;
mod transcript;
mod xlsx;

use serde_json::Value;

pub(crate) use detect::open;
pub(crate) use transcript::{Keyed, looks_keyed};

use super::TextStream;
use crate::{Column, Format, Result};

/// Some rows of one file: a column for each that was asked for, with its line numbers.
pub(crate) type Part = Vec<Column<'static>>;

/// A stretch of a file, which is parsed on the thread that iterates over it.
pub(crate) type Block = Box<dyn Iterator<Item = Result<Part>> + Send>;

fn lazy_block(parse: impl FnOnce() -> Result<Part> + Send + 'static) -> Option<Block> {
    Some(Box::new(std::iter::once_with(parse)))
}

/// Cuts a file into blocks, at places that depend on the file alone.
pub(crate) trait Reader: Send {
    /// The next block, of the given columns. They are ascending, and the same in every call.
    fn next_block(&mut self, columns: &[usize]) -> Result<Option<Block>>;

    /// The file from its start, if it is plain lines.
    fn into_text(self: Box<Self>) -> Option<TextStream> {
        None
    }
}

/// Whether a file names its columns.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Naming {
    Named,
    Unnamed,
    /// The first row, on this line, is taken for a header, which holds only if a name is used.
    Unclear(u64),
}

/// A file whose format and columns are known.
pub(crate) struct Opened {
    pub reader: Box<dyn Reader>,
    pub schema: Schema,
}

pub(crate) struct Schema {
    pub format: Format,
    /// Each column's name, or its number from 1 where there is no header.
    pub names: Vec<String>,
    pub naming: Naming,
    pub decimal_commas: bool,
    /// The first records, or their shape, where they can nest.
    pub samples: Vec<Value>,
    /// The sheet that was read.
    pub sheet: Option<String>,
    /// The ids that the first lines seem to carry, in a file taken for plain lines.
    pub keyed: Option<Keyed>,
    /// The first lines of a file of labels, if its first is read as data though it is not seen again.
    pub doubtful_lines: Vec<String>,
}

impl Schema {
    fn new(format: Format, names: Vec<String>) -> Self {
        Self {
            format,
            names,
            naming: Naming::Named,
            decimal_commas: false,
            samples: Vec::new(),
            sheet: None,
            keyed: None,
            doubtful_lines: Vec::new(),
        }
    }
}

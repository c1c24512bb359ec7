//! One open file, and its columns by name, path or number.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::bytes::{ByteStream, FileInfo};
use super::format::{self, Block, Naming, Opened, Reader, Schema};
use super::role::{Wanted, plain};
use super::{Content, Role, TextStream, nested};
use crate::column::Source;
use crate::{Error, Format, InputOptions, Result, excerpt, listing};

/// A file of any format whose columns are known and whose rows are still unread.
pub struct Table {
    pub(crate) file: FileInfo,
    pub(crate) schema: Schema,
    reader: Box<dyn Reader>,
    /// The columns that dotted paths have added after the file's own.
    nested: Vec<Field>,
}

/// One of the file's own columns, or a field inside its cells.
#[derive(Clone)]
struct Field {
    name: String,
    column: usize,
    steps: Vec<String>,
}

impl Table {
    /// Opens `path`, or standard input for `-`. `columns` are those that the user named, in any
    /// file, which help to find the header.
    pub fn open(
        path: impl AsRef<Path>,
        options: &InputOptions,
        content: Content,
        columns: &[&str],
    ) -> Result<Self> {
        let bytes = ByteStream::open(path.as_ref())?;
        let file = bytes.file.clone();
        let wanted = Wanted::new(columns.iter().copied().chain(options.id.as_deref()));
        let Opened { reader, schema } = format::open(bytes, options, content, &wanted)?;
        Ok(Self {
            file,
            schema,
            reader,
            nested: Vec::new(),
        })
    }

    /// The file's name in messages.
    pub fn name(&self) -> &str {
        &self.file.name
    }

    /// The format that the file is read as.
    pub fn format(&self) -> Format {
        self.schema.format
    }

    /// Each column's name, or its number from 1 in a file without a header.
    pub fn names(&self) -> &[String] {
        &self.schema.names
    }

    /// Whether the file names its columns.
    pub fn has_header(&self) -> bool {
        self.schema.naming != Naming::Unnamed
    }

    /// The file as text, if its format is [`Format::Lines`].
    pub fn into_text(self) -> Option<TextStream> {
        self.reader.into_text()
    }

    pub(crate) fn column_name(&self, column: usize) -> &str {
        match self.names().get(column) {
            Some(name) => name,
            None => &self.nested[column - self.names().len()].name,
        }
    }

    /// The column with this name, in any letter case, or this dotted path, or else this number.
    pub(crate) fn find(&mut self, flag: &str, name: &str) -> Result<Option<usize>> {
        if let Some(column) = self.find_by_name(flag, name)? {
            return Ok(Some(column));
        }
        match name.parse::<usize>() {
            Ok(number) if (1..=self.names().len()).contains(&number) => {
                self.by_position(number - 1).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn find_by_name(&mut self, flag: &str, name: &str) -> Result<Option<usize>> {
        let (exact, lower, loose) = (name.trim(), name.trim().to_lowercase(), plain(name));
        let spellings: [&dyn Fn(&str) -> bool; 3] = [
            &|name| name == exact,
            &|name| name.to_lowercase() == lower,
            &|name| plain(name) == loose,
        ];
        for matches in spellings {
            match self.matching(matches)[..] {
                [] => {}
                [column] => {
                    self.confirm_header();
                    return Ok(Some(column));
                }
                _ => {
                    return Err(self.file.error(format!(
                        "several columns are named {}; give {flag} a column's number",
                        excerpt(name)
                    )));
                }
            }
        }
        Ok(self.find_nested(name))
    }

    fn find_nested(&mut self, path: &str) -> Option<usize> {
        let own = self.names().len();
        if let Some(known) = self.nested.iter().position(|field| field.name == path) {
            return Some(own + known);
        }
        let samples = &self.schema.samples;
        let is_json = matches!(self.format(), Format::Json | Format::Jsonl);
        let (column, steps) = if path == "." && is_json {
            // The column after a record's keys is the whole record.
            let has_keys = |sample: &Value| sample.as_object().is_some_and(|keys| !keys.is_empty());
            let whole = if samples.iter().any(has_keys) { own } else { 0 };
            (whole, Vec::new())
        } else {
            let mut objects = samples.iter().filter(|sample| sample.is_object());
            let mut steps = objects.find_map(|sample| nested::resolve(sample, path))?;
            let outermost = steps.remove(0);
            (
                self.names().iter().position(|name| *name == outermost)?,
                steps,
            )
        };
        self.nested.push(Field {
            name: path.to_owned(),
            column,
            steps,
        });
        Some(own + self.nested.len() - 1)
    }

    /// The one column with any of these plain names, other than those that are `taken`.
    pub(crate) fn find_usual(
        &mut self,
        role: &Role,
        names: &[&str],
        taken: &[usize],
    ) -> Result<Option<usize>> {
        let mut found = self.matching(|name| names.contains(&plain(name).as_str()));
        found.retain(|column| !taken.contains(column));
        if found.len() > 1 {
            let candidates = listing(found.iter().map(|&column| self.column_name(column)), 10);
            let (noun, flag, columns) = (role.noun, role.flag, self.listing());
            return Err(self.file.error(format!(
                "{candidates} could each hold {noun}; choose with {flag} ({columns})"
            )));
        } else if !found.is_empty() {
            self.confirm_header();
        }
        Ok(found.pop())
    }

    fn matching(&self, matches: impl Fn(&str) -> bool) -> Vec<usize> {
        let names = self
            .names()
            .iter()
            .enumerate()
            .filter(|_| self.has_header());
        names
            .filter(|(_, name)| !name.is_empty() && matches(name))
            .map(|(column, _)| column)
            .collect()
    }

    pub(crate) fn confirm_header(&mut self) {
        if self.has_header() {
            self.schema.naming = Naming::Named;
        }
    }

    /// A column that is not found by its name, which is safe only if the first row's part is clear.
    pub(crate) fn by_position(&self, column: usize) -> Result<usize> {
        let Naming::Unclear(line) = self.schema.naming else {
            return Ok(column);
        };
        let row = listing(self.names(), 5);
        let problem = format!(
            "the first row ({row}) could be a header or data; pass --header yes or --header no"
        );
        Err(Error::at_line(self.name(), line, problem))
    }

    /// The columns in a message.
    pub(crate) fn listing(&self) -> String {
        let count = self.names().len();
        let paths = self
            .schema
            .samples
            .first()
            .map(nested::paths)
            .unwrap_or_default();
        let columns = match self.format() {
            Format::Json | Format::Jsonl => "its first records have",
            _ => "its columns are",
        };
        match count {
            1 if self.format() == Format::Lines => {
                "it is read as one item a line; see --input-format".to_owned()
            }
            _ if !self.has_header() => {
                format!(
                    "it has {count} column(s) and, it seems, no header; see --header, or --input-format lines if each line is one item"
                )
            }
            _ if paths.len() >= count => format!("{columns} {}", listing(paths, 40)),
            _ => format!("{columns} {}", listing(self.names(), 40)),
        }
    }

    pub(crate) fn no_column(&self, flag: &str, name: &str) -> Error {
        self.file.error(format!(
            "no column {} for {flag}; {}",
            excerpt(name),
            self.listing()
        ))
    }

    /// The file's rows, with these columns in this order.
    pub(crate) fn into_feed(self, columns: &[usize]) -> Feed {
        let field = |&column: &usize| match column.checked_sub(self.names().len()) {
            Some(nested) => self.nested[nested].clone(),
            None => Field {
                name: self.names()[column].clone(),
                column,
                steps: Vec::new(),
            },
        };
        let fields: Vec<_> = columns.iter().map(field).collect();
        let mut read: Vec<_> = fields.iter().map(|field| field.column).collect();
        read.sort_unstable();
        read.dedup();
        let output = |field: Field| Output {
            at: read.partition_point(|&column| column < field.column),
            source: Arc::new(self.source(field.name)),
            steps: field.steps,
        };
        let outputs = fields.into_iter().map(output).collect();
        Feed {
            is_lines: self.schema.format == Format::Lines,
            file: self.file,
            reader: self.reader,
            read,
            outputs,
        }
    }

    fn unit(&self) -> &'static str {
        match self.format() {
            Format::Json => "record",
            Format::Parquet | Format::Xlsx => "row",
            _ => "line",
        }
    }

    fn source(&self, column: String) -> Source {
        let is_lines = matches!(self.format(), Format::Lines | Format::Kaldi | Format::Trn);
        Source {
            name: self.file.name.clone(),
            unit: Some(self.unit()),
            column: (!is_lines).then_some(column),
            decimal_commas: self.schema.decimal_commas,
            lists_as_text: matches!(self.format(), Format::Csv | Format::Tsv | Format::Xlsx),
        }
    }
}

/// A file's blocks, with the chosen columns.
pub(crate) struct Feed {
    pub file: FileInfo,
    pub is_lines: bool,
    reader: Box<dyn Reader>,
    read: Vec<usize>,
    outputs: Arc<[Output]>,
}

struct Output {
    /// The position among the columns that are read.
    at: usize,
    steps: Vec<String>,
    source: Arc<Source>,
}

impl Feed {
    /// Up to `count` blocks; fewer at the end. An error is a block, so that it keeps its place.
    pub fn next_blocks(&mut self, count: usize) -> Vec<Block> {
        let mut blocks: Vec<Block> = Vec::new();
        while blocks.len() < count {
            match self.reader.next_block(&self.read) {
                Ok(Some(block)) => blocks.push(self.with_outputs(block)),
                Ok(None) => break,
                Err(error) => {
                    blocks.push(Box::new(std::iter::once(Err(error))));
                    self.reader = Box::new(Ended);
                }
            }
        }
        blocks
    }

    fn with_outputs(&self, block: Block) -> Block {
        let outputs = Arc::clone(&self.outputs);
        let parts = block.filter(|part| !part.as_ref().is_ok_and(|part| part[0].is_empty()));
        Box::new(parts.map(move |part| {
            let part = part?;
            let column = |output: &Output| {
                let mut column = match &output.steps[..] {
                    [] => part[output.at].clone(),
                    steps => nested::descend(&part[output.at], steps),
                };
                column.origin.source = Some(Arc::clone(&output.source));
                column
            };
            Ok(outputs.iter().map(column).collect())
        }))
    }
}

struct Ended;

impl Reader for Ended {
    fn next_block(&mut self, _: &[usize]) -> Result<Option<Block>> {
        Ok(None)
    }
}

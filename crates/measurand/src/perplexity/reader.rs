//! Files as documents: a file each, a line each, or a row each.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use measurand_input::{Content, Format, Inputs, Role, Table, TextStream};
use measurand_models::ngram;

use super::document::{Document, Origin, Reading, Texts};
use super::files::PerplexityFiles;
use super::options::refuse;
use crate::progress::Progress;
use crate::{Error, Result};

/// Files shorter than this are gathered, up to this size, so that a model reads several at once.
const GATHERED_BYTES: usize = 1 << 17;

/// The next documents of the input.
pub(super) enum Part<'a> {
    Documents(&'a [Document<'a>]),
    /// One document, in blocks.
    Long(Origin<'a>, &'a mut dyn Iterator<Item = Result<String>>),
}

type Visit<'v> = &'v mut dyn FnMut(Part) -> Result<()>;

/// Files of text whose first is open, so that it is known what a document is.
pub(super) struct Reader<'a> {
    files: &'a PerplexityFiles,
    first: Table,
    /// Whether the lines that are not blank are the documents of a plain file, as for n-grams.
    sentences: bool,
}

impl<'a> Reader<'a> {
    pub fn open(files: &'a PerplexityFiles, sentences: bool) -> Result<Self> {
        if files.files.is_empty() && std::io::stdin().is_terminal() {
            return Err(Error::input("name a file of text, or pipe one in"));
        }
        let first = files.open(files.paths()[0])?;
        if !files.is_plain(&first) {
            refuse(
                [files.lines.then_some("--lines")],
                "only to plain text; each row of a table is a document",
            )?;
        }
        Ok(Self {
            files,
            first,
            sentences,
        })
    }

    pub fn reading(&self) -> Reading {
        if self.files.prompt.is_some() {
            Reading::Replies
        } else if self.files.is_plain(&self.first) && !self.files.lines && !self.sentences {
            Reading::Files
        } else {
            Reading::Items
        }
    }

    /// Visits every document, and says which columns were read.
    pub fn read(self, progress: &Progress, visit: Visit) -> Result<Option<String>> {
        let (files, plain, reading) =
            (self.files, self.files.is_plain(&self.first), self.reading());
        let (mut first, mut description) = (Some(self.first), None);
        let mut whole_files = WholeFiles::default();
        for path in files.paths() {
            progress.check()?;
            let table = first.take().map_or_else(|| files.open(path), Ok)?;
            if files.is_plain(&table) != plain {
                let mixed = "tables and plain text cannot be scored together; pass --input-format, or score them apart";
                return Err(Error::input(mixed).context(table.name()));
            }
            if !plain {
                description = read_rows(files, table, progress, visit)?;
            } else if let Some(stream) = table.into_text() {
                match reading {
                    Reading::Files => whole_files.add(stream, visit)?,
                    _ => read_lines(stream, self.sentences, visit)?,
                }
            }
        }
        whole_files.flush(visit)?;
        Ok(description)
    }
}

impl PerplexityFiles {
    /// The files, or standard input if there are none.
    pub(super) fn paths(&self) -> Vec<&Path> {
        let standard_input = self.files.is_empty().then_some(Path::new("-"));
        self.files
            .iter()
            .map(PathBuf::as_path)
            .chain(standard_input)
            .collect()
    }

    pub(super) fn columns(&self) -> Vec<&str> {
        let single = [&self.text, &self.prompt].into_iter().flatten();
        single
            .chain(self.keys.names())
            .chain(&self.logprobs)
            .map(String::as_str)
            .collect()
    }

    pub(super) fn open(&self, path: &Path) -> Result<Table> {
        Ok(Table::open(
            path,
            &self.input,
            Content::Sentences,
            &self.columns(),
        )?)
    }

    /// Under a flag for tables, lines are a table of one column, which says what is wrong.
    fn is_plain(&self, table: &Table) -> bool {
        let input = &self.input;
        let for_tables = input.id.is_some() || input.sheet.is_some() || input.unmatched.is_some();
        table.format() == Format::Lines
            && !table.has_header()
            && !for_tables
            && self.columns().is_empty()
    }
}

fn read_rows(
    files: &PerplexityFiles,
    table: Table,
    progress: &Progress,
    visit: Visit,
) -> Result<Option<String>> {
    let name = table.name().to_owned();
    let mut inputs = Inputs::new(
        vec![table],
        0,
        &files.input,
        Content::Sentences,
        &files.columns(),
    )?;
    let prompt = files
        .prompt
        .as_ref()
        .map(|name| inputs.column("--prompt", name))
        .transpose()?;
    let keys = files.keys.choose(&mut inputs)?;
    let text = inputs.systems(&Role::TEXT, files.text.as_slice())?[0].slot;
    let description = inputs.description();
    let mut last = Origin {
        file: Some(&name),
        unit: "row",
        ..Origin::default()
    };
    for batch in inputs.stream(&progress.silent())? {
        let batch = batch?;
        let texts = Texts {
            text: batch[text].clone(),
            prompt: prompt.map(|slot| batch[slot].clone()),
            keys: keys.of(&batch),
        };
        visit(Part::Documents(&texts.documents(&last)?))?;
        last.number += batch.len() as u64;
    }
    Ok(description)
}

fn read_lines(mut stream: TextStream, sentences: bool, visit: Visit) -> Result<()> {
    let name = stream.name().to_owned();
    let is_document = |line: &str| {
        if sentences {
            !ngram::is_blank(line)
        } else {
            !line.is_empty()
        }
    };
    while let Some(block) = stream.next_block()? {
        let lines = block.lines().filter(|(_, line)| is_document(line));
        let documents = lines.map(|(number, line)| Document {
            origin: Origin {
                file: Some(&name),
                unit: "line",
                number,
                ..Origin::default()
            },
            text: line.into(),
            ..Document::default()
        });
        visit(Part::Documents(&Vec::from_iter(documents)))?;
    }
    Ok(())
}

/// Short files that wait for more of their kind.
#[derive(Default)]
struct WholeFiles {
    waiting: Vec<Document<'static>>,
    waiting_bytes: usize,
    count: u64,
}

impl WholeFiles {
    fn add(&mut self, mut stream: TextStream, visit: Visit) -> Result<()> {
        self.count += 1;
        let mut origin = Origin {
            number: self.count,
            ..Origin::default()
        };
        origin.label.id = Some(stream.name().to_owned().into());
        let text = stream.next_piece()?.unwrap_or_default();
        if let Some(more) = stream.next_piece()? {
            self.flush(visit)?;
            let rest = std::iter::from_fn(|| stream.next_piece().map_err(Error::from).transpose());
            return visit(Part::Long(
                origin,
                &mut [Ok(text), Ok(more)].into_iter().chain(rest),
            ));
        }
        self.waiting_bytes += text.len();
        self.waiting.push(Document {
            origin,
            text: text.into(),
            ..Document::default()
        });
        if self.waiting_bytes >= GATHERED_BYTES {
            self.flush(visit)?;
        }
        Ok(())
    }

    fn flush(&mut self, visit: Visit) -> Result<()> {
        self.waiting_bytes = 0;
        visit(Part::Documents(&std::mem::take(&mut self.waiting)))
    }
}

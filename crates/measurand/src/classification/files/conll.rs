//! CoNLL files: a token a line, a blank line after each sentence, and tags in the last columns.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use measurand_input::{
    Column, Format, InputOptions, TextStream, Values, excerpt, names_from_paths,
};
use measurand_metrics::classification::label::canonical;

use super::ClassificationFiles;
use crate::classification::count::{is_tag, not_a_tag};
use crate::classification::options::refuse;
use crate::classification::{Classification, Data, Options, System};
use crate::{Error, Result, Run};

/// Whether `--spans` reads CoNLL here, and not tables whose cells are sentences.
pub fn suits(files: &ClassificationFiles) -> bool {
    let is_table = |path: &PathBuf| {
        let name = path.to_string_lossy().to_lowercase();
        let name = name.trim_end_matches(".gz");
        [".csv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx"]
            .iter()
            .any(|ending| name.ends_with(ending))
    };
    let names_columns = files
        .truth
        .iter()
        .chain(&files.pred)
        .any(|name| name.parse::<usize>().is_err());
    match files.input.input_format {
        Some(format) => format == Format::Lines,
        None => !names_columns && !files.references.iter().chain(&files.files).any(is_table),
    }
}

/// A column of a line: by its number from 1, or by how many stand after it.
#[derive(Clone, Copy)]
enum Place {
    Number(usize),
    FromEnd(usize),
}

/// Some columns of one file.
#[derive(Default)]
struct Sentences {
    name: String,
    /// For each column, the code of each token's tag.
    columns: Vec<Vec<u32>>,
    /// Each sentence's first line and its number of tokens.
    extents: Vec<(u64, usize)>,
}

/// The tags of all files.
struct Reader<'a> {
    tags: IndexSet<String, foldhash::fast::RandomState>,
    options: &'a Options,
    input: &'a InputOptions,
    run: &'a Run,
}

impl Reader<'_> {
    fn read(&mut self, path: &Path, places: &[Place]) -> Result<Sentences> {
        let stream = TextStream::open(path, self.input)?;
        let mut file = Sentences {
            name: stream.name().to_owned(),
            columns: vec![Vec::new(); places.len()],
            extents: Vec::new(),
        };
        let (mut width, mut is_open) = (None, false);
        stream.for_each_line(|number, line| -> Result<()> {
            self.run.progress.check()?;
            let mut fields: Vec<&str> = line.trim_end().split('\t').map(str::trim).collect();
            if fields.len() < 3 || fields.last().is_some_and(|last| last.contains(' ')) {
                fields = line
                    .split([' ', '\t'])
                    .filter(|field| !field.is_empty())
                    .collect();
            }
            let is_comment = line.starts_with("# ")
                && !fields.last().is_some_and(|last| is_tag(last, self.options));
            if is_comment || matches!(fields[..], [] | ["-DOCSTART-" | "-X-", ..]) {
                is_open = false;
                return Ok(());
            }
            let at_line =
                |problem: String| measurand_input::Error::at_line(&file.name, number, problem);
            if fields.len() != *width.get_or_insert(fields.len()) {
                return Err(at_line(format!(
                    "{} has {} columns, and the lines before have {}",
                    excerpt(line),
                    fields.len(),
                    width.unwrap_or(0)
                ))
                .into());
            }
            for (column, &place) in file.columns.iter_mut().zip(places) {
                column.push(self.tag(&fields, place).map_err(at_line)?);
            }
            match file.extents.last_mut().filter(|_| is_open) {
                Some((_, tokens)) => *tokens += 1,
                None => file.extents.push((number, 1)),
            }
            is_open = true;
            Ok(())
        })?;
        if file.extents.is_empty() {
            return Err(Error::input("the file has no tokens").context(&file.name));
        }
        Ok(file)
    }

    fn tag(&mut self, fields: &[&str], place: Place) -> Result<u32, String> {
        let at = match place {
            Place::Number(number) => number.checked_sub(1),
            Place::FromEnd(after) => fields.len().checked_sub(after + 1),
        };
        let lacking = || {
            format!(
                "the line has only {}; the true and the predicted tag are the last two",
                crate::render::counted(fields.len() as u64, "column")
            )
        };
        let tag = *at.and_then(|at| fields.get(at)).ok_or_else(lacking)?;
        match self.tags.get_index_of(tag) {
            Some(code) => Ok(code as u32),
            None if is_tag(&canonical(tag), self.options) => {
                Ok(self.tags.insert_full(tag.to_owned()).0 as u32)
            }
            None if self.tags.is_empty() => Err(format!(
                "{}. They end each line, true and then predicted, or only one of the two with -r; \
                 for a table of sentences, pass --input-format tsv",
                not_a_tag(tag)
            )),
            None => Err(not_a_tag(tag)),
        }
    }
}

impl Sentences {
    /// Refuses a file whose sentences, or whose copy of the truth, are not those of `truth`.
    fn check_against(&self, truth: &Self, holds_truth: bool) -> Result<()> {
        let mut start = 0;
        for (&(line, tokens), &(true_line, true_tokens)) in self.extents.iter().zip(&truth.extents)
        {
            let differs =
                || self.columns[0][start..][..tokens] != truth.columns[0][start..][..tokens];
            if tokens != true_tokens || holds_truth && differs() {
                let what = if tokens == true_tokens {
                    "other true tags than".to_owned()
                } else {
                    format!("{tokens} tokens, against {true_tokens} in")
                };
                let problem = format!(
                    "the sentence has {what} that at line {true_line} of {}",
                    truth.name
                );
                return Err(measurand_input::Error::at_line(&self.name, line, problem).into());
            }
            start += tokens;
        }
        match (self.extents.len(), truth.extents.len()) {
            (ours, theirs) if ours != theirs => Err(Error::input(format!(
                "{} has {ours} sentences, but {} has {theirs}",
                self.name, truth.name
            ))),
            _ => Ok(()),
        }
    }

    fn column<'a>(&'a self, column: usize, tags: &Arc<Column<'a>>) -> Column<'a> {
        let tokens = Column::new(Values::Dictionary {
            codes: self.columns[column].as_slice().into(),
            entries: Arc::clone(tags),
        });
        Column::lists(tokens, self.extents.iter().map(|extent| extent.1)).named(&self.name)
    }
}

/// Refuses the flags that only a table can serve.
fn refuse_table_flags(files: &ClassificationFiles) -> Result<()> {
    let others = ClassificationFiles {
        files: Vec::new(),
        references: None,
        truth: None,
        pred: Vec::new(),
        input: InputOptions {
            encoding: None,
            input_format: None,
            ..files.input.clone()
        },
        ..files.clone()
    };
    refuse(&[(
        others != ClassificationFiles::default(),
        "a CoNLL file has only tags; for weights, groups or keys, give a table with a list of tags in each cell",
    )])
}

pub fn read(tally: &mut Classification, files: &ClassificationFiles, run: &Run) -> Result<()> {
    refuse_table_flags(files)?;
    let number = |name: &String| {
        name.parse().map(Place::Number).map_err(|_| {
            Error::input(format!(
                "a CoNLL file's columns have numbers, not names such as {name:?}"
            ))
        })
    };
    let mut predicted: Vec<Place> = files.pred.iter().map(number).collect::<Result<_>>()?;
    predicted.extend(predicted.is_empty().then_some(Place::FromEnd(0)));
    let holds_truth = files.references.is_none();
    let truth = files
        .truth
        .as_ref()
        .map_or(Ok(Place::FromEnd(holds_truth.into())), number)?;

    let mut reader = Reader {
        tags: IndexSet::default(),
        options: &tally.options,
        input: &files.input,
        run,
    };
    let reference = files
        .references
        .as_ref()
        .map(|path| reader.read(path, &[truth]))
        .transpose()?;
    let places: Vec<Place> = holds_truth
        .then_some(truth)
        .into_iter()
        .chain(predicted)
        .collect();
    let outputs = files.paths()[usize::from(!holds_truth)..]
        .iter()
        .map(|path| reader.read(path, &places))
        .collect::<Result<Vec<_>>>()?;
    let truth = reference.as_ref().unwrap_or(&outputs[0]);
    let tags = Arc::new(Column::from(Vec::from_iter(reader.tags)));

    let mut systems = Vec::new();
    for (output, file) in outputs.iter().zip(names_from_paths(
        &outputs
            .iter()
            .map(|output| &output.name)
            .collect::<Vec<_>>(),
    )) {
        output.check_against(truth, holds_truth)?;
        for (at, column) in (usize::from(holds_truth)..places.len()).enumerate() {
            let name = if files.pred.len() > 1 {
                format!("{file}:{}", files.pred[at])
            } else {
                file.clone()
            };
            systems.push(System::predicting(output.column(column, &tags)).named(name));
        }
    }
    tally.update(&Data::new(truth.column(0, &tags), systems), run)
}

//! Feeding the tally from files.

mod conll;
mod layout;

use std::path::PathBuf;

use measurand_input::{Batch, Content, InputOptions, Inputs, Unmatched};
use serde::{Deserialize, Serialize};

use super::count::{self, Shape};
use super::options::refuse;
use super::{Classification, Counts, Missing, Options};
use crate::keys::KeyColumns;
use crate::report::Note;
use crate::{Error, Result, Run};
use layout::Layout;

/// The files that are scored, and which of their columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Columns")
)]
#[serde(default)]
pub struct ClassificationFiles {
    /// Each system's output: a table, or a label a line (default standard input)
    #[cfg_attr(feature = "clap", arg(value_name = "FILE", help_heading = "Arguments"))]
    pub files: Vec<PathBuf>,
    /// A separate file of truth
    #[cfg_attr(feature = "clap", arg(short, long, value_name = "FILE"))]
    pub references: Option<PathBuf>,
    /// The column of true labels; with --multilabel, perhaps indicator columns as A,B,C
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub truth: Option<String>,
    /// A column of one system's labels (repeatable)
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub pred: Vec<String>,
    /// A column of one system's scores for the positive class (repeatable)
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub score: Vec<String>,
    /// One system's columns of scores, one for each class, or its one column of lists (repeatable)
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B,C"))]
    pub class_scores: Vec<String>,
    /// A column that says how much each row matters
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub weight: Option<String>,
    /// A column that says how many items each row stands for
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub frequency: Option<String>,
    /// Validation data with the same columns, on which --choose-threshold chooses (one for each FILE)
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub choose_on: Vec<PathBuf>,
    /// A binary confusion matrix, with no file: tp=43,fp=7,fn=8,tn=33
    #[cfg_attr(feature = "clap", arg(long))]
    pub counts: Option<Counts>,
    /// The columns of groups and clusters.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub keys: KeyColumns,
    /// How the files are read.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub input: InputOptions,
}

impl ClassificationFiles {
    /// Every path that is read, with `-` for standard input.
    pub fn paths(&self) -> Vec<PathBuf> {
        let standard_input = (self.files.is_empty() && self.counts.is_none()).then(|| "-".into());
        self.references
            .iter()
            .chain(&self.files)
            .chain(&self.choose_on)
            .cloned()
            .chain(standard_input)
            .collect()
    }

    /// The files of `--choose-on`, which hold their own truth.
    fn validation(&self) -> Self {
        let input = InputOptions {
            id: self.input.id.clone().filter(|_| self.choose_on.len() > 1),
            unmatched: None,
            ..self.input.clone()
        };
        Self {
            files: self.choose_on.clone(),
            references: None,
            choose_on: Vec::new(),
            keys: KeyColumns::default(),
            input,
            ..self.clone()
        }
    }

    /// Every column that was named.
    fn columns(&self, options: &Options) -> Vec<&str> {
        let answers = self.truth.iter().chain(&self.pred).flat_map(|names| {
            if options.multilabel {
                names.split(',').collect()
            } else {
                vec![names.as_str()]
            }
        });
        let others = self
            .score
            .iter()
            .chain(&self.weight)
            .chain(&self.frequency)
            .chain(self.keys.names())
            .map(String::as_str);
        answers
            .chain(self.class_scores.iter().flat_map(|names| names.split(',')))
            .chain(others)
            .collect()
    }
}

impl Classification {
    /// Scores files, holding only a few batches of their rows at a time.
    pub fn from_files(
        mut options: Options,
        files: &ClassificationFiles,
        run: &Run,
    ) -> Result<Self> {
        let only_counts = ClassificationFiles {
            counts: files.counts,
            ..ClassificationFiles::default()
        };
        refuse(&[
            (
                files.counts.is_some() && *files != only_counts,
                "--counts takes no file, nor any flag about files",
            ),
            (
                files.counts.is_some() && (options.multilabel || options.spans),
                "--counts is a binary confusion matrix, not one of labels or spans",
            ),
            (
                files.counts.is_some() && run.items.is_some(),
                "--items needs rows, and --counts has none",
            ),
            (
                !files.score.is_empty() && !files.class_scores.is_empty(),
                "give --score or --class-scores, not both",
            ),
            (
                !files.choose_on.is_empty() && options.choose_threshold.is_none(),
                "--choose-on needs a goal from --choose-threshold",
            ),
        ])?;
        if files.input.unmatched == Some(Unmatched::Empty) {
            options.missing.get_or_insert(Missing::Wrong);
        }
        let mut tally = Self::new(options)?;
        run.install(|| {
            if !files.choose_on.is_empty() {
                let quiet = Run {
                    progress: run.progress.clone(),
                    ..Run::default()
                };
                let validation =
                    Self::from_files(tally.options.clone(), &files.validation(), &quiet)?;
                tally.choose_on(&validation, run)?;
            }
            match files.counts {
                Some(counts) => tally.update(&counts.data(), run),
                None if tally.options.spans && conll::suits(files) => {
                    conll::read(&mut tally, files, run)
                }
                None => tally.read_tables(files, run),
            }
        })?;
        Ok(tally)
    }

    fn read_tables(&mut self, files: &ClassificationFiles, run: &Run) -> Result<()> {
        let options = self.options.clone();
        let mut inputs = Inputs::open(
            files.references.as_slice(),
            &files.files,
            &files.input,
            if options.multilabel {
                Content::LabelSets
            } else {
                Content::Labels
            },
            &files.columns(&options),
        )?;
        let layout = Layout::choose(&mut inputs, files, &options)?;
        let systems = layout.system_names();
        run.system_names(&systems)?;
        self.inputs.extend(inputs.description());
        let paths: Vec<String> = inputs
            .tables()
            .iter()
            .map(|table| table.name().to_owned())
            .collect();

        let mut stream = inputs.stream(&run.progress)?;
        let count = |batch: Batch| {
            let data = layout.data(&batch)?;
            count::read(
                &data,
                0..batch.len(),
                &Shape::of(&data, &options)?,
                &options,
                run.items.is_some(),
            )
        };
        let in_files = |error: Error| error.context(paths.join(", "));
        stream.fold_parallel(count, |counted| {
            self.add(systems.clone(), counted).map_err(in_files)
        })?;
        self.notes.extend(
            stream
                .notes()
                .iter()
                .map(|note| Note::new("unmatched", note)),
        );
        // The report would refuse the same classes, but could not say in which files.
        self.classes().map(drop).map_err(in_files)
    }
}

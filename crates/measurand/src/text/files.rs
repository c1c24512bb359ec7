//! Feeding the tally from files, or from sentences typed on the command line.

use std::path::PathBuf;

use measurand_input::{Batch, Content, Format, InputOptions, Inputs, Role, Slot};
use serde::{Deserialize, Serialize};

use super::language::SAMPLED;
use super::options::TextOptions;
use super::segments::Segments;
use super::tally::Text;
use crate::keys::KeyColumns;
use crate::report::Note;
use crate::{Error, Result, Run};

/// The files that are scored, and which of their columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Text")
)]
#[serde(default)]
pub struct TextFiles {
    /// Each system's output: a segment a line, or a table (default standard input)
    #[cfg_attr(feature = "clap", arg(value_name = "FILE", help_heading = "Arguments"))]
    pub files: Vec<PathBuf>,
    /// A file of references (repeat it for several)
    #[cfg_attr(feature = "clap", arg(short, long, value_name = "FILE"))]
    pub references: Vec<PathBuf>,
    /// A column of references, or of lists of them (repeatable)
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub truth: Vec<String>,
    /// A column of one system's output (repeatable)
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub pred: Vec<String>,
    /// A reference, with no file (repeat it for several)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "TEXT", allow_hyphen_values = true)
    )]
    pub ref_text: Vec<String>,
    /// An output, with no file (repeat it for several systems)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "TEXT", allow_hyphen_values = true)
    )]
    pub pred_text: Vec<String>,
    /// The columns of groups and clusters.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub keys: KeyColumns,
    /// How the files are read.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub input: InputOptions,
}

impl TextFiles {
    /// Files of references, and a file for each system.
    pub fn new(
        references: impl IntoIterator<Item = impl Into<PathBuf>>,
        systems: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Self {
        Self {
            references: references.into_iter().map(Into::into).collect(),
            files: systems.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    /// Every path that is read, with `-` for standard input.
    pub fn paths(&self) -> Vec<PathBuf> {
        let standard_input = self.files.is_empty().then(|| "-".into());
        self.references
            .iter()
            .chain(&self.files)
            .cloned()
            .chain(standard_input)
            .collect()
    }

    /// The one segment of `--ref-text` and `--pred-text`, if they are given.
    fn typed(&self) -> Result<Option<Segments<'_>>> {
        let (ref_text, pred_text) = (self.ref_text.clone(), self.pred_text.clone());
        if ref_text.is_empty() && pred_text.is_empty() {
            return Ok(None);
        }
        if ref_text.is_empty()
            || pred_text.is_empty()
            || *self
                != (Self {
                    ref_text,
                    pred_text,
                    ..Self::default()
                })
        {
            return Err(Error::input(
                "--ref-text and --pred-text go together, and with no file or flag about files",
            ));
        }
        let mut segments = Segments::default();
        for reference in &self.ref_text {
            segments = segments.and_references(vec![reference.as_str()]);
        }
        for (number, prediction) in (1..).zip(&self.pred_text) {
            let name = match self.pred_text.len() {
                1 => "prediction".to_owned(),
                _ => format!("prediction {number}"),
            };
            segments = segments.and_system(&name, vec![prediction.as_str()]);
        }
        Ok(Some(segments))
    }
}

impl Text {
    /// Scores files, holding only a few batches of their segments at a time.
    pub fn from_files(options: TextOptions, files: &TextFiles, run: &Run) -> Result<Self> {
        let mut tally = Self::new(options)?;
        match files.typed()? {
            Some(segments) => tally.add_whole(segments, run)?,
            None => run.install(|| tally.read(files, run))?,
        }
        Ok(tally)
    }

    fn read(&mut self, files: &TextFiles, run: &Run) -> Result<()> {
        let columns = files
            .truth
            .iter()
            .chain(&files.pred)
            .chain(files.keys.names());
        let columns: Vec<&str> = columns.map(String::as_str).collect();
        let mut inputs = Inputs::open(
            &files.references,
            &files.files,
            &files.input,
            Content::Sentences,
            &columns,
        )?;
        let references = inputs.truth_beside(&files.pred, &files.truth)?;
        let systems = inputs.systems(&Role::PREDICTION, &files.pred)?;
        let keys = files.keys.choose(&mut inputs)?;
        self.inputs.extend(inputs.description());
        let segments = |batch: &Batch| Segments {
            references: references.iter().map(|&slot| batch[slot].clone()).collect(),
            systems: systems
                .iter()
                .map(|system| (system.name.clone(), batch[system.slot].clone()))
                .collect(),
            keys: keys.of(batch),
        };

        let is_guessed_lines = |&slot: &Slot| {
            let table = &inputs.tables()[inputs.origin(slot).0];
            table.format() == Format::Lines && files.input.input_format.is_none()
        };
        let slots = references
            .iter()
            .copied()
            .chain(systems.iter().map(|system| system.slot));
        let lines: Vec<Slot> = slots.filter(is_guessed_lines).collect();

        let progress = if self.is_neural()? {
            run.progress.silent()
        } else {
            run.progress.clone()
        };
        let mut stream = inputs.stream(&progress)?;
        let first = stream.peek(SAMPLED)?;
        check_untabbed(&first, &lines)?;
        let first: Vec<Segments> = first.iter().map(segments).collect();
        self.add_stream(
            &first,
            stream.by_ref().map(|batch| Ok(segments(&batch?))),
            run,
        )?;
        self.notes.extend(
            stream
                .notes()
                .iter()
                .map(|note| Note::new("unmatched", note)),
        );
        Ok(())
    }
}

/// Refuses a file of `lines` that is plainly a table beside one that is plainly not, such as
/// several systems pasted together, or text after a score.
fn check_untabbed(first: &[Batch], lines: &[Slot]) -> Result<()> {
    const FEWEST_LINES: usize = 10;
    let tabs = |slot: Slot| {
        let texts = first.iter().filter_map(move |batch| batch[slot].as_strs());
        texts
            .flatten()
            .map(|text| text.trim().matches('\t').count())
    };
    for &slot in lines {
        let usual = tabs(slot).next().unwrap_or(0);
        if usual > 0
            && tabs(slot).all(|count| count == usual)
            && tabs(slot).count() >= FEWEST_LINES
            && lines
                .iter()
                .any(|&other| tabs(other).all(|count| count == 0))
        {
            return Err(Error::input(format!(
                "{}: each line has {} cells between tabs; choose among them by number with --truth \
                 or --pred, or pass --input-format lines to score each line as one text",
                first[0][slot].name(),
                usual + 1
            )));
        }
    }
    Ok(())
}

//! The library's three tallies behind one type.

use std::path::PathBuf;

use measurand::classification::{Classification, ClassificationFiles, Data};
use measurand::perplexity::{LanguageModel, Perplexity, PerplexityFiles, PerplexityOptions};
use measurand::report::Task;
use measurand::text::{Text, TextFiles, TextOptions};
use measurand::{Error, NeuralOptions, Report, Result, Run, Shards, Tally};
use pyo3::prelude::*;

use crate::batch::Content;
use crate::error::exception;
use crate::keywords::Keywords;
use crate::model::Model;

/// The tally of any task.
#[derive(Clone)]
#[allow(
    clippy::large_enum_variant,
    reason = "each lives in an object of its own"
)]
pub enum AnyTally {
    Classification(Classification),
    Text(Text),
    Perplexity(Perplexity),
}

/// The files of any task.
pub enum Files {
    Classification(ClassificationFiles),
    Text(TextFiles),
    Perplexity(PerplexityFiles),
}

/// Evaluates `$then` with `$tally` bound to whichever tally `$any` holds.
macro_rules! each {
    ($any:expr, $tally:ident => $then:expr) => {
        match $any {
            AnyTally::Classification($tally) => $then,
            AnyTally::Text($tally) => $then,
            AnyTally::Perplexity($tally) => $then,
        }
    };
}

impl Files {
    pub fn take(task: Task, keywords: &mut Keywords) -> PyResult<Self> {
        Ok(match task {
            Task::Classify => Self::Classification(keywords.take()?),
            Task::Text => Self::Text(keywords.take()?),
            Task::Perplexity => Self::Perplexity(keywords.take()?),
        })
    }

    /// Their absolute paths, which a change of the working folder leaves right.
    pub fn paths(&self) -> Vec<PathBuf> {
        let paths = match self {
            Self::Classification(files) => files.paths(),
            Self::Text(files) => files.paths(),
            Self::Perplexity(files) => files.files.clone(),
        };
        paths.iter().flat_map(std::path::absolute).collect()
    }
}

impl AnyTally {
    /// An empty tally with the task's options. A misspelled keyword is blamed before any other.
    pub fn new(task: Task, mut keywords: Keywords, models: &[Model]) -> PyResult<Self> {
        let tally = match task {
            Task::Classify => Classification::new(keywords.take()?).map(Self::Classification),
            Task::Text => text(keywords.take()?, models).map(Self::Text),
            Task::Perplexity => perplexity(keywords.take()?, models).map(Self::Perplexity),
        };
        keywords.finish()?;
        tally.map_err(exception)
    }

    pub fn from_bytes(task: Task, bytes: &[u8]) -> Result<Self> {
        match task {
            Task::Classify => Tally::from_bytes(bytes).map(Self::Classification),
            Task::Text => Tally::from_bytes(bytes).map(Self::Text),
            Task::Perplexity => Tally::from_bytes(bytes).map(Self::Perplexity),
        }
    }

    pub fn from_shards(shards: Shards, run: &Run) -> Result<Self> {
        match shards.task() {
            Task::Classify => shards.merge(run).map(Self::Classification),
            Task::Text => shards.merge(run).map(Self::Text),
            Task::Perplexity => shards.merge(run).map(Self::Perplexity),
        }
    }

    pub fn task(&self) -> Task {
        match self {
            Self::Classification(_) => Task::Classify,
            Self::Text(_) => Task::Text,
            Self::Perplexity(_) => Task::Perplexity,
        }
    }

    /// Scores `files` in place of this tally, which is empty.
    pub fn read(&mut self, files: &Files, run: &Run) -> Result<()> {
        match (self, files) {
            (Self::Classification(tally), Files::Classification(files)) => {
                *tally = Classification::from_files(tally.options().clone(), files, run)?;
            }
            (Self::Text(tally), Files::Text(files)) => {
                *tally = Text::from_files(tally.options().clone(), files, run)?
            }
            (Self::Perplexity(tally), Files::Perplexity(files)) => {
                tally.update_files(files, run)?
            }
            _ => unreachable!("the files were taken for this task"),
        }
        Ok(())
    }

    /// Adds a batch. Knowing that it `is_whole`, and no other will follow, saves copying texts.
    pub fn update(&mut self, batch: &Content, is_whole: bool, run: &Run) -> Result<()> {
        match (self, batch) {
            (Self::Classification(tally), Content::Rows { data, are_logits }) => {
                taking_logits(tally, *are_logits, |tally| tally.update(data, run))
            }
            (Self::Text(tally), Content::Segments(segments)) if is_whole => {
                *tally = Text::of_whole(tally.options().clone(), segments.clone(), run)?;
                Ok(())
            }
            (Self::Text(tally), Content::Segments(segments)) => tally.update(segments.clone(), run),
            (Self::Perplexity(tally), Content::Texts(texts)) => tally.update(texts, run),
            (Self::Perplexity(tally), Content::LogProbabilities(saved)) => {
                tally.update_logprobs(saved, run)
            }
            (Self::Perplexity(tally), Content::Logits(logits)) => logits.add_to(tally, run),
            _ => unreachable!("each accumulator builds the batches of its own task"),
        }
    }

    /// Chooses thresholds on a batch of validation data.
    pub fn choose_on(&mut self, batch: &Content, run: &Run) -> Result<()> {
        let (Self::Classification(tally), Content::Rows { data, are_logits }) = (self, batch)
        else {
            unreachable!("only classification has thresholds");
        };
        taking_logits(tally, *are_logits, |tally| {
            tally.choose_on(&validation(tally, data, run)?, run)
        })
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
        match (self, other) {
            (Self::Classification(ours), Self::Classification(mut theirs)) => {
                if ours.options().logits && theirs.is_empty() {
                    theirs = theirs.with_logits()?;
                }
                let takes_logits = theirs.options().logits && ours.is_empty();
                taking_logits(ours, takes_logits, |ours| ours.merge(theirs))
            }
            (Self::Text(ours), Self::Text(theirs)) => ours.merge(theirs),
            (Self::Perplexity(ours), Self::Perplexity(theirs)) => ours.merge(theirs),
            _ => unreachable!("accumulators merge with their own class"),
        }
    }

    pub fn report(&self, run: &Run) -> Result<Report> {
        each!(self, tally => tally.report(run))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        each!(self, tally => tally.to_bytes())
    }

    /// Whether its updates may load or run a model, however small their data.
    pub fn has_model(&self) -> bool {
        match self {
            Self::Classification(_) => false,
            Self::Text(tally) => tally.is_neural().unwrap_or(false),
            Self::Perplexity(tally) => tally.has_models(),
        }
    }

    /// Uses `models`, or else loads those that the options name, now and not at the next update.
    pub fn load(&mut self, models: &[Model], run: &Run) -> Result<()> {
        match self {
            Self::Perplexity(tally) if !models.is_empty() => {
                tally.set_models(language_models(models)?)
            }
            Self::Perplexity(tally) => tally.load_models(run),
            Self::Text(tally) => tally.load_model(run),
            Self::Classification(_) => Ok(()),
        }
    }
}

/// Makes `change`, first setting the option `logits` if `are_logits` shows that it is wanted.
fn taking_logits(
    tally: &mut Classification,
    are_logits: bool,
    change: impl FnOnce(&mut Classification) -> Result<()>,
) -> Result<()> {
    if !are_logits || tally.options().logits {
        return change(tally);
    }
    let mut changed = tally.with_logits()?;
    change(&mut changed)?;
    *tally = changed;
    Ok(())
}

fn validation(tally: &Classification, data: &Data, run: &Run) -> Result<Classification> {
    let mut validation = Classification::new(tally.options().clone())?;
    validation.update(data, run)?;
    Ok(validation)
}

fn text(mut options: TextOptions, models: &[Model]) -> Result<Text> {
    for model in models {
        options.bertscore = options.bertscore.with_model(model.encoder()?)?;
    }
    Text::new(options)
}

fn perplexity(options: PerplexityOptions, models: &[Model]) -> Result<Perplexity> {
    if models.is_empty() {
        return Perplexity::new(options);
    }
    if options.neural != NeuralOptions::default() {
        return Err(Error::input(
            "--revision, --arithmetic and --device cannot change a loaded model; give them when loading",
        ));
    }
    Perplexity::with_models(options, language_models(models)?)
}

fn language_models(models: &[Model]) -> Result<Vec<LanguageModel>> {
    models
        .iter()
        .map(|model| model.language_model().cloned())
        .collect()
}

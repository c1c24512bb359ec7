//! Feeding the tally from files.

use std::path::{Path, PathBuf};

use measurand_input::{Content, InputOptions, Inputs, Role, names_from_paths};
use serde::{Deserialize, Serialize};

use super::document::{Origin, Reading, Texts};
use super::logprobs::LogProbabilities;
use super::model::{LanguageModel, names_a_file};
use super::ngram_files;
use super::options::{PerplexityOptions, refuse};
use super::panel::{Panel, check_prompt};
use super::reader::{Part, Reader};
use super::tally::{Perplexity, no_model};
use super::totals::Totals;
use crate::keys::KeyColumns;
use crate::report::Note;
use crate::{Error, Result, Run};

/// The files that are scored, and which of their columns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(
    feature = "clap",
    derive(clap::Args),
    command(next_help_heading = "Text")
)]
#[serde(default)]
pub struct PerplexityFiles {
    /// Text files, a document each, or tables, a document a row (default standard input)
    #[cfg_attr(feature = "clap", arg(value_name = "FILE", help_heading = "Arguments"))]
    pub files: Vec<PathBuf>,
    /// Score this text, with no file (repeatable)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "TEXT", allow_hyphen_values = true)
    )]
    pub string: Vec<String>,
    /// Take each line of a text file as a document, as n-gram models always do
    #[cfg_attr(feature = "clap", arg(long))]
    pub lines: bool,
    /// The column of the text that is scored
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub text: Option<String>,
    /// The column that the model reads before the text, and is not scored on
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub prompt: Option<String>,
    /// A column of saved log-probabilities: lists, or OpenAI or vLLM responses (repeatable)
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub logprobs: Vec<String>,
    /// The columns of groups and clusters.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub keys: KeyColumns,
    /// How the files are read.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub input: InputOptions,
}

impl PerplexityFiles {
    /// Every file and folder that is read under `options`, so that no output replaces one.
    pub fn all_paths<'a>(&'a self, options: &'a PerplexityOptions) -> Vec<&'a Path> {
        let texts = if self.string.is_empty() {
            self.paths()
        } else {
            Vec::new()
        };
        let models = options.model.iter().map(Path::new);
        texts
            .into_iter()
            .chain(models)
            .chain(options.train.as_deref())
            .collect()
    }

    fn check(&self, options: &PerplexityOptions, run: &Run) -> Result<()> {
        let standard_inputs = self
            .all_paths(options)
            .into_iter()
            .filter(|path| *path == "-");
        if standard_inputs.count() > 1 {
            return Err(Error::input(
                "standard input (-) can be only one of the files; name the others",
            ));
        }
        refuse(
            [(options.tokens && run.items.is_none()).then_some("--tokens")],
            "only together with --items FILE",
        )?;
        // Only the encoding can be meant for --train.
        let encoding = options.train.as_ref().and(self.input.encoding.clone());
        let reads_files = !self.files.is_empty()
            || self.lines
            || !self.columns().is_empty()
            || self.input
                != InputOptions {
                    encoding,
                    ..InputOptions::default()
                };
        if reads_files && !self.string.is_empty() {
            return Err(Error::input(
                "--string takes the place of files, and of the flags that read them",
            ));
        }
        Ok(())
    }

    /// The bytes that will be scored, if the files can be read twice.
    ///
    /// Beside a transformer's work this costs nothing, and it finds bad input before that work.
    fn count_bytes(&self, run: &Run) -> Result<Option<u64>> {
        if !self
            .paths()
            .iter()
            .all(|path| *path != "-" && path.is_file())
        {
            return Ok(None);
        }
        let mut bytes = 0;
        Reader::open(self, false)?.read(&run.progress, &mut |part| {
            bytes += match part {
                Part::Documents(documents) => {
                    documents.iter().map(|document| document.text.len()).sum()
                }
                Part::Long(_, blocks) => blocks
                    .map(|block| Ok(block?.len()))
                    .sum::<Result<usize>>()?,
            };
            Ok(run.progress.check()?)
        })?;
        Ok(Some(bytes as u64))
    }

    /// The files' size, where that is about the length of their text.
    pub(super) fn size(&self) -> Option<u64> {
        let is_compressed = |path: &Path| {
            path.extension()
                .is_some_and(|end| end == "gz" || end == "parquet")
        };
        let size = |path: &Path| {
            path.metadata()
                .ok()
                .filter(|found| found.is_file() && !is_compressed(path))
        };
        self.paths()
            .into_iter()
            .map(|path| Some(size(path)?.len()))
            .sum()
    }
}

impl Perplexity {
    /// A tally of `files`: of their text under the models of `options` or, with no model, of their log-probabilities.
    pub fn from_files(
        files: &PerplexityFiles,
        options: PerplexityOptions,
        run: &Run,
    ) -> Result<Self> {
        let mut tally = Self::new(options)?;
        tally.update_files(files, run)?;
        Ok(tally)
    }

    /// Adds the documents of `files`.
    pub fn update_files(&mut self, files: &PerplexityFiles, run: &Run) -> Result<()> {
        files.check(&self.options, run)?;
        if !files.logprobs.is_empty() {
            self.check_no_model("the values in --logprobs")?;
        }
        run.install(|| {
            if !files.string.is_empty() {
                self.panel_or_load(|options| load_models(files, options, run))?;
                self.update(&Texts::new(&files.string), run)
            } else if self.transformers().is_empty() {
                self.read_logprobs(files, run)
            } else {
                self.read_texts(files, run)
            }
        })
    }

    fn read_texts(&mut self, files: &PerplexityFiles, run: &Run) -> Result<()> {
        let transformers = self.transformers();
        let (any_transformer, any_ngram) =
            (transformers.contains(&true), transformers.contains(&false));
        let reader = Reader::open(files, any_ngram && (files.lines || !any_transformer))?;
        let reading = reader.reading();
        check_prompt(reading, self.options.choices().protocol, !any_ngram)?;
        if any_ngram && reading == Reading::Files {
            return Err(Error::input(
                "an n-gram model scores a text line by line; pass --lines so that the transformer does too",
            ));
        }
        let bytes = if any_transformer {
            files.count_bytes(run)?
        } else {
            files.size()
        };
        let panel = self.panel_or_load(|options| load_models(files, options, run))?;
        let mut description = None;
        self.add(panel.totals(reading)?, run, |totals, options| {
            panel.start(bytes, run);
            description = reader.read(&run.progress, &mut |part| {
                score(&panel, part, totals, options.tokens, run)
            })?;
            Ok(())
        })?;
        self.inputs = Vec::from_iter(description);
        Ok(())
    }

    fn read_logprobs(&mut self, files: &PerplexityFiles, run: &Run) -> Result<()> {
        let mut inputs = Inputs::open(
            &[""; 0],
            &files.files,
            &files.input,
            Content::Sentences,
            &files.columns(),
        )?;
        let keys = files.keys.choose(&mut inputs)?;
        let systems = inputs.find_systems(&Role::LOGPROBS, &files.logprobs)?;
        if systems.is_empty() {
            return Err(no_model());
        }
        let flags = [
            files.prompt.as_ref().map(|_| "--prompt"),
            files.lines.then_some("--lines"),
        ];
        refuse(flags, "only to text that a model scores, not to --logprobs")?;
        let usual = inputs.tables()[0]
            .names()
            .iter()
            .find(|name| name.eq_ignore_ascii_case("text"));
        let text = files.text.as_ref().or(usual).cloned();
        let text = text
            .map(|name| inputs.column("--text", &name))
            .transpose()?;
        let description = inputs.description();

        let names = systems.iter().map(|system| system.name.clone()).collect();
        let mut batches = inputs.stream(&run.progress)?;
        self.add(
            LogProbabilities::totals(names, &self.options),
            run,
            |totals, options| {
                batches.by_ref().try_for_each(|batch| {
                    let batch = batch?;
                    let saved = LogProbabilities {
                        systems: systems
                            .iter()
                            .map(|system| (system.name.clone(), batch[system.slot].clone()))
                            .collect(),
                        text: text.map(|slot| batch[slot].clone()),
                        keys: keys.of(&batch),
                    };
                    let last = Origin {
                        unit: "row",
                        number: totals.documents(),
                        ..Origin::default()
                    };
                    saved.score(&last, totals, options, run)
                })
            },
        )?;
        self.inputs = Vec::from_iter(description);
        self.notes.extend(
            batches
                .notes()
                .iter()
                .map(|note| Note::new("unmatched", note)),
        );
        Ok(())
    }
}

fn score(panel: &Panel, part: Part, totals: &mut Totals, tokens: bool, run: &Run) -> Result<()> {
    match part {
        Part::Documents(documents) => panel.score(documents, totals, tokens, run),
        Part::Long(origin, blocks) => {
            let records = panel.score_blocks(blocks, totals.records(0, tokens, run), run)?;
            totals.add(&origin, records, tokens, run)
        }
    }
}

fn load_models(
    files: &PerplexityFiles,
    options: &PerplexityOptions,
    run: &Run,
) -> Result<Vec<LanguageModel>> {
    let paths = &options.model;
    let mut names = paths.clone();
    if paths.iter().all(|path| Path::new(path).exists()) {
        names = names_from_paths(&Vec::from_iter(
            paths.iter().map(|path| path.trim_end_matches('/')),
        ));
    }
    // Before any download, since it refuses a bad --names or --compare-to.
    let trained = options.train.as_deref().map(ngram_files::file_name);
    run.system_names(&Vec::from_iter(names.iter().cloned().chain(trained)))?;

    let mut models = Vec::new();
    for (path, name) in paths.iter().zip(names) {
        let model = match names_a_file(path) {
            true => ngram_files::load_arpa(path, files.input.encoding.as_deref(), run)?,
            false => LanguageModel::load(path, options, run)?,
        };
        models.push(model.named(name));
    }
    if let Some(path) = &options.train {
        models.push(ngram_files::train(path, files, &options.ngram, run)?);
    }
    Ok(models)
}

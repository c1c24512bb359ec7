//! An input that is a line of settings and then some files.

use std::path::PathBuf;

use measurand::classification::{Classification, ClassificationFiles, Options};
use measurand::{Rows, Run};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{check, first_line, quick_run, save};

/// A line such as `logits top_k=2 class_scores=["a,b"]`, then parts with form feeds between them.
///
/// The settings are the library's own, by their names in serde.
pub struct Case<'a> {
    settings: Value,
    body: &'a [u8],
}

impl<'a> Case<'a> {
    pub fn new(input: &'a [u8]) -> Option<Self> {
        let (line, body) = first_line(input)?;
        let setting = |word: &str| {
            let (name, value) = word.split_once('=').unwrap_or((word, "true"));
            let value = serde_json::from_str(value).unwrap_or_else(|_| value.into());
            (name.to_owned(), value)
        };
        let settings: Map<_, _> = line.split(' ').map(setting).collect();
        Some(Self {
            settings: settings.into(),
            body,
        })
    }

    pub fn settings<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&self.settings).ok()
    }

    pub fn has(&self, name: &str) -> bool {
        self.settings.get(name).is_some()
    }

    pub fn parts(&self) -> impl Iterator<Item = &'a [u8]> {
        self.body.split(|&byte| byte == b'\x0c')
    }

    /// The parts as files: that of the truth, with the setting `separate`, and the systems'.
    ///
    /// A setting such as `.csv` gives their names that ending.
    pub fn files(&self) -> Option<(Option<PathBuf>, Vec<PathBuf>)> {
        let mut endings = [".csv", ".tsv", ".json", ".jsonl", ".trn"].into_iter();
        let ending = endings.find(|ending| self.has(ending)).unwrap_or(".txt");
        let file = |(number, part)| save(&format!("{number}{ending}"), part);
        let mut files = (0..4).zip(self.parts()).map(file);
        let truth = self.has("separate").then(|| files.next()).flatten();
        let systems: Vec<PathBuf> = files.collect();
        // With no file, standard input would be read.
        (!systems.is_empty()).then_some((truth, systems))
    }

    pub fn run(&self) -> Option<Run> {
        let mut run = quick_run();
        let given: measurand::Statistics = self.settings()?;
        run.statistics.no_intervals = given.no_intervals;
        run.statistics.test = given.test;
        run.items = self.has("items").then(Rows::in_memory);
        Some(run)
    }

    /// Takes the files through classification to a report.
    pub fn classify(&self, options: Options) -> Option<()> {
        let (mut files, run): (ClassificationFiles, _) = (self.settings()?, self.run()?);
        (files.references, files.files) = self.files()?;
        files.choose_on.clear();
        if self.has("validate") {
            files.choose_on.clone_from(&files.files);
        }
        let tally = Classification::from_files(options, &files, &run).ok()?;
        if self.has("curves") {
            tally.write_curves(&Rows::in_memory(), &run).ok()?;
        }
        self.check(&tally, &run);
        Some(())
    }

    pub fn check(&self, tally: &impl measurand::Tally, run: &Run) {
        check(tally, run, self.body.len());
    }
}

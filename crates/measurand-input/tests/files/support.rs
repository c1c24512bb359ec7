//! Files in a scratch folder, read as a command would.

use std::fs;
use std::path::PathBuf;

use measurand_input::{Batches, Content, InputOptions, Inputs, Result, Role, Slot};
use tempfile::TempDir;

/// A command line in the making.
pub struct Run {
    folder: TempDir,
    references: Vec<PathBuf>,
    files: Vec<PathBuf>,
    truth: Vec<String>,
    pred: Vec<String>,
    content: Content,
    options: InputOptions,
}

pub fn labels() -> Run {
    Run {
        folder: TempDir::new().unwrap(),
        references: Vec::new(),
        files: Vec::new(),
        truth: Vec::new(),
        pred: Vec::new(),
        content: Content::Labels,
        options: InputOptions::default(),
    }
}

pub fn sentences() -> Run {
    Run {
        content: Content::Sentences,
        ..labels()
    }
}

impl Run {
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, content).unwrap();
        path
    }

    pub fn reference(mut self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.references.push(self.write(name, content));
        self
    }

    pub fn file(mut self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.files.push(self.write(name, content));
        self
    }

    pub fn truth(mut self, name: &str) -> Self {
        self.truth.push(name.to_owned());
        self
    }

    pub fn pred(mut self, name: &str) -> Self {
        self.pred.push(name.to_owned());
        self
    }

    /// Sets an input option, as in `option("header", "no")`.
    pub fn option(mut self, name: &str, value: &str) -> Self {
        let mut options = serde_json::to_value(&self.options).unwrap();
        options[name] = value.into();
        self.options = serde_json::from_value(options).unwrap();
        self
    }

    pub fn inputs(&self) -> Result<Inputs> {
        let named: Vec<_> = self
            .truth
            .iter()
            .chain(&self.pred)
            .map(String::as_str)
            .collect();
        Inputs::open(
            &self.references,
            &self.files,
            &self.options,
            self.content,
            &named,
        )
    }

    /// The stream, with the slots of the truth and then of each system.
    pub fn stream(&self) -> Result<(Batches, Vec<Slot>)> {
        let mut inputs = self.inputs()?;
        let mut slots = inputs.truth(&self.truth)?;
        slots.extend(
            inputs
                .systems(&Role::PREDICTION, &self.pred)?
                .iter()
                .map(|system| system.slot),
        );
        Ok((inputs.stream(&Default::default())?, slots))
    }

    pub fn read(&self) -> Result<Vec<String>> {
        let (mut batches, slots) = self.stream()?;
        let mut rows = Vec::new();
        batches.fold_parallel(
            |batch| {
                let cell =
                    |slot: &Slot, row| batch[*slot].cell(row).into_text().unwrap_or("∅".into());
                let row = |row| {
                    slots
                        .iter()
                        .map(|slot| cell(slot, row))
                        .collect::<Vec<_>>()
                        .join("|")
                };
                Ok((0..batch.len()).map(row).collect::<Vec<_>>())
            },
            |batch| -> Result<()> {
                rows.extend(batch);
                Ok(())
            },
        )?;
        Ok(rows)
    }

    /// Each row as `truth|prediction`, with `∅` for null.
    #[track_caller]
    pub fn rows(&self) -> Vec<String> {
        self.read().unwrap()
    }

    #[track_caller]
    pub fn fails_with(&self, words: &[&str]) {
        let message = self.read().unwrap_err().to_string();
        for word in words {
            assert!(message.contains(word), "no {word:?} in: {message}");
        }
    }
}

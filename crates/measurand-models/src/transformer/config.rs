//! A model's `config.json`, checked.

use std::fs::File;
use std::io::Read;

use super::description::{Description, Kind};
use super::families;
use super::settings::{Checked, Settings};
use crate::{Error, ModelFiles, Result};

/// The most bytes of `config.json` that are read. Real ones take a few thousand.
const LARGEST_FILE: u64 = 16 << 20;

/// What a model's `config.json` says. One exists only for a network that can be run.
#[derive(Clone, Debug)]
pub struct Config {
    name: String,
    model_type: String,
    /// The class that saved the model, such as `GPT2LMHeadModel`.
    class: String,
    pub(super) description: Description,
}

impl Config {
    /// Reads and checks the model's config. It fetches no other file.
    pub fn read(files: &dyn ModelFiles) -> Result<Self> {
        let path = files.path("config.json")?;
        let path = path.ok_or_else(|| Error::model(files.name(), "has no config.json"))?;
        let mut json = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut json))
            .map_err(|cause| Error::io(&path, cause))?;
        Self::parse(files.name(), &json)
    }

    /// Checks the content of the `config.json` of the model `name`.
    pub fn parse(name: &str, json: &[u8]) -> Result<Self> {
        Self::check(name, json).map_err(|problem| Error::model(name, problem))
    }

    fn check(name: &str, json: &[u8]) -> Checked<Self> {
        if json.len() as u64 > LARGEST_FILE {
            return Err(format!(
                "config.json is larger than the limit of {LARGEST_FILE} bytes"
            ));
        }
        let mut settings = Settings::parse(json)?;
        let Some(model_type) = settings.optional::<String>("model_type")? else {
            return Err("config.json lacks model_type, such as \"bert\" or \"llama\"".into());
        };
        let description = families::describe(&model_type, &mut settings)?;
        if description.max_tokens() == 0 {
            return Err("config.json has a pad_token_id that leaves no positions".into());
        }
        let class = settings.value("architectures");
        let class = class.and_then(|classes| classes[0].as_str());
        Ok(Self {
            name: name.into(),
            model_type,
            class: class.unwrap_or_default().into(),
            description,
        })
    }

    /// The number of layers.
    pub fn layers(&self) -> usize {
        self.description.sizes.layers
    }

    /// The longest sequence that the model takes, special tokens included: a decoder's context.
    pub fn max_tokens(&self) -> usize {
        self.description.max_tokens()
    }

    /// The number of token ids, which may include unused ones.
    fn vocabulary(&self) -> usize {
        self.description.sizes.vocabulary
    }

    /// Fails unless this is an encoder, which BERTScore needs.
    pub fn require_encoder(&self) -> Result<()> {
        self.require(Kind::Encoder, "BERTScore", "roberta-large")
    }

    /// Fails unless this is a decoder that predicts tokens, which perplexity needs.
    pub fn require_decoder(&self) -> Result<()> {
        self.require(Kind::Decoder, "perplexity", "gpt2")?;
        if self.class.ends_with("Classification") || self.class.ends_with("QuestionAnswering") {
            let problem = format!("is a {}, and perplexity needs a language model", self.class);
            return Err(self.fault(problem));
        }
        Ok(())
    }

    fn require(&self, needed: Kind, metric: &str, example: &str) -> Result<()> {
        let (kind, family) = (self.description.kind, &self.model_type);
        if kind != needed {
            return Err(self.fault(format!(
                "is {kind} ({family}), and {metric} needs {needed} such as {example}; \
                 choose one with --model"
            )));
        }
        Ok(())
    }

    /// Fails unless the model can read `sequence`.
    pub(super) fn check_sequence(&self, sequence: &[u32]) -> Result<()> {
        if sequence.len() > self.max_tokens() {
            return Err(Error::Input(format!(
                "{} reads at most {} tokens at once, and was given {}",
                self.name,
                self.max_tokens(),
                sequence.len()
            )));
        }
        self.check_ids(sequence)
    }

    /// Fails unless each of `ids` is in the vocabulary.
    pub(super) fn check_ids(&self, ids: &[u32]) -> Result<()> {
        match ids.iter().find(|&&id| id as usize >= self.vocabulary()) {
            Some(id) => Err(self.fault(format!(
                "its tokenizer gave the id {id}, but it has only {} tokens",
                self.vocabulary()
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    fn fault(&self, problem: impl ToString) -> Error {
        Error::model(&self.name, problem)
    }
}

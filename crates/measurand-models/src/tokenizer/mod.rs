//! A model's tokenizer, with the ids that transformers gives and no truncation or padding.

mod charsmap;
mod description;
mod pipeline;
mod sentencepiece;
mod settings;
mod slow;
#[cfg(test)]
mod tests;
mod unigram;

use std::fmt;

use serde_json::Value;

use self::pipeline::{Pipeline, piece_bytes};
use self::settings::{Class, Settings};
use self::unigram::Unigram;
use crate::{Error, ModelFiles, Result};

/// Turns text into a model's token ids.
pub struct Tokenizer {
    name: String,
    engine: Engine,
    prefix_space: bool,
    bos: Option<u32>,
    eos: Option<u32>,
    adds_bos: bool,
    frame: Option<[u32; 2]>,
}

enum Engine {
    Pipeline(Pipeline),
    Unigram(Box<Unigram>),
}

impl Engine {
    fn new(mut description: Value, settings: &Settings, slow: bool) -> tokenizers::Result<Self> {
        if Unigram::suits(&description, settings) {
            return Ok(Self::Unigram(Unigram::new(description, settings)?.into()));
        }
        if slow {
            slow::adapt(&mut description, settings)?;
        }
        Pipeline::new(description).map(Self::Pipeline)
    }

    fn id(&self, token: &str) -> Option<u32> {
        match self {
            Self::Pipeline(pipeline) => pipeline.inner.token_to_id(token),
            Self::Unigram(unigram) => unigram.id(token),
        }
    }

    /// The special tokens that the description puts before a text, and after it.
    fn template(&self) -> (&[u32], &[u32]) {
        match self {
            Self::Pipeline(pipeline) => (&pipeline.before, &pipeline.after),
            Self::Unigram(_) => (&[], &[]),
        }
    }
}

impl Tokenizer {
    /// Loads the tokenizer as `AutoTokenizer` does by default.
    pub fn load(files: &dyn ModelFiles) -> Result<Self> {
        Self::build(files, false)
    }

    /// Loads it as `AutoTokenizer` of transformers 4 does with `use_fast=False`, as bert_score does.
    pub fn load_slow(files: &dyn ModelFiles) -> Result<Self> {
        Self::build(files, true)
    }

    fn build(files: &dyn ModelFiles, slow: bool) -> Result<Self> {
        let settings = Settings::read(files)?;
        let description = description::read(files, &settings)?;
        let engine = Engine::new(description, &settings, slow).map_err(|problem| {
            Error::model(
                files.name(),
                format!("its tokenizer cannot be used: {problem}"),
            )
        })?;
        let id = |role| match settings.token(role) {
            Some(token) => engine.id(token),
            None => settings.model_id(role),
        };
        let bos = id("bos_token");
        let starts_with_bos = engine.template().0.first() == bos.as_ref();
        // transformers 4 lets the flag add BOS; in 5 only the template counts.
        let adds_bos = starts_with_bos || settings.flag("add_bos_token") == Some(true);
        Ok(Self {
            name: files.name().into(),
            prefix_space: match settings.class {
                Class::Roberta | Class::Gpt2 => true,
                Class::Deberta => settings.flag("add_prefix_space") == Some(true),
                _ => false,
            },
            bos,
            eos: id("eos_token"),
            adds_bos: bos.is_some() && adds_bos,
            frame: match engine.template() {
                (&[start], &[end]) => Some([start, end]),
                _ => id("cls_token").zip(id("sep_token")).map(Into::into),
            },
            engine,
        })
    }

    /// The ids of `text`, with no special tokens added. It runs on the calling thread.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        match &self.engine {
            Engine::Unigram(unigram) => Ok(unigram.encode(text)),
            Engine::Pipeline(pipeline) => pipeline.encode(text).map_err(|error| {
                Error::model(&self.name, format!("its tokenizer failed: {error}"))
            }),
        }
    }

    /// The token that begins a document, if the model has one.
    pub fn bos_id(&self) -> Option<u32> {
        self.bos
    }

    /// The token that ends a document, if the model has one.
    pub fn eos_id(&self) -> Option<u32> {
        self.eos
    }

    /// Whether transformers puts [`Self::bos_id`] before every text, as it does for Llama.
    pub fn adds_bos(&self) -> bool {
        self.adds_bos
    }

    /// The tokens that an encoder expects before and after a text, such as `[CLS]` and `[SEP]`.
    pub fn frame(&self) -> Option<[u32; 2]> {
        self.frame
    }

    /// Whether bert_score puts a space before the text, so that its first word is like any other.
    pub fn takes_prefix_space(&self) -> bool {
        self.prefix_space
    }

    /// The bytes that a token stands for, with its leading space. They may be part of a character.
    pub fn token_bytes(&self, id: u32) -> Vec<u8> {
        match &self.engine {
            Engine::Pipeline(pipeline) => pipeline.token_bytes(id),
            Engine::Unigram(unigram) => {
                let token = unigram.tokens.get(id as usize);
                piece_bytes(token.map_or("", |(token, _)| token))
            }
        }
    }

    /// Whether both have the same tokens under the same ids, and split text by the same rules.
    pub fn same_as(&self, other: &Self) -> bool {
        match (&self.engine, &other.engine) {
            (Engine::Pipeline(ours), Engine::Pipeline(theirs)) => ours.same_as(theirs),
            (Engine::Unigram(ours), Engine::Unigram(theirs)) => ours == theirs,
            _ => false,
        }
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tokenizer").field(&self.name).finish()
    }
}

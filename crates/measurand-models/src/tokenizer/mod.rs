//! A model's tokenizer, with the ids that transformers gives and no truncation or padding.

mod charsmap;
mod description;
mod sentencepiece;
mod settings;
mod slow;
#[cfg(test)]
mod tests;

use std::fmt;

use serde_json::Value;
use tokenizers::EncodeOptions;

use self::charsmap::Charsmap;
use self::settings::{Class, Settings};
use crate::{Error, ModelFiles, Result};

/// Turns text into a model's token ids.
pub struct Tokenizer {
    name: String,
    pipeline: tokenizers::Tokenizer,
    charsmap: Option<Charsmap>,
    /// Whether tokens are spelled in GPT-2's alphabet of one character a byte.
    byte_level: bool,
    prefix_space: bool,
    bos: Option<u32>,
    eos: Option<u32>,
    adds_bos: bool,
    frame: Option<[u32; 2]>,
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
        let fault = |problem: &dyn fmt::Display| {
            Error::model(
                files.name(),
                format!("its tokenizer cannot be used: {problem}"),
            )
        };
        let settings = Settings::read(files)?;
        let mut description = description::read(files, &settings)?;
        let mut charsmap = None;
        if slow {
            charsmap = slow::adapt(&mut description, &settings).map_err(|e| fault(&e))?;
        }
        description["truncation"] = Value::Null;
        description["padding"] = Value::Null;
        // Dropout is for training: it would make ids random.
        description["model"]["dropout"] = Value::Null;
        tokenizers::canonicalize_value(&mut description).map_err(|e| fault(&e))?;
        let byte_level = description["model"]["byte_level"] == true;
        let description = { description }.to_string();
        let pipeline = tokenizers::from_json(&description).map_err(|e| fault(&e))?;

        let id = |role| match settings.token(role) {
            Some(token) => pipeline.token_to_id(token),
            None => settings.model_id(role),
        };
        let (bos, eos) = (id("bos_token"), id("eos_token"));
        let framed = encode(&pipeline, "a", &EncodeOptions::default()).map_err(|e| fault(&e))?;
        let bare = encode(&pipeline, "a", &EncodeOptions::no_specials()).map_err(|e| fault(&e))?;
        let starts_with_bos = framed.first() == bos.as_ref() && framed.first() != bare.first();
        let frame = match framed[..] {
            [start, .., end] if framed.len() == bare.len() + 2 => Some([start, end]),
            _ => id("cls_token").zip(id("sep_token")).map(Into::into),
        };
        Ok(Self {
            name: files.name().into(),
            charsmap,
            byte_level,
            prefix_space: matches!(settings.class, Class::Roberta | Class::Gpt2)
                || settings.class == Class::Deberta
                    && settings.flag("add_prefix_space") == Some(true),
            bos,
            eos,
            adds_bos: bos.is_some() && settings.flag("add_bos_token").unwrap_or(starts_with_bos),
            frame,
            pipeline,
        })
    }

    /// The ids of `text`, with no special tokens added. It runs on the calling thread.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let normalized = self.charsmap.as_ref().map(|rules| rules.normalize(text));
        let text = normalized.as_deref().unwrap_or(text);
        encode(&self.pipeline, text, &EncodeOptions::no_specials())
            .map_err(|error| Error::model(&self.name, format!("its tokenizer failed: {error}")))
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
        let token = self.pipeline.id_to_token(id).unwrap_or_default();
        if self.byte_level {
            let bytes: Option<Vec<u8>> = token.chars().map(byte_of).collect();
            return bytes.unwrap_or_else(|| token.into_bytes());
        }
        let digits = token.strip_prefix("<0x").and_then(|t| t.strip_suffix('>'));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => vec![byte],
            None => token.replace('▁', " ").into_bytes(),
        }
    }

    /// Whether both have the same tokens under the same ids, and split text by the same rules.
    pub fn same_as(&self, other: &Self) -> bool {
        let vocabulary = |tokenizer: &Self| {
            let mut tokens: Vec<_> = tokenizer.pipeline.get_vocab(true).collect();
            tokens.sort_unstable();
            tokens
        };
        let rules = |tokenizer: &Self| {
            let json = tokenizers::to_json(&tokenizer.pipeline).ok()?;
            let mut json: Value = serde_json::from_str(&json).ok()?;
            let parts = [
                "/normalizer",
                "/piece_normalizer",
                "/pre_tokenizer",
                "/model/merges",
            ];
            Some(parts.map(|part| json.pointer_mut(part).map(Value::take)))
        };
        vocabulary(self) == vocabulary(other) && rules(self) == rules(other)
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tokenizer").field(&self.name).finish()
    }
}

/// Unlike the crate's `encode`, this never starts that crate's thread pool.
fn encode(
    pipeline: &tokenizers::Tokenizer,
    text: &str,
    options: &EncodeOptions,
) -> tokenizers::Result<Vec<u32>> {
    let mut tokens = Vec::new();
    pipeline.encode_into(text, options, &mut tokens)?;
    Ok(tokens.into_iter().map(u32::from).collect())
}

/// GPT-2 spells a visible byte as that character, and the others, in order, from U+0100 on.
fn byte_of(letter: char) -> Option<u8> {
    let is_visible = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..);
    match u8::try_from(letter) {
        Ok(byte) => Some(byte).filter(is_visible),
        Err(_) => (0..=255)
            .filter(|byte| !is_visible(byte))
            .nth(letter as usize - 0x100),
    }
}

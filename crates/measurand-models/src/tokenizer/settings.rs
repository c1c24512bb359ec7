//! What `tokenizer_config.json` and its neighbours say about a tokenizer.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::{Error, ModelFiles, Result};

/// The tokenizer classes of transformers that have files or behaviour of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Bert,
    Roberta,
    Gpt2,
    Deberta,
    DebertaV2,
    XlmRoberta,
    /// Any other, which its `tokenizer.json` describes in full.
    Other,
}

impl Class {
    /// The class of a `tokenizer_class` or a `model_type`.
    fn named(name: &str) -> Self {
        let name = name.trim_end_matches("Fast").trim_end_matches("Tokenizer");
        match &*name.to_lowercase().replace('-', "") {
            "bert" | "distilbert" | "electra" => Self::Bert,
            "roberta" => Self::Roberta,
            "gpt2" => Self::Gpt2,
            "deberta" => Self::Deberta,
            "debertav2" => Self::DebertaV2,
            "xlmroberta" => Self::XlmRoberta,
            _ => Self::Other,
        }
    }

    /// The token that plays `role` unless the files name another.
    fn usual_token(self, role: &str) -> Option<&'static str> {
        let (angled, bracketed) = match role {
            "bos_token" | "eos_token" | "unk_token" if self == Self::Gpt2 => {
                return Some("<|endoftext|>");
            }
            "bos_token" | "eos_token" if self == Self::Bert => return None,
            "bos_token" | "cls_token" => ("<s>", "[CLS]"),
            "eos_token" | "sep_token" => ("</s>", "[SEP]"),
            "unk_token" => ("<unk>", "[UNK]"),
            "pad_token" => ("<pad>", "[PAD]"),
            "mask_token" => ("<mask>", "[MASK]"),
            _ => return None,
        };
        match self {
            Self::Roberta | Self::XlmRoberta => Some(angled),
            Self::Bert | Self::Deberta | Self::DebertaV2 => Some(bracketed),
            Self::Gpt2 | Self::Other => None,
        }
    }
}

pub(super) struct Settings {
    pub(super) class: Class,
    /// The class as the files spell it, for messages.
    pub(super) class_name: String,
    /// `tokenizer_config.json`, or null.
    pub(super) config: Value,
    model_config: Value,
    special_tokens: Value,
}

impl Settings {
    pub(super) fn read(files: &dyn ModelFiles) -> Result<Self> {
        let config = optional_json(files, "tokenizer_config.json")?;
        let model_config = optional_json(files, "config.json")?;
        let names = [
            &config["tokenizer_class"],
            &model_config["tokenizer_class"],
            &model_config["model_type"],
        ];
        let class_name = names.into_iter().find_map(Value::as_str).unwrap_or("");
        // Newer configs name their special tokens themselves, which saves a request.
        let special_tokens = match config
            .get("added_tokens_decoder")
            .or(config.get("unk_token"))
        {
            Some(_) => Value::Null,
            None => seldom_json(files, "special_tokens_map.json")?,
        };
        Ok(Self {
            class: Class::named(class_name),
            class_name: class_name.into(),
            config,
            model_config,
            special_tokens,
        })
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.config[name].as_bool()
    }

    /// What the files say of `role`: a string, an object with `content`, or null for "none".
    pub(super) fn entry(&self, role: &str) -> Option<&Value> {
        self.special_tokens.get(role).or(self.config.get(role))
    }

    /// The token that plays `role`, such as `bos_token`.
    pub(super) fn token(&self, role: &str) -> Option<&str> {
        match self.entry(role) {
            Some(entry) => entry.as_str().or(entry["content"].as_str()),
            None => self.class.usual_token(role),
        }
    }

    /// The id that the model's config gives `role`, unless the tokenizer's files speak of it.
    pub(super) fn model_id(&self, role: &str) -> Option<u32> {
        let id = &self.model_config[format!("{role}_id")];
        let id = id.as_u64().or(id[0].as_u64())?;
        u32::try_from(id)
            .ok()
            .filter(|_| self.entry(role).is_none())
    }
}

pub(super) fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|cause| Error::io(path, cause))
}

pub(super) fn read_json(path: &Path) -> Result<Value> {
    let text = read_text(path)?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::model(path.display(), format!("not valid JSON: {error}")))
}

fn optional_json(files: &dyn ModelFiles, file: &str) -> Result<Value> {
    let path = files.path(file)?;
    path.map_or(Ok(Value::Null), |path| read_json(&path))
}

/// A file that few models have. As in transformers, it counts as absent when it cannot be fetched:
/// a cache that another tool filled may not record that there is none.
pub(super) fn seldom_json(files: &dyn ModelFiles, file: &str) -> Result<Value> {
    match optional_json(files, file) {
        Err(Error::Download(_)) => Ok(Value::Null),
        other => other,
    }
}

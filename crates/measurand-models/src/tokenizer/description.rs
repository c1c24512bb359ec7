//! A tokenizer's description, in the form of `tokenizer.json`: that file, or one built from older ones.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::sentencepiece::SentencePiece;
use super::settings::{Class, Settings, read_json, read_text, seldom_json};
use crate::{Error, ModelFiles, Result};

const ROLES: [&str; 7] = [
    "bos_token",
    "eos_token",
    "unk_token",
    "sep_token",
    "pad_token",
    "cls_token",
    "mask_token",
];

pub(super) fn read(files: &dyn ModelFiles, settings: &Settings) -> Result<Value> {
    if let Some(path) = files.path("tokenizer.json")? {
        let description = read_json(&path)?;
        if !description["model"].is_object() {
            return Err(Error::model(path.display(), "it describes no tokenizer"));
        }
        return Ok(description);
    }
    let need = |file: &str| {
        let problem = format!("its tokenizer is missing: it has no tokenizer.json and no {file}");
        files.path(file)?.ok_or(Error::model(files.name(), problem))
    };
    let mut description = match settings.class {
        Class::Bert => word_piece(&need("vocab.txt")?, settings)?,
        Class::Roberta | Class::Gpt2 | Class::Deberta => {
            byte_pairs(&need("vocab.json")?, &need("merges.txt")?, settings)?
        }
        Class::XlmRoberta => unigram(&need("sentencepiece.bpe.model")?, settings)?,
        Class::DebertaV2 => unigram(&need("spm.model")?, settings)?,
        Class::Other => {
            let problem = format!(
                "it has no tokenizer.json, which a tokenizer of the kind {:?} needs; \
                 AutoTokenizer.save_pretrained writes one",
                settings.class_name
            );
            return Err(Error::model(files.name(), problem));
        }
    };
    description["added_tokens"] = added_tokens(files, settings)?.into();
    Ok(description)
}

fn word_piece(vocabulary: &Path, settings: &Settings) -> Result<Value> {
    let text = read_text(vocabulary)?;
    let entries = text.lines().enumerate();
    let vocabulary: Map<_, _> = (entries.map(|(id, token)| (token.into(), id.into()))).collect();
    Ok(json!({
        "normalizer": bert_normalizer(settings, &Value::Null),
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": settings.token("unk_token"),
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": vocabulary,
        },
    }))
}

/// BERT's normalizer. In transformers, the config overrides the one `saved` in `tokenizer.json`.
pub(super) fn bert_normalizer(settings: &Settings, saved: &Value) -> Value {
    let saved = saved
        .get("lowercase")
        .filter(|_| settings.config.is_null())
        .map(|_| saved);
    let flag = |name, key| settings.flag(name).or_else(|| saved?.get(key)?.as_bool());
    json!({
        "type": "BertNormalizer",
        "clean_text": true,
        "handle_chinese_chars": flag("tokenize_chinese_chars", "handle_chinese_chars") != Some(false),
        "strip_accents": flag("strip_accents", "strip_accents"),
        "lowercase": flag("do_lower_case", "lowercase") != Some(false),
    })
}

fn byte_pairs(vocabulary: &Path, merges: &Path, settings: &Settings) -> Result<Value> {
    let merges = read_text(merges)?;
    let merges: Vec<_> = merges.lines().filter(|line| !line.is_empty()).collect();
    let mut description = json!({
        "pre_tokenizer": byte_level(settings.flag("add_prefix_space") == Some(true)),
        "model": {"type": "BPE", "merges": merges},
    });
    description["model"]["vocab"] = read_json(vocabulary)?;
    Ok(description)
}

pub(super) fn byte_level(prefix_space: bool) -> Value {
    json!({"type": "ByteLevel", "add_prefix_space": prefix_space, "use_regex": true})
}

fn unigram(path: &Path, settings: &Settings) -> Result<Value> {
    let mut model = SentencePiece::read(path)?;
    if settings.class == Class::XlmRoberta {
        // fairseq numbers the first tokens in its own way, which moves every other id up by one.
        let first = ["<s>", "<pad>", "</s>", "<unk>"].map(|token| (token.into(), 0.0));
        model.pieces.splice(..model.pieces.len().min(3), first);
        model.unknown = 3;
    }
    Ok(json!({
        "normalizer": model.charsmap.map(|map| json!({"type": "Precompiled", "precompiled_charsmap": map})),
        "model": {"type": "Unigram", "unk_id": model.unknown, "vocab": model.pieces},
    }))
}

/// The tokens that are matched whole, in the order of their ids: those new to the vocabulary are
/// numbered as they come.
fn added_tokens(files: &dyn ModelFiles, settings: &Settings) -> Result<Vec<Value>> {
    let mut listed: Vec<(Option<u64>, Value)> = Vec::new();
    if let Some(tokens) = settings.config["added_tokens_decoder"].as_object() {
        listed.extend(tokens.iter().map(|(id, t)| (id.parse().ok(), t.clone())));
    } else if let Value::Object(tokens) = seldom_json(files, "added_tokens.json")? {
        listed.extend(
            tokens
                .iter()
                .map(|(t, id)| (id.as_u64(), json!({"content": t}))),
        );
    }
    listed.sort_by_key(|&(id, _)| id);
    let mut tokens: Vec<Value> = listed.into_iter().map(|(_, token)| token).collect();
    for role in ROLES {
        let Some(content) = settings.token(role) else {
            continue;
        };
        if let Some(token) = tokens.iter_mut().find(|token| token["content"] == content) {
            token["special"] = true.into();
            continue;
        }
        let lstrip = settings
            .entry(role)
            .and_then(|entry| entry["lstrip"].as_bool());
        let lstrip = lstrip.unwrap_or(role == "mask_token");
        tokens.push(json!({"content": content, "special": true, "lstrip": lstrip}));
    }
    Ok(tokens.iter().map(complete_token).collect())
}

fn complete_token(token: &Value) -> Value {
    let special = token["special"] == true;
    json!({
        "id": 0,
        "content": token["content"],
        "single_word": token["single_word"] == true,
        "lstrip": token["lstrip"] == true,
        "rstrip": token["rstrip"] == true,
        "normalized": !special && token["normalized"] != false,
        "special": special,
    })
}

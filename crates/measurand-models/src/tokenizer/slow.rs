//! Where the Python ("slow") tokenizers of transformers differ from their `tokenizer.json`.
//!
//! bert_score uses those, so its published values depend on these differences.

use serde_json::{Value, json};

use super::charsmap::Charsmap;
use super::description::{bert_normalizer, byte_level, metaspace};
use super::settings::{Class, Settings};

/// Rewrites `description`, and returns the normalization that must come before it.
pub(super) fn adapt(
    description: &mut Value,
    settings: &Settings,
) -> Result<Option<Charsmap>, &'static str> {
    match settings.class {
        Class::Bert if description["model"].get("merges").is_none() => {
            adapt_bert(description, settings)?;
        }
        // The caller adds the leading space, once, where the description would add it to each piece.
        Class::Roberta | Class::Gpt2 | Class::Deberta
            if description["pre_tokenizer"]["type"] == "ByteLevel" =>
        {
            description["pre_tokenizer"] = byte_level(false);
        }
        Class::XlmRoberta | Class::DebertaV2 if description["model"]["vocab"].is_array() => {
            return adapt_sentencepiece(description, settings).map(Some);
        }
        _ => {}
    }
    Ok(None)
}

/// The slow BERT tokenizer also drops unassigned code points, and composes accents.
fn adapt_bert(description: &mut Value, settings: &Settings) -> Result<(), &'static str> {
    if settings.flag("do_basic_tokenize") == Some(false) {
        return Err("do_basic_tokenize=false is not supported");
    }
    let others = json!({"Regex": r"[\p{C}&&[^\t\n\r]]"});
    description["normalizer"] = json!({"type": "Sequence", "normalizers": [
        {"type": "Replace", "pattern": others, "content": ""},
        {"type": "NFC"},
        bert_normalizer(settings, &description["normalizer"]),
    ]});
    Ok(())
}

/// SentencePiece itself has its own normalization, and spells unknown characters in bytes if it can.
fn adapt_sentencepiece(
    description: &mut Value,
    settings: &Settings,
) -> Result<Charsmap, &'static str> {
    if settings.flag("split_by_punct") == Some(true) {
        return Err("split_by_punct is not supported");
    }
    let charsmap = match precompiled_rules(&description["normalizer"]) {
        None | Some("") => Charsmap::default(),
        Some(rules) => Charsmap::decode(rules).ok_or("its normalization rules are damaged")?,
    };

    let mut steps = vec![json!({"type": "Strip", "strip_left": true, "strip_right": true})];
    if settings.class == Class::DebertaV2 && settings.flag("do_lower_case") == Some(true) {
        steps.push(json!({"type": "Lowercase"}));
    }
    description["normalizer"] = json!({"type": "Sequence", "normalizers": steps});
    description["pre_tokenizer"] = metaspace();
    let has_bytes = |pieces: &Vec<Value>| pieces.iter().any(|piece| piece[0] == "<0xFF>");
    let model = &mut description["model"];
    model["byte_fallback"] = model["vocab"].as_array().is_some_and(has_bytes).into();
    Ok(charsmap)
}

fn precompiled_rules(normalizer: &Value) -> Option<&str> {
    match normalizer["normalizers"].as_array() {
        Some(steps) => steps.iter().find_map(precompiled_rules),
        None => normalizer["precompiled_charsmap"].as_str(),
    }
}

//! Where the Python ("slow") tokenizers of transformers differ from their `tokenizer.json`.
//!
//! bert_score uses those, so its published values depend on these differences.

use serde_json::{Value, json};

use super::description::{bert_normalizer, byte_level};
use super::settings::{Class, Settings};

/// Rewrites `description` to give the slow tokenizer's ids.
pub(super) fn adapt(description: &mut Value, settings: &Settings) -> Result<(), &'static str> {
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
        _ => {}
    }
    Ok(())
}

/// The slow BERT tokenizer also drops unassigned code points and composes accents. It knows the marks
/// and punctuation of recent Unicode versions, and the start of CJK Extension E.
fn adapt_bert(description: &mut Value, settings: &Settings) -> Result<(), &'static str> {
    if settings.flag("do_basic_tokenize") == Some(false) {
        return Err("do_basic_tokenize=false is not supported");
    }
    if !settings.config["never_split"][0].is_null() {
        return Err("never_split is not supported");
    }
    let remove = |class| json!({"type": "Replace", "pattern": {"Regex": class}, "content": ""});
    let bert = bert_normalizer(settings, &description["normalizer"]);
    let strips_accents = bert["strip_accents"]
        .as_bool()
        .or(bert["lowercase"].as_bool());
    let mut steps = vec![remove(r"[\p{C}&&[^\t\n\r]]"), json!({"type": "NFC"}), bert];
    steps.extend((strips_accents == Some(true)).then(|| remove(r"\p{Mn}")));
    description["normalizer"] = json!({"type": "Sequence", "normalizers": steps});

    let alone = json!({"Regex": "[\\p{P}\u{2b820}-\u{2b91f}]"});
    description["pre_tokenizer"] = json!({"type": "Sequence", "pretokenizers": [
        {"type": "BertPreTokenizer"},
        {"type": "Split", "pattern": alone, "behavior": "Isolated", "invert": false},
    ]});
    Ok(())
}

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::{TempDir, tempdir};

use super::*;
use crate::Folder;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tests/tokenizers")
        .join(name)
}

fn load(name: &str) -> Tokenizer {
    Tokenizer::load_slow(&Folder::new(fixture(name))).unwrap()
}

fn folder(files: &[(&str, Value)]) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, content) in files {
        fs::write(folder.path().join(name), content.to_string()).unwrap();
    }
    folder
}

/// Three words, with settings for training that must not apply, and a start token if asked.
fn words(adds_start: bool) -> Value {
    let template = json!({
        "type": "TemplateProcessing",
        "single": [{"ids": [0]}, {"seq": "A"}],
        "pair": [{"seq": "A"}, {"seq": "B"}],
    });
    json!({
        "truncation": {"max_length": 2, "stride": 0, "strategy": "LongestFirst", "direction": "Right"},
        "padding": {"strategy": {"Fixed": 9}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "<s>"},
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": adds_start.then_some(template),
        "model": {"type": "WordLevel", "unk_token": "b", "vocab": {"<s>": 0, "a": 1, "b": 2}},
    })
}

#[test]
fn older_files_give_the_ids_of_transformers() {
    let expected = settings::read_json(&fixture("expected.json")).unwrap();
    let texts = expected["texts"].as_array().unwrap();
    for (name, ids) in expected["ids"].as_object().unwrap() {
        let tokenizer = load(name);
        let [start, end] = tokenizer.frame().unwrap();
        for (text, ids) in texts.iter().zip(ids.as_array().unwrap()) {
            let ours = tokenizer.encode(text.as_str().unwrap()).unwrap();
            assert_eq!(
                json!([vec![start], ours, vec![end]].concat()),
                *ids,
                "{name}: {text}"
            );
        }
    }
}

#[test]
fn tokens_spell_the_text() {
    let text = "the café\t🙂 \u{ad}sells 渡船";
    for (name, text, spelled) in [("roberta", text, text), ("deberta-v2", "tea 🙂", " tea 🙂")]
    {
        let tokenizer = load(name);
        let ids = tokenizer.encode(text).unwrap().into_iter();
        let bytes: Vec<u8> = ids.flat_map(|id| tokenizer.token_bytes(id)).collect();
        assert_eq!(bytes, spelled.as_bytes());
    }
}

#[test]
fn nothing_is_cut_padded_or_added() {
    let files = folder(&[("tokenizer.json", words(true))]);
    let tokenizer = Tokenizer::load(&Folder::new(files.path())).unwrap();
    assert_eq!(tokenizer.encode("a b a a").unwrap(), [1, 2, 1, 1]);
}

#[test]
fn the_start_token_follows_the_tokenizers_own_files_first() {
    for (template, config, bos, adds) in [
        (true, json!({"bos_token": "<s>"}), Some(0), true),
        (
            false,
            json!({"bos_token": {"content": "<s>"}}),
            Some(0),
            false,
        ),
        (
            false,
            json!({"bos_token": "<s>", "add_bos_token": true}),
            Some(0),
            true,
        ),
        (
            true,
            json!({"bos_token": "<s>", "add_bos_token": false}),
            Some(0),
            true,
        ),
        (false, json!({"bos_token": null}), None, false),
        (false, json!({}), Some(2), false),
    ] {
        let files = folder(&[
            ("tokenizer.json", words(template)),
            ("tokenizer_config.json", config),
            (
                "config.json",
                json!({"model_type": "llama", "bos_token_id": 2}),
            ),
        ]);
        let tokenizer = Tokenizer::load(&Folder::new(files.path())).unwrap();
        assert_eq!((tokenizer.bos_id(), tokenizer.adds_bos()), (bos, adds));
    }
}

#[test]
fn a_unigram_tokenizer_with_steps_of_its_own_runs_them() {
    let description = json!({
        "normalizer": {"type": "Replace", "pattern": {"String": "\t"}, "content": " "},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
        "model": {"type": "Unigram", "unk_id": 0, "vocab": [["[UNK]", 0], ["▁a", -1], ["▁b", -1]]},
    });
    let files = folder(&[
        ("config.json", json!({"model_type": "deberta-v2"})),
        ("tokenizer.json", description),
    ]);
    let tokenizer = Tokenizer::load_slow(&Folder::new(files.path())).unwrap();
    assert_eq!(tokenizer.encode("a\tb").unwrap(), [1, 2]);
}

#[test]
fn only_equal_tokenizers_are_the_same() {
    assert!(load("roberta").same_as(&load("roberta")));
    assert!(!load("roberta").same_as(&load("deberta")));
}

#[test]
fn missing_and_damaged_files_are_named() {
    for (model_type, file, words) in [
        ("bert", "other", "no vocab.txt"),
        ("llama", "tokenizer.model", "no tokenizer.json"),
        ("bert", "tokenizer.json", "describes no tokenizer"),
        ("deberta-v2", "spm.model", "not a SentencePiece model"),
    ] {
        let files = folder(&[
            ("config.json", json!({"model_type": model_type})),
            (file, json!([])),
        ]);
        let message = Tokenizer::load(&Folder::new(files.path()))
            .unwrap_err()
            .to_string();
        assert!(message.contains(words), "{message}");
    }
}

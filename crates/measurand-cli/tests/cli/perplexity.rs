//! Perplexity under transformers, against values that tests/perplexity/record.py took from transformers.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, assert_close, root, value};

const TEXT: &str = include_str!("../../../../tests/perplexity/text.txt");
const GPT2: &str = "--model $ROOT/tests/models/gpt2";
const LLAMA: &str = "--model $ROOT/tests/models/llama";

fn expected() -> Value {
    serde_json::from_str(include_str!("../../../../tests/perplexity/expected.json")).unwrap()
}

fn scratch() -> Scratch {
    let chat = json!({"q": "the cat sat on the", "a": " mat , and ran ."});
    Scratch::with(&[("text.txt", TEXT), ("chat.jsonl", &chat.to_string())])
}

fn details(report: &Value) -> &Value {
    &report["systems"][0]["metrics"]["perplexity"]["details"]
}

/// Copies the tiny GPT-2 to the folder `changed`, with one change to one of its JSON files.
fn copy_model(scratch: &Scratch, file: &str, change: impl FnOnce(&mut Value)) {
    fs::create_dir(scratch.path("changed")).unwrap();
    for entry in fs::read_dir(root().join("tests/models/gpt2"))
        .unwrap()
        .flatten()
    {
        fs::copy(
            entry.path(),
            scratch.path("changed").join(entry.file_name()),
        )
        .unwrap();
    }
    let path = format!("changed/{file}");
    let mut json = serde_json::from_str(&scratch.read(&path)).unwrap();
    change(&mut json);
    scratch.write(&path, json.to_string());
}

#[test]
fn every_protocol_equals_transformers() {
    let scratch = scratch();
    let long: String = (0..1000).map(|number| format!("{number} {TEXT}")).collect();
    scratch.write("long.txt", long);
    for run in expected()["runs"].as_array().unwrap() {
        let [arguments, model] = ["arguments", "model"].map(|field| run[field].as_str().unwrap());
        let report = scratch.report(&format!(
            "perplexity {arguments} --model $ROOT/tests/models/{model}"
        ));
        assert_eq!(details(&report)["tokens"], run["tokens"], "{arguments}");
        let log_likelihood = |figures: &Value| figures["log_likelihood"].as_f64().unwrap();
        assert_close(log_likelihood(details(&report)), log_likelihood(run), 2e-7);

        let scores_all = !arguments.contains("--protocol") && !arguments.contains("--bos none");
        let bits_per_byte = &report["systems"][0]["metrics"]["bits_per_byte"];
        assert_eq!(
            bits_per_byte["value"].is_number(),
            scores_all,
            "{arguments}"
        );
    }
}

#[test]
fn words_and_bytes_are_those_of_the_clean_text() {
    let scratch = scratch();
    scratch.write(
        "windows.txt",
        format!("\u{feff}{}", TEXT.replace('\n', "\r\n")),
    );
    let clean = scratch.report(&format!("perplexity text.txt {GPT2}"));
    assert_eq!(details(&clean)["bytes"], TEXT.len());
    assert_eq!(details(&clean)["words"], TEXT.split_whitespace().count());
    assert_eq!(
        scratch.report(&format!("perplexity windows.txt {GPT2}")),
        clean
    );

    let lines = scratch.report(&format!("perplexity windows.txt {GPT2} --lines"));
    assert_eq!(details(&lines)["bytes"], TEXT.replace('\n', "").len());
    let twice = scratch.report(&format!("perplexity text.txt windows.txt {GPT2}"));
    assert_eq!(twice["systems"][0]["count"], 2);
    assert_close(
        value(&twice, "perplexity"),
        value(&clean, "perplexity"),
        1e-12,
    );
}

#[test]
fn a_tokenizer_that_adds_bos_gets_it_in_every_window() {
    let scratch = scratch();
    copy_model(&scratch, "tokenizer_config.json", |settings| {
        settings["add_bos_token"] = true.into()
    });
    for protocol in ["rolling", "llama-cpp"] {
        let run = |model| {
            scratch.report(&format!(
                "perplexity text.txt --window 40 --protocol {protocol} {model}"
            ))
        };
        let asked = run(format!("{GPT2} --bos window"));
        assert_eq!(details(&run("--model changed".into())), details(&asked));
    }
}

#[test]
fn models_that_share_a_tokenizer_are_compared_token_by_token() {
    let run = |threads| {
        scratch().report(&format!(
            "perplexity text.txt {GPT2} {LLAMA} --threads {threads}"
        ))
    };
    let report = run(1);
    assert_eq!(report["systems"][1]["name"], "llama");
    for name in ["kl_divergence", "top1_agreement"] {
        let found = report["systems"][1]["metrics"][name]["value"]
            .as_f64()
            .unwrap();
        assert_close(found, expected()[name].as_f64().unwrap(), 1e-6);
    }
    assert_eq!(report["comparisons"][0]["name"], "perplexity");
    assert_eq!(report, run(3));
}

#[test]
fn each_compared_model_reads_its_own_start_token() {
    let scratch = scratch();
    copy_model(&scratch, "tokenizer_config.json", |settings| {
        settings["bos_token"] = "a".into()
    });
    for bos in ["document", "window"] {
        let command = format!("perplexity text.txt --window 40 --bos {bos}");
        let alone = scratch.report(&format!("{command} {GPT2}"));
        let both = scratch.report(&format!("{command} --model changed {GPT2}"));
        let metrics = &both["systems"][1]["metrics"];
        assert_eq!(
            metrics["perplexity"],
            alone["systems"][0]["metrics"]["perplexity"]
        );
        assert!(metrics["kl_divergence"]["value"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn models_with_different_tokenizers_are_compared_by_the_byte() {
    let scratch = scratch();
    scratch.write("text.txt", TEXT.repeat(10));
    copy_model(&scratch, "tokenizer.json", |tokenizer| {
        tokenizer["model"]["merges"]
            .as_array_mut()
            .unwrap()
            .truncate(3)
    });
    for other in ["--model changed", "--train text.txt --lines"] {
        let report = scratch.report(&format!("perplexity text.txt {GPT2} {other}"));
        assert_eq!(report["comparisons"][0]["name"], "bits_per_byte");
        assert!(report["comparisons"][0]["p_value"].is_number());
        assert!(report["systems"][1]["metrics"]["kl_divergence"].is_null());
        assert!(report["notes"].to_string().contains("different-tokenizers"));
    }
}

#[test]
fn items_spell_each_line_and_add_up() {
    let scratch = scratch();
    let report = scratch.report(&format!(
        "perplexity text.txt {GPT2} --lines --items i.jsonl --tokens"
    ));
    let mut surprisal = 0.0;
    for item in scratch.read("i.jsonl").lines() {
        let item: Value = serde_json::from_str(item).unwrap();
        let list = |name: &str| item[name].as_array().unwrap().iter();
        let spelled: String = list("token_texts").filter_map(Value::as_str).collect();
        assert_eq!(
            TEXT.lines()
                .nth(item["item"].as_u64().unwrap() as usize - 1),
            Some(&*spelled)
        );
        surprisal += list("surprisals").filter_map(Value::as_f64).sum::<f64>();
    }
    assert_close(
        -surprisal,
        details(&report)["log_likelihood"].as_f64().unwrap(),
        1e-12,
    );
}

#[test]
fn settings_that_do_not_fit_are_refused() {
    let scratch = scratch();
    for (arguments, words) in [
        ("text.txt --window 129", &["--window", "128"][..]),
        ("text.txt --stride 129", &["--stride"]),
        (
            "text.txt --protocol chunks --stride 2",
            &["--stride", "chunks"],
        ),
        (
            "--string short --protocol chunks",
            &["too short", "--window"],
        ),
        ("text.txt --log-base 2", &["--logprobs"]),
        ("text.txt --train text.txt", &["--lines"]),
        ("text.txt chat.jsonl", &["chat.jsonl", "plain text"]),
        ("text.txt --model $ROOT/tests/models/bert", &["bert"]),
        ("chat.jsonl", &["--text"]),
        ("chat.jsonl --text a --lines", &["--lines"]),
        ("chat.jsonl --logprobs a", &["--model"]),
        (
            "chat.jsonl --text a --prompt q --protocol chunks",
            &["--prompt"],
        ),
    ] {
        scratch.refuses(&format!("perplexity {GPT2} {arguments}"), words);
    }
}

#[test]
fn the_table_says_whose_signature_each_is() {
    let models = "--model $ROOT/tests/models/gpt2 --model $ROOT/tests/models/llama";
    let table = Scratch::with(&[]).output(&format!("perplexity --string ferry {models}"));
    for entry in [
        "signature of gpt2: ",
        "signature of llama: ",
        " for llama: ",
    ] {
        assert!(table.contains(entry), "{table}");
    }
}

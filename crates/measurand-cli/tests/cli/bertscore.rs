//! BERTScore on tiny encoders, against the values that tests/bertscore/record.py has recorded.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, assert_close, root, value};

const ROBERTA: &str = "bertscore --model $ROOT/tests/models/roberta --layer 2";
const COLUMNS: [&str; 3] = ["bertscore_precision", "bertscore_recall", "bertscore"];

fn expected() -> Value {
    let text = fs::read_to_string(root().join("tests/bertscore/expected.json"));
    serde_json::from_str(&text.unwrap()).unwrap()
}

/// The recorded segments as hyp.txt, ref1.txt and ref2.txt.
fn scratch() -> Scratch {
    let (scratch, expected) = (Scratch::with(&[]), expected());
    for (name, pointer) in [
        ("hyp.txt", "/0"),
        ("ref1.txt", "/1/0"),
        ("ref2.txt", "/1/1"),
    ] {
        let segments = expected["segments"].as_array().unwrap().iter();
        let lines = segments.map(|segment| segment.pointer(pointer).unwrap().as_str().unwrap());
        scratch.write(
            name,
            lines.flat_map(|line| [line, "\n"]).collect::<String>(),
        );
    }
    scratch
}

fn items(scratch: &Scratch, arguments: &str) -> Vec<Value> {
    scratch.output(&format!("{arguments} --items items.jsonl"));
    let rows = scratch.read("items.jsonl");
    rows.lines()
        .map(|row| serde_json::from_str(row).unwrap())
        .collect()
}

#[track_caller]
fn assert_scores(item: &Value, expected: &Value) {
    for (index, column) in COLUMNS.iter().enumerate() {
        assert_close(
            item[column].as_f64().unwrap(),
            expected[index].as_f64().unwrap(),
            1e-5,
        );
    }
}

fn signature(report: &Value) -> &str {
    report["systems"][0]["metrics"]["bertscore"]["signature"]
        .as_str()
        .unwrap()
}

#[test]
fn each_segment_has_bert_scores_values() {
    let scratch = scratch();
    for case in expected()["cases"].as_array().unwrap() {
        let (model, layer) = (case["model"].as_str().unwrap(), &case["layer"]);
        let mut command = format!(
            "bertscore hyp.txt -r ref1.txt --long truncate --model $ROOT/tests/models/{model} --layer {layer}"
        );
        for (is_set, flag) in [
            (case["references"] == 2, " -r ref2.txt"),
            (case["idf"] == true, " --idf"),
            (
                case["rescale"] == true,
                " --rescale-baseline $ROOT/tests/bertscore/baseline.csv",
            ),
        ] {
            command.extend(is_set.then_some(flag));
        }
        let (items, scores) = (
            items(&scratch, &command),
            case["scores"].as_array().unwrap(),
        );
        assert_eq!(items.len(), scores.len());
        items
            .iter()
            .zip(scores)
            .for_each(|(item, scores)| assert_scores(item, scores));
        let mean = scores
            .iter()
            .map(|scores| scores[2].as_f64().unwrap())
            .sum::<f64>()
            / scores.len() as f64;
        assert_close(value(&scratch.report(&command), "bertscore"), mean, 1e-5);
    }
}

#[test]
fn long_text_is_read_in_windows() {
    let items = items(&scratch(), &format!("{ROBERTA} hyp.txt -r ref1.txt"));
    assert_scores(&items[5], &expected()["windowed"]);
}

#[test]
fn items_name_each_systems_best_reference() {
    let scratch = Scratch::with(&[("a", "fog\n"), ("b", "a gull\n"), ("blank", "\n")]);
    let items = items(&scratch, &format!("{ROBERTA} a b -r blank -r b -r a"));
    let best: Vec<_> = items
        .iter()
        .map(|item| &item["bertscore_reference"])
        .collect();
    assert_eq!(json!(best), json!(["fog", "a gull"]));
}

#[test]
fn every_setting_is_in_the_signature_and_changes_the_value() {
    let (scratch, command) = (scratch(), format!("{ROBERTA} hyp.txt -r ref1.txt"));
    let usual = scratch.report(&command);
    assert!(signature(&usual).contains("|layer:2|idf:no|rescale:no|long:window|prefix-space:yes"));
    for (flag, field) in [
        ("--idf", "idf:yes"),
        ("--long truncate", "long:truncate"),
        ("--no-prefix-space", "prefix-space:no"),
        ("--lowercase", "case:lc"),
        (
            "--rescale-baseline $ROOT/tests/bertscore/baseline.csv",
            "rescale:0.4,0.5,0.45",
        ),
    ] {
        let report = scratch.report(&format!("{command} {flag}"));
        assert!(signature(&report).contains(field), "{flag}");
        assert_ne!(value(&report, "bertscore"), value(&usual, "bertscore"));
    }
}

#[test]
fn a_baseline_table_is_read_as_any_other() {
    let scratch = Scratch::with(&[("t", "fog\n")]);
    let command = |file| format!("{ROBERTA} -r t t --rescale-baseline {file}");
    for (file, table) in [
        // bert_score separates by commas in files named so.
        ("b.tsv", "LAYER,P,R,F\n0,0.1,0.1,0.1\n2,0.5,0.6,0.7\n"),
        ("b.csv", "\u{feff};layer;f;p;r\r\n\r\n0;2;0,7;0,5;0,6\r\n"),
    ] {
        scratch.write(file, table);
        assert!(signature(&scratch.report(&command(file))).contains("rescale:0.5,0.6,0.7"));
    }
    for (rows, words) in [
        ("1,0.5,0.6,0.7", "no row for layer 2"),
        ("2,0.5,0.6,1", "line 2"),
        ("2,0.5,NaN,0.7", "line 2"),
        ("2,0,0,0\n2,0,0,0", "line 3"),
    ] {
        scratch.write("b.csv", format!("LAYER,P,R,F\n{rows}\n"));
        scratch.refuses(&command("b.csv"), &["b.csv", words]);
    }
}

#[test]
fn shards_merge_into_the_whole() {
    let scratch = Scratch::with(&[
        ("r1", "fog\n"),
        ("h1", "mist\n"),
        ("r2", "a gull\n"),
        ("h2", "gulls\n"),
        ("r", "fog\na gull\n"),
        ("h", "mist\ngulls\n"),
    ]);
    scratch.output(&format!("{ROBERTA} -r r1 h1 --save-state 1.state"));
    scratch.output(&format!("{ROBERTA} -r r2 h2 --save-state 2.state"));
    let (merged, whole) = (
        scratch.report("merge 1.state 2.state"),
        scratch.report(&format!("{ROBERTA} -r r h")),
    );
    assert_eq!(value(&merged, "bertscore"), value(&whole, "bertscore"));
    assert_eq!(signature(&merged), signature(&whole));

    scratch.output(
        "bertscore --model $ROOT/tests/models/bert --layer 2 -r r2 h2 --save-state 3.state",
    );
    scratch.refuses("merge 1.state 3.state", &["model:"]);
}

#[test]
fn the_explanation_and_the_page_show_tokens() {
    let scratch = scratch();
    let output = scratch.output(&format!(
        "{ROBERTA} --ref-text 7 --pred-text 7 --no-prefix-space --explain"
    ));
    assert!(output.contains(r#"("7" 1.000) / 1 = 1.0000"#), "{output}");
    scratch.output(&format!("{ROBERTA} hyp.txt -r ref1.txt --html page.html"));
    assert!(scratch.read("page.html").contains("token similarities"));
}

#[test]
fn what_cannot_be_scored_is_refused() {
    let scratch = Scratch::with(&[
        ("r", "fog\n"),
        ("h", "mist\n"),
        ("b.csv", "LAYER,P,R,F\n2,0,0,0\n"),
        ("bad.csv", "0.8\n"),
    ]);
    let models = "bertscore --model $ROOT/tests/models";
    for (command, words) in [
        ("bertscore".into(), &["--lang", "--model"][..]),
        ("bertscore --model ./absent".into(), &["no model folder"]),
        ("bleu --layer 2".into(), &["--layer", "BERTScore"]),
        (
            format!("{models}/bert"),
            &["no tuned layer", "--layer, from 0 to 2"],
        ),
        (format!("{models}/bert --layer 3"), &["no layer 3"]),
        (
            format!("{models}/bert --layer 1 --no-prefix-space"),
            &["--no-prefix-space"],
        ),
        (format!("{models}/gpt2"), &["encoder"]),
        (format!("{ROBERTA} --idf"), &["--idf", "two references"]),
        (
            format!("{ROBERTA} --idf --save-state s"),
            &["--idf", "shards"],
        ),
        (
            format!("{ROBERTA} --rescale --lang en"),
            &["--rescale-baseline"],
        ),
        (
            format!("{ROBERTA} --rescale-baseline bad.csv"),
            &["bad.csv", "LAYER,P,R,F"],
        ),
        (
            format!("{ROBERTA} --rescale-baseline b.csv --items b.csv"),
            &["b.csv"],
        ),
        (
            format!("{ROBERTA} --revision main"),
            &["--revision", "folder"],
        ),
    ] {
        scratch.refuses(&format!("{command} -r r h"), words);
    }
}

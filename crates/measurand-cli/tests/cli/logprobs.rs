//! Perplexity from saved log-probabilities, and the statistics that all sources share.

use serde_json::{Value, json};

use crate::support::{Scratch, assert_close, value};

fn json_lines(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

fn compared(report: &Value) -> Vec<&str> {
    let comparisons = report["comparisons"].as_array().unwrap().iter();
    comparisons
        .map(|comparison| comparison["name"].as_str().unwrap())
        .collect()
}

/// Documents of `tokens` tokens, on which `b` is worse than `a` by 0.1 to 0.3 nats a token.
fn paired(documents: std::ops::Range<usize>, tokens: usize) -> String {
    json_lines(documents.map(|document| {
        let a = (0..tokens).map(|token| -(((document * 31 + token * token) % 17) as f64) / 4.0);
        let b = a.clone().enumerate().map(|(token, a)| a - 0.1 * (1 + token * token % 7 % 3) as f64);
        json!({"a": Vec::from_iter(a), "b": Vec::from_iter(b), "half": document % 2, "site": document % 5})
    }))
}

#[test]
fn documents_are_pooled_by_token_in_any_base() {
    let scratch = Scratch::with(&[
        (
            "l.jsonl",
            "{\"logprobs\": [null, -4]}\n{\"logprobs\": [-1, -1], \"text\": \"a\"}\n",
        ),
        ("l.csv", "logprobs\n\"[None, -4.0]\"\n[-1. -1.]\n"),
    ]);
    for (flags, base) in [
        ("", std::f64::consts::E),
        ("--log-base 2", 2.0),
        ("--log-base 10", 10.0),
    ] {
        for file in ["l.jsonl", "l.csv"] {
            let report = scratch.report(&format!("perplexity {file} {flags}"));
            assert_close(value(&report, "perplexity"), base * base, 1e-12);
            assert!(report["systems"][0]["metrics"]["bits_per_byte"]["value"].is_null());
        }
    }
}

#[test]
fn every_response_shape_gives_the_same_value() {
    let rival = json!([{"token": "x", "logprob": -0.1, "bytes": [120]}]);
    let tokens = json!([
        {"token": "Hi", "logprob": -1.0, "bytes": [72, 105], "top_logprobs": rival},
        {"token": " you", "logprob": -2.0, "bytes": null, "top_logprobs": rival},
    ]);
    let chat = json!({"choices": [{"message": {"content": "Hi you"}, "logprobs": {"content": tokens, "refusal": null}}]});
    let legacy = json!({"tokens": ["<s>", "Hi", " you"], "token_logprobs": [null, -1.0, -2.0], "top_logprobs": [null, {"x": -0.1}, {"x": -0.1}]});
    let candidate = |logprob: f64, rank: u32, token: &str| json!({"logprob": logprob, "rank": rank, "decoded_token": token});
    let positions = |second: Value| json!([null, {"9": candidate(-1.0, 1, "Hi")}, second]);
    let (you, x) = (candidate(-2.0, 4, " you"), candidate(-0.1, 1, "x"));
    let generated = json!({"tokens": ["!"], "token_logprobs": [-5.0]});
    let message = json!({"type": "message", "content": [{"type": "output_text", "text": "Hi you", "logprobs": tokens}]});
    let shapes = [
        json!([-1.0, -2.0]),
        chat["choices"][0]["logprobs"].clone(),
        json!({"status_code": 200, "body": chat}),
        json!({"choices": [{"text": "Hi you", "logprobs": legacy, "prompt_logprobs": null}]}),
        json!({"text": {"format": {"type": "text"}}, "output": [{"type": "reasoning", "summary": []}, message]}),
        json!({"choices": [{"text": "!", "logprobs": generated, "prompt_logprobs": positions(json!({"8": you, "3": x}))}]}),
        json!({"prompt_token_ids": [1, 9, 8], "prompt_logprobs": positions(json!({"3": x, "8": you}))}),
    ];
    for shape in shapes {
        let scratch = Scratch::with(&[(
            "l.jsonl",
            &json_lines([json!({"r": shape, "text": "Hi you"})]),
        )]);
        let report = scratch.report("perplexity l.jsonl --logprobs r");
        assert_close(value(&report, "cross_entropy"), 1.5, 1e-12);
        assert_close(value(&report, "byte_perplexity"), 0.5_f64.exp(), 1e-12);
    }

    let sorted = json!({"r": positions(json!({"3": x, "8": you}))});
    let scratch = Scratch::with(&[
        ("whole.jsonl", &json_lines([chat])),
        ("sorted.jsonl", &json_lines([sorted])),
    ]);
    for column in ["choices", "."] {
        let report = scratch.report(&format!("perplexity whole.jsonl --logprobs {column}"));
        assert_close(value(&report, "word_perplexity"), 1.5_f64.exp(), 1e-12);
    }
    scratch.refuses(
        "perplexity sorted.jsonl --logprobs r",
        &["line 1", "prompt_token_ids"],
    );
}

#[test]
fn a_responses_text_counts_only_if_its_tokens_are_the_scored_ones() {
    let bits_per_byte = |choice: Value| {
        let scratch = Scratch::with(&[("l.jsonl", &json_lines([json!({"r": choice})]))]);
        let report = scratch.report("perplexity l.jsonl --logprobs r --log-base 2");
        report["systems"][0]["metrics"]["bits_per_byte"]["value"].as_f64()
    };
    let echo = json!({"tokens": ["<s>", "Hi"], "token_logprobs": [null, -3]});
    let echoed = json!({"text": "Hi", "logprobs": echo, "prompt_logprobs": [null, {"9": -3}]});
    assert_close(bits_per_byte(echoed).unwrap(), 1.5, 1e-12);

    let tokens = ["<think>", "Well", "</think>", "Hi"].map(|t| json!({"token": t, "logprob": -1}));
    let reasoned = json!({"message": {"content": "Hi"}, "logprobs": {"content": tokens}});
    assert_eq!(bits_per_byte(reasoned), None);
}

#[test]
fn what_is_no_log_probability_is_refused() {
    for (cell, words) in [
        ("[0.9, 0.1]", "0.9 is not a log-probability"),
        ("[-1, -9999.0]", "did not give"),
        ("-12.5", "expected a list"),
        ("null", "expected a list"),
        ("[[-1, -3], [-2, -4]]", "a list of lists"),
        (
            "{\"text\": \"Hi\", \"logprobs\": []}",
            "no log-probabilities",
        ),
        ("[\"the\"]", "expected a log-probability"),
        (
            "{\"choices\": [{\"logprobs\": null}]}",
            "no log-probabilities",
        ),
    ] {
        let scratch = Scratch::with(&[(
            "l.jsonl",
            &format!("{{\"lp\": [-1]}}\n{{\"lp\": {cell}}}\n"),
        )]);
        scratch.refuses(
            "perplexity l.jsonl --logprobs lp",
            &["l.jsonl, line 2", words],
        );
    }
}

#[test]
fn different_tokens_are_compared_by_the_text() {
    let row = json!({"text": "a b", "a": [-1, -2], "b": [-1, -1, -2]});
    let scratch = Scratch::with(&[("l.jsonl", &json_lines([row]))]);
    let report = scratch.report("perplexity l.jsonl --logprobs a --logprobs b");
    assert_eq!(
        compared(&report),
        ["bits_per_byte", "word_perplexity", "byte_perplexity"]
    );
    assert_eq!(report["notes"][0]["code"], "different-tokenizers");
}

#[test]
fn one_long_document_is_resampled_in_stretches_unless_clustered() {
    let scratch = Scratch::with(&[
        ("long.jsonl", &paired(0..1, 3000)),
        ("many.jsonl", &paired(0..40, 300)),
    ]);
    let report = scratch.report("perplexity long.jsonl --logprobs a --logprobs b");
    assert_eq!(report["systems"][0]["count"], 1);
    assert_eq!(report["comparisons"][0]["name"], "perplexity");
    assert_eq!(report["comparisons"][0]["verdict"], "worse");

    let report = scratch.report("perplexity many.jsonl --logprobs a --cluster site --by half");
    let system = &report["systems"][0];
    assert!(
        system["metrics"]["perplexity"]["no_interval"]
            .as_str()
            .unwrap()
            .contains("has 5")
    );
    assert_eq!(system["groups"][1]["count"], 20);
}

#[test]
fn items_list_each_documents_tokens() {
    let rows = [json!({"id": "x", "logprobs": {"tokens": ["a", "b"], "token_logprobs": [-1, -3]}})];
    let scratch = Scratch::with(&[("l.jsonl", &json_lines(rows))]);
    scratch.output("perplexity l.jsonl --id id --items i.jsonl --tokens");
    let item: Value = serde_json::from_str(&scratch.read("i.jsonl")).unwrap();
    assert_eq!(
        (&item["id"], &item["cross_entropy"]),
        (&json!("x"), &json!(2.0))
    );
    assert_eq!(
        (&item["token_texts"], &item["surprisals"]),
        (&json!(["a", "b"]), &json!([1.0, 3.0]))
    );
}

#[test]
fn shards_merge_into_the_report_of_one_run() {
    // Few documents in all, and few in each shard but many in all.
    for (split, end) in [(2, 5), (20, 40)] {
        let [first, second, whole] =
            [0..split, split..end, 0..end].map(|documents| paired(documents, 200));
        let scratch = Scratch::with(&[
            ("1.jsonl", &first),
            ("2.jsonl", &second),
            ("all.jsonl", &whole),
        ]);
        let run =
            |rest: &str| scratch.report(&format!("perplexity --logprobs a --logprobs b {rest}"));
        run("1.jsonl --save-state 1.state");
        run("2.jsonl --save-state 2.state");
        let (merged, whole) = (scratch.report("merge 1.state 2.state"), run("all.jsonl"));
        for figure in [
            "/comparisons/0/difference",
            "/comparisons/0/interval/0",
            "/systems/1/count",
        ] {
            let number = |report: &Value| report.pointer(figure).unwrap().as_f64().unwrap();
            assert_close(number(&merged), number(&whole), 1e-12);
        }
        run("2.jsonl --save-state 2.state --log-base 2");
        scratch.refuses("merge 1.state 2.state", &["base:e", "base:2"]);
    }
}

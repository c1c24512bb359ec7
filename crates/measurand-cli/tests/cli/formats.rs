//! States and reports that an earlier release wrote still open.
//!
//! Each file in `tests/formats/1` came from its command below, run in `examples/` with `--save-state`
//! and `--format json`. Never write them again: a new format gets a new folder.

use measurand::Report;

use crate::support::{Scratch, assert_close, root, value};

/// Each file's name, its command, a metric and that metric's value.
fn saved() -> [(&'static str, &'static str, &'static str, f64); 4] {
    let bleu = (1.0 - 94.0 / 92.0_f64).exp()
        * (82.0 / 92.0 * 62.0 / 80.0 * 43.0 / 68.0 * 25.0 / 56.0_f64).powf(0.25);
    [
        (
            "labels",
            "classify heart.csv",
            "f1",
            2.0 * 43.0 / (2.0 * 43.0 + 7.0 + 8.0),
        ),
        (
            "scores",
            "classify payments.csv --score risk --positive fraud",
            "roc_auc",
            263.5 / (10.0 * 30.0),
        ),
        (
            "text",
            "text -r ferry-ref.txt ferry-new.txt",
            "bleu",
            100.0 * bleu,
        ),
        (
            "perplexity",
            "perplexity logprobs.jsonl --logprobs full",
            "perplexity",
            (36.6 / 9.0_f64).exp(),
        ),
    ]
}

#[test]
fn states_of_format_1_open_and_merge_with_new_shards() {
    let scratch = Scratch::with(&[]);
    for (name, command, metric, expected) in saved() {
        let new = scratch.path("new.state");
        let mut shard = scratch.command(command);
        shard
            .arg("--save-state")
            .arg(new)
            .current_dir(root().join("examples"));
        shard.assert().success();
        // The same items twice have the same value.
        for other in ["", "new.state"] {
            let report =
                scratch.report(&format!("merge $ROOT/tests/formats/1/{name}.state {other}"));
            assert_close(value(&report, metric), expected, 1e-12);
        }
    }
}

#[test]
fn reports_of_schema_1_open() {
    for (name, _, metric, expected) in saved() {
        let json = std::fs::read_to_string(root().join(format!("tests/formats/1/{name}.json")));
        let report = Report::from_json(&json.unwrap()).unwrap();
        assert_close(report.value(metric).unwrap(), expected, 1e-12);
    }
}

//! `measurand classify` on scores.

use serde_json::Value;

use crate::classify::has_note;
use crate::support::{Scratch, assert_close, value};

const RISKS: &str = "truth,risk,p_ok\nfraud,.9,.1\nok,.6,.4\nfraud,.4,.6\nok,.1,.9\n";

#[test]
fn the_positive_class_is_given_or_named_by_the_column() {
    let scratch = Scratch::with(&[("p.csv", RISKS)]);
    scratch.refuses("classify p.csv --score risk", &["--positive", "\"fraud\""]);
    scratch.refuses(
        "classify p.csv --score p_ok --positive fraud",
        &["named after \"ok\""],
    );
    for (flags, positive) in [
        ("--score risk --positive fraud", "fraud"),
        ("--score p_ok", "ok"),
    ] {
        let report = scratch.report(&format!("classify p.csv {flags}"));
        assert_eq!(report["systems"][0]["positive"], positive);
        assert_eq!(value(&report, "roc_auc"), 0.75);
        assert_close(value(&report, "brier"), (0.01 + 0.36) / 2.0, 1e-15);
    }
}

#[test]
fn scores_that_are_not_probabilities_are_only_ranked() {
    let scratch = Scratch::with(&[("p.csv", "truth,score\n0,40\n0,-inf\n1,41\n1,-2\n")]);
    let report = scratch.report("classify p.csv");
    assert_eq!(value(&report, "roc_auc"), 0.75);
    for name in ["log_loss", "accuracy", "threshold"] {
        assert_eq!(report["systems"][0]["metrics"][name]["value"], Value::Null);
    }
    assert_eq!(
        value(&scratch.report("classify p.csv --threshold -2"), "recall"),
        1.0
    );
    let logits = scratch.report("classify p.csv --logits");
    assert_eq!(
        (value(&logits, "roc_auc"), value(&logits, "accuracy")),
        (0.75, 0.5)
    );
    let surprise = 52.0 * 2f64.ln() + (1.0 + 2f64.exp()).ln();
    assert_close(value(&logits, "log_loss"), surprise / 4.0, 1e-12);
}

#[test]
fn a_threshold_tuned_on_the_scored_rows_gets_no_interval() {
    let scratch = Scratch::with(&[("p.csv", RISKS), ("v.csv", "truth,risk\nok,.5\nfraud,.7\n")]);
    let command = "classify p.csv --score risk --positive fraud --choose-threshold f1";
    let tuned = scratch.report(command);
    assert_eq!(
        (value(&tuned, "threshold"), value(&tuned, "f1")),
        (0.4, 0.8)
    );
    assert!(has_note(&tuned, "threshold-tuned-on-scored-data"));
    assert!(tuned["systems"][0]["metrics"]["recall"]["interval"].is_null());
    let validated = scratch.report(&format!("{command} --choose-on v.csv"));
    assert_eq!(
        (value(&validated, "threshold"), value(&validated, "recall")),
        (0.7, 0.5)
    );
    assert_eq!(
        validated["systems"][0]["metrics"]["recall"]["interval_method"],
        "wilson"
    );
}

#[test]
fn confidence_in_a_prediction_is_told_from_a_score() {
    let scratch = Scratch::with(&[("p.csv", "truth,pred,sure,risk\n1,1,.9,.9\n0,0,.8,.2\n")]);
    for (column, is_noted) in [("sure", true), ("risk", false)] {
        let report = scratch.report(&format!("classify p.csv --score {column}"));
        assert_eq!(has_note(&report, "scores-look-like-confidence"), is_noted);
    }
}

#[test]
fn a_missing_score_stops_the_run_or_counts_as_the_worst() {
    let scratch = Scratch::with(&[("p.csv", "truth,score\n1,.9\n1,NA\n0,.2\n")]);
    scratch.refuses("classify p.csv", &["line 3", "--missing"]);
    let wrong = scratch.report("classify p.csv --missing wrong");
    assert_eq!(
        (value(&wrong, "roc_auc"), value(&wrong, "recall")),
        (0.5, 0.5)
    );
    assert_eq!(
        value(&scratch.report("classify p.csv --missing drop"), "roc_auc"),
        1.0
    );
}

#[test]
fn class_scores_may_be_lists_and_must_cover_the_truth() {
    let records = "{\"label\":0,\"p\":[0.5,0.3,0.2]}\n{\"label\":2,\"p\":[0.1,0.5,0.4]}\n{\"label\":-100,\"p\":[1,0,0]}\n";
    let scratch = Scratch::with(&[("p.jsonl", records)]);
    scratch.refuses("classify p.jsonl --class-scores p", &["--ignore -100"]);
    let report =
        scratch.report("classify p.jsonl --class-scores p --ignore -100 --top-k 2 --items i.jsonl");
    assert_eq!(
        (value(&report, "accuracy"), value(&report, "top_k_accuracy")),
        (0.5, 1.0)
    );
    assert_close(value(&report, "log_loss"), -(0.2f64.ln()) / 2.0, 1e-15);
    let second: Value =
        serde_json::from_str(scratch.read("i.jsonl").lines().nth(1).unwrap()).unwrap();
    assert_eq!(
        (&second["predicted"], &second["score"]),
        (&"1".into(), &0.5.into())
    );
}

#[test]
fn shards_of_scores_merge_into_the_report_of_one_run() {
    let row = |row: u32| {
        format!(
            "{},{},{},c{}\n",
            row % 3 % 2,
            f64::from(row * 37 % 101) / 100.0,
            row % 4,
            row % 13
        )
    };
    let table = |rows: std::ops::Range<u32>| {
        rows.map(row)
            .fold("truth,score,w,c\n".to_owned(), |text, row| text + &row)
    };
    let scratch = Scratch::with(&[
        ("all.csv", &table(0..60)),
        ("a.csv", &table(0..2)),
        ("b.csv", &table(2..60)),
    ]);
    let flags = "--weight w --cluster c --threshold 0.4";
    for shard in ["a", "b"] {
        scratch.output(&format!(
            "classify {shard}.csv {flags} --save-state {shard}.state"
        ));
    }
    let (merged, whole) = (
        scratch.report("merge a.state b.state"),
        scratch.report(&format!("classify all.csv {flags}")),
    );
    for name in ["roc_auc", "average_precision", "log_loss", "f1"] {
        assert_close(value(&merged, name), value(&whole, name), 1e-14);
        let low = |report: &Value| {
            report["systems"][0]["metrics"][name]["interval"][0]
                .as_f64()
                .unwrap()
        };
        assert_close(low(&merged), low(&whole), 1e-12);
    }
}

#[test]
fn a_class_may_come_before_a_suffix_or_straight_after_a_word() {
    for (low, high, first, second) in [("0", "1", "p0", "p1"), ("no", "yes", "no_prob", "yes_prob")]
    {
        let table = format!("truth,{first},{second}\n{low},.8,.2\n{high},.3,.7\n");
        let scratch = Scratch::with(&[("p.csv", &table)]);
        for flags in [
            format!("--score {first}"),
            format!("--class-scores {second},{first}"),
            format!("--class-scores {second},{first} --labels {low},{high}"),
        ] {
            let report = scratch.report(&format!("classify p.csv {flags}"));
            assert_close(
                value(&report, "log_loss"),
                -(0.8_f64 * 0.7).ln() / 2.0,
                1e-14,
            );
        }
    }
}

#[test]
fn listed_labels_overrule_the_numbering_of_columns() {
    let scratch = Scratch::with(&[("p.csv", "truth,s1,s2,s3\n1,.1,.8,.1\n2,.1,.1,.8\n")]);
    let report = scratch.report("classify p.csv --class-scores s1,s2,s3 --labels 0,1,2");
    assert_eq!(value(&report, "accuracy"), 1.0);
}

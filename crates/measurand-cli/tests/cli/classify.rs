//! `measurand classify` on labels, sets of labels and spans.

use serde_json::{Value, json};

use crate::support::{Scratch, assert_close, value};

fn table(text: &str) -> Scratch {
    Scratch::with(&[("p.csv", text)])
}

fn class_names(report: &Value) -> Vec<&str> {
    let classes = report["systems"][0]["classes"].as_array().unwrap();
    classes
        .iter()
        .map(|class| class["name"].as_str().unwrap())
        .collect()
}

pub fn has_note(report: &Value, code: &str) -> bool {
    report["notes"]
        .as_array()
        .unwrap()
        .iter()
        .any(|note| note["code"] == code)
}

#[test]
fn rows_counts_and_frequencies_give_one_report() {
    let scratch = table("truth,pred,n\n0,0,33\n1,0,8\n2,2,0\n0,1,7\n1,1,43\n");
    let rows = scratch.report("classify $ROOT/examples/heart.csv");
    assert_close(value(&rows, "f1"), 86.0 / 101.0, 1e-15);
    for other in ["--counts tp=43,fp=7,fn=8,tn=33", "p.csv --frequency n"] {
        let other = scratch.report(&format!("classify {other}"));
        for part in ["count", "metrics", "classes", "confusion"] {
            assert_eq!(
                other["systems"][0][part], rows["systems"][0][part],
                "{part}"
            );
        }
    }
    let explained = scratch.output("classify $ROOT/examples/heart.csv --explain");
    assert!(explained.contains("precision = TP / (TP + FP) = 43 / 50 = 0.86"));
}

#[test]
fn always_answering_the_commonest_class_is_called_out() {
    let report =
        table("truth,pred,n\ndog,dog,90\ncat,dog,10\n").report("classify p.csv --frequency n");
    assert_eq!(value(&report, "macro_precision"), 0.45);
    assert_eq!(value(&report, "mcc"), 0.0);
    assert!(
        has_note(&report, "no-better-than-majority") && has_note(&report, "undefined-precision")
    );
}

#[test]
fn spellings_of_a_label_are_one_class_and_codes_stay_apart() {
    let report =
        table("truth;pred\n1;1,0\nTRUE;1\n cat ;cat\n007;7\n10;2\n").report("classify p.csv");
    assert_eq!(class_names(&report), ["1", "2", "007", "7", "10", "cat"]);
    assert_eq!(value(&report, "accuracy"), 0.6);
    let report = table("truth,pred\nTrue,true\nFALSE,true\n").report("classify p.csv");
    assert_eq!(class_names(&report), ["false", "true"]);
    assert_eq!(value(&report, "precision"), 0.5);
}

#[test]
fn letter_case_is_the_users_choice() {
    let scratch = table("truth,pred\ncat,Cat\ndog,dog\n");
    scratch.refuses(
        "classify p.csv",
        &["p.csv", "\"cat\"", "\"Cat\"", "--label-case"],
    );
    assert_eq!(
        value(
            &scratch.report("classify p.csv --label-case fold --positive CAT"),
            "recall"
        ),
        1.0
    );
    assert_eq!(
        value(
            &scratch.report("classify p.csv --label-case keep"),
            "accuracy"
        ),
        0.5
    );
}

#[test]
fn missing_labels_stop_the_run_unless_told_otherwise() {
    let scratch = table("truth,pred\nEU,EU\nAS,NA\n-100,\nAS,AS\n");
    scratch.refuses("classify p.csv", &["line 3", "--missing", "--labels"]);
    let run = |flags: &str| scratch.report(&format!("classify p.csv --ignore -100 {flags}"));
    let wrong = run("--missing wrong");
    assert_eq!(
        (
            value(&wrong, "macro_recall"),
            value(&wrong, "micro_precision")
        ),
        (0.75, 1.0)
    );
    assert_eq!(class_names(&wrong), ["AS", "EU"]);
    assert_eq!(run("--missing drop")["systems"][0]["count"], 2);
    assert_eq!(class_names(&run("--labels NA,EU,AS")), ["NA", "EU", "AS"]);
    table("truth,pred\na,a\n,a\n").refuses(
        "classify p.csv --missing wrong",
        &["line 3", "--missing drop"],
    );
}

#[test]
fn mistaken_columns_and_flags_are_refused() {
    table("truth,pred\n1,0.9\n0,0.1\n").refuses("classify p.csv", &["--score"]);
    table("truth,pred\nyes,1\nno,0\n").refuses("classify p.csv", &["\"yes\"", "\"1\""]);
    table("truth,pred\n['a'],\"['b', 'a']\"\n")
        .refuses("classify p.csv", &["line 2", "--multilabel"]);
    table("truth,p_a,p_b\na,.9,.1\n").refuses("classify p.csv", &["--pred", "--class-scores"]);
    let scratch = table("truth,pred,w\na,a,1\nb,a,-2\n");
    for (flags, word) in [
        ("--weight w", "line 3"),
        ("--positive c", "\"b\""),
        ("--threshold 0.3", "--score"),
        ("--logits --pred pred", "--score"),
        ("--top-k 2", "--class-scores"),
        ("--strict", "--spans"),
        ("--spans --ignore O", "false spans"),
        ("--curves c.csv", "--score"),
        ("--counts tp=1,fp=1,fn=1,tn=1", "no file"),
        ("--ignore a --ignore b", "nothing to score"),
    ] {
        scratch.refuses(&format!("classify p.csv {flags}"), &[word]);
    }
    scratch.refuses("classify --counts tp=1,fp=1,fn=1", &["tn="]);
}

#[test]
fn groups_cross_their_columns_and_items_name_each_row() {
    let scratch = table("truth,a,b,sex,site\n1,1,0,f,x\n0,1,0,f,x\n9,1,1,m,x\n1,1,1,m,\n");
    let report = scratch
        .report("classify p.csv --pred a --pred b --by sex --by site --ignore 9 --items i.csv");
    let groups = report["systems"][0]["groups"].as_array().unwrap();
    let found: Vec<_> = groups
        .iter()
        .map(|group| json!([group["name"], group["metrics"]["accuracy"]["value"]]))
        .collect();
    assert_eq!(found, [json!(["f, x", 0.5]), json!(["m, (missing)", 1.0])]);
    let items = scratch.read("i.csv");
    let lines: Vec<&str> = items.lines().collect();
    assert_eq!(lines[0], "item,group,truth,system,predicted,correct");
    assert_eq!(lines[2], "1,\"f, x\",1,b,0,0");
    assert_eq!(lines[5], "4,\"m, (missing)\",1,a,1,1");
}

#[test]
fn folds_are_ordered_and_spelled_as_numbers() {
    let report =
        table("truth,pred,fold\n1,1,10\n0,1,2.0\n0,0,2\n").report("classify p.csv --by fold");
    let first = &report["systems"][0]["groups"][0];
    assert_eq!(json!([first["name"], first["count"]]), json!(["2", 2]));
}

#[test]
fn brackets_alone_do_not_make_a_list() {
    let report = table("truth,pred\n\"[0, 9]\",[unk]\n").report("classify p.csv");
    assert_eq!(class_names(&report), ["[0, 9]", "[unk]"]);
}

#[test]
fn indicator_columns_are_matched_by_header() {
    let scratch = Scratch::with(&[
        ("g.csv", "a,b,c\n1,0,0\n1,1,0\n0,0,0\n"),
        ("p.csv", ",c,B,a\n0,0,0,1\n1,0,0,1\n2,0,0,0\n"),
        ("wide.csv", "a,b,c,d\n1,0,0,0\n1,0,0,0\n0,0,0,1\n"),
        ("s.csv", "a,b,c\n.9,.1,.2\n.8,.4,0\n.3,.2,.1\n"),
    ]);
    for output in [
        "p.csv",
        "s.csv --class-scores a,b,c",
        "wide.csv --labels a,b,c",
    ] {
        let report = scratch.report(&format!("classify --multilabel -r g.csv {output}"));
        assert_close(value(&report, "hamming_loss"), 1.0 / 9.0, 1e-15);
        assert_close(value(&report, "samples_f1"), (2.0 + 2.0 / 3.0) / 3.0, 1e-15);
    }
    scratch.refuses(
        "classify --multilabel -r g.csv wide.csv",
        &["wide.csv", "\"d\"", "--labels"],
    );
    scratch.refuses(
        "classify --multilabel -r g.csv s.csv",
        &["line 2", "--class-scores"],
    );
}

#[test]
fn a_label_that_only_another_system_predicts_is_not_averaged() {
    let report = table("truth,a,b\nx;y,x;y,x;junk\ny,y,y\n")
        .report("classify p.csv --multilabel --pred a --pred b");
    assert_eq!(value(&report, "macro_f1"), 1.0);
    let other = report["systems"][1]["metrics"]["macro_f1"]["value"].as_f64();
    assert_close(other.unwrap(), (1.0 + 2.0 / 3.0) / 3.0, 1e-15);
}

#[test]
fn an_item_without_labels_is_never_lost_as_a_blank_row() {
    let scratch = Scratch::with(&[
        ("bare.csv", "truth,pred\na;b,a\n,\n"),
        ("keyed.csv", "id,truth,pred\n1,a;b,a\n2,,\n,,\n"),
        ("g.txt", "a;b\n\n"),
        ("p.txt", "a\n\n"),
    ]);
    scratch.refuses("classify --multilabel bare.csv", &["line 3", "[]"]);
    for files in ["keyed.csv", "-r g.txt p.txt --header no"] {
        let report = scratch.report(&format!("classify --multilabel {files}"));
        assert_eq!(value(&report, "accuracy"), 0.5);
    }
}

#[test]
fn conll_files_give_spans() {
    let tagged = "-DOCSTART- O O\n\nAda B-PER B-PER\nByron I-PER I-PER\n# O O\n\nOslo B-LOC I-LOC\nnow O B-PER\n";
    let scratch = Scratch::with(&[
        ("t.txt", tagged),
        ("gold.txt", "a B-X\nb I-X\n\nc O\n"),
        ("short.txt", "a B-X\n\nb I-X\nc O\n"),
        ("bad.txt", "a O O\nb B-X PER\n"),
        ("iobes.txt", "a B-X S-X\n"),
        ("tokens.csv", "truth,pred\nB-X,B-X\nI-X,O\n"),
    ]);
    assert_eq!(
        value(&scratch.report("classify --spans t.txt"), "micro_f1"),
        0.8
    );
    assert_eq!(
        value(
            &scratch.report("classify --spans --strict t.txt"),
            "micro_f1"
        ),
        0.5
    );
    assert_eq!(
        value(
            &scratch.report("classify --spans -r gold.txt gold.txt"),
            "micro_f1"
        ),
        1.0
    );
    scratch.refuses(
        "classify --spans -r gold.txt short.txt",
        &["short.txt, line 1", "gold.txt"],
    );
    scratch.refuses("classify --spans bad.txt", &["line 2", "\"PER\""]);
    scratch.refuses("classify --spans --strict iobes.txt", &["S-X", "iob2"]);
    scratch.refuses("classify --spans tokens.csv", &["sentences"]);
}

#[test]
fn the_truth_is_found_although_a_flag_names_a_column_like_it() {
    let scratch = Scratch::with(&[
        ("gold.csv", "id,note,label\n1,x,1\n2,y,0\n3,z,1\n"),
        ("a.csv", "id,label\n1,1\n2,1\n3,1\n"),
        ("p.csv", "label,pred\n1,1\n0,1\n1,1\n"),
    ]);
    for flags in [
        "-r gold.csv a.csv --pred label",
        "-r gold.csv a.csv --score label",
        "p.csv --by label",
        "p.csv --by pred",
    ] {
        let report = scratch.report(&format!("classify {flags}"));
        assert_eq!(value(&report, "accuracy"), 2.0 / 3.0, "{flags}");
    }
    scratch.refuses("classify p.csv --pred label", &["--truth"]);
}

#[test]
fn a_listed_fraction_is_a_label() {
    let report = table("truth,pred\n1,1\n2,2.5\n").report("classify p.csv --labels 1,2,2.5");
    assert_eq!(value(&report, "accuracy"), 0.5);
}

#[test]
fn the_only_yes_in_files_of_lines_is_no_header() {
    let scratch = Scratch::with(&[("a.txt", "yes\nno\nno\n")]);
    let report = scratch.report("classify -r a.txt a.txt");
    assert_eq!(report["systems"][0]["count"], 3);
}

#[test]
fn groups_that_differ_only_in_case_are_pointed_out() {
    let report = table("truth,pred,g\n1,1,EU\n0,1,eu\n").report("classify p.csv --by g");
    assert!(has_note(&report, "groups-differ-in-case"));
}

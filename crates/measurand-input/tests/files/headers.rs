//! Headers, and columns by name, number and usual name.

use measurand_input::Role;

use crate::support::{labels, sentences};

#[test]
fn a_first_row_whose_label_recurs_is_data() {
    let by_number = |content| labels().file("p.csv", content).truth("1").pred("2");
    assert_eq!(
        by_number("cat,dog\ncat,cat\n").rows(),
        ["cat|dog", "cat|cat"]
    );
    assert_eq!(by_number("7,3\n1,2\n").rows(), ["7|3", "1|2"]);
    assert_eq!(by_number("a,b\n1,2\n").rows(), ["1|2"]);
    assert_eq!(by_number("target,other\nother,target\n").rows().len(), 2);
    let unclear = "first,second\ncat,dog\n";
    by_number(unclear).fails_with(&["line 1", "--header"]);
    assert_eq!(
        by_number(unclear).option("header", "yes").rows(),
        ["cat|dog"]
    );
    assert_eq!(by_number(unclear).option("header", "no").rows().len(), 2);
}

#[test]
fn a_name_comes_before_a_number() {
    assert_eq!(
        labels()
            .file("p.csv", "truth,0,1\na,b,c\n")
            .pred("1")
            .rows(),
        ["a|c"]
    );
}

#[test]
fn errors_list_the_columns() {
    labels()
        .file("p.csv", "alpha,beta\n1,1\n")
        .truth("gamma")
        .fails_with(&["gamma", "alpha", "beta"]);
    labels()
        .file("p.csv", "label,gold,pred\n1,1,1\n")
        .fails_with(&["\"label\", \"gold\"", "--truth"]);
    labels()
        .file("p.csv", "truth,pred,pred\n1,1,1\n")
        .pred("pred")
        .fails_with(&["several columns"]);
    labels()
        .file("p.csv", "truth,risk\n1,1\n")
        .fails_with(&["--pred", "risk"]);
    labels()
        .file("p.csv", "truth,pred\n")
        .fails_with(&["p.csv", "no rows"]);
}

#[test]
fn a_separate_file_may_name_its_predictions_freely() {
    let files = [
        "label\nb\na\n",
        "id,label\n1,b\n2,a\n",
        ",0\n0,b\n1,a\n",
        ",mine\n0,b\n1,a\n",
        "gold,pred\na,b\na,a\n",
    ];
    for content in files {
        assert_eq!(
            labels()
                .reference("g.txt", "a\na\n")
                .file("p.csv", content)
                .rows(),
            ["a|b", "a|a"],
            "{content}"
        );
    }
}

#[test]
fn a_copy_of_the_truth_is_not_taken_for_predictions() {
    let table = "y_true,risk,site\na,0.1,x\nb,0.9,y\n";
    labels()
        .reference("g.csv", table)
        .file("p.csv", table)
        .fails_with(&["--pred"]);
}

#[test]
fn a_label_that_looks_like_a_header_is_never_lost() {
    let late = format!("target\n{}target\n", "other\n".repeat(6000));
    labels()
        .reference("g.txt", &late)
        .file("p.txt", &late)
        .fails_with(&["line 6002", "--header"]);
    let soon = "target\nother\ntarget\n";
    assert_eq!(
        labels()
            .reference("g.txt", soon)
            .file("p.txt", soon)
            .rows()
            .len(),
        3
    );
    labels()
        .reference("g.txt", "1\n0\n1\n")
        .file("p.txt", "abstain\n0\n1\n")
        .fails_with(&["--header"]);
}

#[test]
fn sentences_are_never_taken_for_a_table() {
    for content in [
        "Yes, output\nNo, input\n",
        "a\tb\nc\td\n",
        "text\n\n",
        "\"Go,\" he said\n[1]\n",
        "a\rb\u{2028}c\r\nd\n",
    ] {
        let expected: Vec<_> = content
            .lines()
            .map(|line| format!("{line}|{line}"))
            .collect();
        assert_eq!(
            sentences()
                .reference("r.txt", content)
                .file("h.txt", content)
                .rows(),
            expected
        );
    }
    assert_eq!(
        sentences()
            .file("t.txt", "reference\toutput\na b\ta, c\n")
            .rows(),
        ["a b|a, c"]
    );
}

#[test]
fn systems_are_named_by_columns_or_files() {
    let names = |run: crate::support::Run, columns: &[&str]| {
        let mut inputs = run.inputs().unwrap();
        let columns: Vec<_> = columns.iter().map(|&name| name.to_owned()).collect();
        inputs.truth(&[]).unwrap();
        let systems = inputs.systems(&Role::PREDICTION, &columns).unwrap();
        systems
            .into_iter()
            .map(|system| system.name)
            .collect::<Vec<_>>()
    };
    let table = "truth,pred,B\n1,1,1\n";
    assert_eq!(names(labels().file("p.csv", table), &[]), ["p.csv"]);
    assert_eq!(
        names(labels().file("p.csv", table), &["pred", "b"]),
        ["pred", "B"]
    );
    assert_eq!(
        names(labels().file("old.csv", table).file("new.csv", table), &[]),
        ["old", "new"]
    );
}

#[test]
fn the_description_names_the_columns_used() {
    let mut inputs = labels()
        .file("p.csv", "Fold,Actual,y_pred\n1,1,1\n")
        .inputs()
        .unwrap();
    inputs.truth(&[]).unwrap();
    inputs.systems(&Role::PREDICTION, &[]).unwrap();
    inputs.column("--by", "fold").unwrap();
    assert_eq!(
        inputs.description().unwrap(),
        r#"truth: "Actual"; predictions: "y_pred"; by: "Fold""#
    );
}

#[test]
fn options_that_do_not_apply_are_errors() {
    let run = || labels().file("p.jsonl", "{\"truth\":1,\"pred\":1}\n");
    run().option("header", "no").fails_with(&["--header"]);
    run()
        .option("unmatched", "drop")
        .fails_with(&["--unmatched"]);
    run().option("sheet", "a").fails_with(&["--sheet"]);
}

#[test]
fn an_empty_file_is_called_empty() {
    for name in ["p.csv", "p.txt", "p.jsonl", "p.xlsx"] {
        labels().file(name, "").fails_with(&[name, "is empty"]);
    }
}

#[test]
fn an_unusual_header_above_lines_is_not_scored() {
    let run = |truth, pred| labels().reference("g.txt", truth).file("p.txt", pred);
    let (species, resnet) = ("species\ncat\ndog\ncat\n", "resnet\ncat\ndog\ndog\n");
    run(species, resnet).fails_with(&["species", "--header"]);
    assert_eq!(run(species, resnet).option("header", "yes").rows().len(), 3);
    run(species, "cat\ndog\ndog\n").fails_with(&["g.txt has 4", "header"]);
    for (truth, pred) in [
        ("fox\ncat\ncat\n", "cat\nfox\nfox\n"),
        ("a\nb\nc\n", "a\nb\nc\n"),
    ] {
        assert_eq!(run(truth, pred).rows().len(), 3);
    }
}

#[test]
fn rows_that_were_sorted_above_the_header_are_kept() {
    let rows = labels()
        .file("p.csv", "cat,cat\ndog,cat\ntruth,pred\ncat,dog\ndog,dog\n")
        .rows();
    assert_eq!(rows, ["cat|cat", "dog|cat", "cat|dog", "dog|dog"]);
}

#[test]
fn ids_are_not_scored_as_part_of_a_label() {
    let run = || {
        labels()
            .reference("g.txt", "img1 a\nimg2 b\nimg3 a\n")
            .file("p.txt", "img2 a\nimg1 a\nimg3 b\n")
    };
    run().fails_with(&["img1", "--input-format kaldi"]);
    assert_eq!(
        run().option("input_format", "kaldi").rows(),
        ["a|a", "b|a", "a|b"]
    );
}

#[test]
fn what_is_left_beside_scores_is_not_taken_for_predictions() {
    for header in ["y_true,risk", "note,risk"] {
        let run = labels()
            .reference("g.txt", "1\n0\n")
            .file("p.csv", format!("{header}\n1,0.9\n0,0.2\n"));
        let mut inputs = run.inputs().unwrap();
        inputs.truth(&[]).unwrap();
        inputs.systems(&Role::SCORE, &["risk".to_owned()]).unwrap();
        assert!(
            inputs
                .find_systems(&Role::PREDICTION, &[])
                .unwrap()
                .is_empty()
        );
    }
}

//! The text subcommands. Expected values are arithmetic.

use serde_json::{Value, json};

use crate::support::{Scratch, assert_close, value};

const REFERENCES: &str = "the red boat left early\nyes\n";

fn pair(references: &str, hypotheses: &str) -> Scratch {
    Scratch::with(&[("ref.txt", references), ("hyp.txt", hypotheses)])
}

fn metric<'a>(report: &'a Value, name: &str) -> &'a Value {
    &report["systems"][0]["metrics"][name]
}

fn signature<'a>(report: &'a Value, name: &str) -> &'a str {
    metric(report, name)["signature"].as_str().unwrap()
}

fn notes(report: &Value) -> Vec<&str> {
    let notes = report["notes"].as_array().unwrap().iter();
    notes.map(|note| note["code"].as_str().unwrap()).collect()
}

#[test]
fn perfect_and_empty_output_reach_the_ends_of_each_scale() {
    let arguments =
        "text -r ref.txt hyp.txt -m bleu,chrf,chrf++,ter,rouge,wer,cer,exact_match,token_f1";
    let perfect = pair(REFERENCES, REFERENCES).report(arguments);
    let empty = pair(REFERENCES, "\n\n").report(arguments);
    for (names, best, worst) in [
        (&["bleu", "chrf", "chrf++"][..], 100.0, 0.0),
        (&["ter"], 0.0, 100.0),
        (&["wer", "cer"], 0.0, 1.0),
        (
            &["rouge1", "rougeL", "rougeLsum", "exact_match", "token_f1"],
            1.0,
            0.0,
        ),
    ] {
        for name in names {
            assert_eq!(
                [value(&perfect, name), value(&empty, name)],
                [best, worst],
                "{name}"
            );
        }
    }
    assert_eq!(notes(&empty), ["empty-predictions"]);
}

#[test]
fn sacrebleus_habits_carry_over() {
    let scratch = pair("今天天气很好\n", "");
    let mut command = scratch.command("bleu -r ref.txt -l en-zh --max-order 1 -b");
    let output = command
        .write_stdin("今天天气不错\n")
        .output()
        .unwrap()
        .stdout;
    assert_close(
        String::from_utf8(output).unwrap().trim().parse().unwrap(),
        400.0 / 6.0,
        1e-3,
    );
}

#[test]
fn the_explanation_holds_the_users_numbers() {
    let arguments = "bleu --ref-text 'the cat ate the big fish' --pred-text 'the the the the cat' --max-order 1 --explain";
    let output = Scratch::with(&[]).output(arguments);
    for step in ["= 3 / 5 = 0.6000", "exp(1 - 6 / 5) = 0.8187", "= 49.12"] {
        assert!(output.contains(step), "{output}");
    }
}

#[test]
fn a_blank_reference_beside_others_is_absent() {
    let scratch = pair("a b c d e f g h\na b c d\n", "a b c d\na b c d\n");
    scratch.write("more.txt", " \nx y\n");
    let report = scratch.report("bleu -r ref.txt -r more.txt hyp.txt");
    assert_close(value(&report, "bleu"), 100.0 * (-0.5_f64).exp(), 1e-12);
    assert!(signature(&report, "bleu").starts_with("nrefs:var|"));
}

#[test]
fn lists_of_references_are_read_from_json_and_csv() {
    let scratch = Scratch::with(&[
        (
            "a.csv",
            "topic,answers,output\nx,\"['Paris', 'City of Light']\",city of light\ny,[noise],Rome\n",
        ),
        (
            "a.jsonl",
            "{\"topic\":\"x\",\"answers\":[\"Paris\",\"City of Light\"],\"output\":\"city of light\"}\n{\"topic\":\"y\",\"answers\":\"[noise]\",\"output\":null}\n",
        ),
        (
            "none.jsonl",
            "{\"reference\":\"a\",\"output\":\"a\"}\n{\"reference\":[],\"output\":\"b\"}\n",
        ),
    ]);
    for file in ["a.csv", "a.jsonl"] {
        let report = scratch.report(&format!("exact_match {file} --by topic"));
        assert_eq!(value(&report, "exact_match"), 0.5);
        assert_eq!(metric(&report, "exact_match")["interval_method"], "wilson");
        assert_eq!(
            report["systems"][0]["groups"][0]["metrics"]["exact_match"]["value"],
            1.0
        );
    }
    scratch.refuses("bleu none.jsonl", &["none.jsonl, line 2", "no reference"]);
}

#[test]
fn the_script_chooses_the_tokenizer() {
    for (text, flags, tokenizer, note) in [
        ("今天天气很好。\n", "", "zh", None),
        ("今日は天気がいい。\n", "", "char", Some("not-mecab")),
        (
            "오늘 날씨가 아주 좋다\n",
            "--lang en-ko",
            "char",
            Some("not-mecab"),
        ),
        (
            "今天, 天气, 很好, 我们出去走走吧\n",
            "--tokenize 13a",
            "13a",
            Some("unspaced-script"),
        ),
        ("it is a fine day .\n", "", "13a", Some("already-tokenized")),
        ("fine day\n", "", "13a", Some("bleu-zero")),
    ] {
        let report = pair(text, text).report(&format!("bleu -r ref.txt hyp.txt {flags}"));
        assert!(
            signature(&report, "bleu").contains(&format!("|tok:{tokenizer}|")),
            "{text}"
        );
        assert_eq!(notes(&report), Vec::from_iter(note), "{text}");
    }
}

#[test]
fn word_error_rate_needs_words() {
    let unspaced = pair("今天天气很好\n", "今天天气不好\n");
    unspaced.refuses("wer -r ref.txt hyp.txt", &["CER"]);
    assert_eq!(
        value(&unspaced.report("cer -r ref.txt hyp.txt"), "cer"),
        1.0 / 6.0
    );
    let segmented = pair("今天 天气 很 好\n", "今天 天气 不 好\n");
    assert_eq!(
        value(&segmented.report("wer -r ref.txt hyp.txt"), "wer"),
        0.25
    );
    let silence = pair("\n", "uh\n").report("wer -r ref.txt hyp.txt");
    assert_eq!(
        metric(&silence, "wer")["undefined"],
        "the references are empty"
    );
}

#[test]
fn phrases_taken_for_words_get_a_note() {
    let unspaced = pair("今天天气很好\n", "今天天气不好\n");
    unspaced.refuses("wer -r ref.txt hyp.txt --lang zh", &["CER"]);
    let whole = unspaced.report("ter -r ref.txt hyp.txt");
    assert_eq!(
        (value(&whole, "ter"), notes(&whole)),
        (100.0, vec!["unspaced-script"])
    );
    let split = unspaced.report("ter -r ref.txt hyp.txt --ter-normalized --ter-asian-support");
    assert_close(value(&split, "ter"), 100.0 / 6.0, 1e-12);
}

#[test]
fn references_in_capitals_get_a_note() {
    let scratch = pair("TURN LEFT AT THE LIGHT\n", "turn left at the light\n");
    assert_eq!(
        notes(&scratch.report("wer -r ref.txt hyp.txt")),
        ["letter-case"]
    );
    for arguments in ["wer hyp.txt --lowercase", "rouge hyp.txt", "wer ref.txt"] {
        assert!(notes(&scratch.report(&format!("{arguments} -r ref.txt"))).is_empty());
    }
}

#[test]
fn columns_pasted_together_are_not_one_text() {
    let scratch = pair(
        &"turn left\n".repeat(10),
        &"turn left\tturn right\n".repeat(10),
    );
    scratch.refuses("wer -r ref.txt hyp.txt", &["hyp.txt", "2 cells", "--pred"]);
    let both = scratch.output("wer -r ref.txt hyp.txt --pred 1 --pred 2 -b");
    assert_eq!(both, "0\n0.5\n");
    assert_eq!(
        scratch.output("wer -r ref.txt hyp.txt --input-format lines -b"),
        "1\n"
    );
}

#[test]
fn numbered_groups_are_in_their_order() {
    let scratch = Scratch::with(&[(
        "t.csv",
        "reference,output,snr\na,a,10\nb,b,-5\nc,c,5\nd,d,5.0\n",
    )]);
    let groups = &scratch.report("wer t.csv --by snr")["systems"][0]["groups"];
    assert_eq!(
        [0, 1, 2].map(|index| &groups[index]["name"]),
        ["-5", "5", "10"]
    );
}

#[test]
fn normalisation_is_asked_for_and_signed() {
    let scratch = pair("Café - now, please!\n", "cafe\u{301} now please\n");
    assert_eq!(value(&scratch.report("wer -r ref.txt hyp.txt"), "wer"), 1.0);
    let report = scratch
        .report("text -m wer,cer -r ref.txt hyp.txt --lowercase --strip-punctuation --unicode nfc");
    assert_eq!([value(&report, "wer"), value(&report, "cer")], [0.0, 0.0]);
    assert!(signature(&report, "wer").contains("case:lc|unicode:nfc|strip:punct|"));
}

#[test]
fn transcripts_are_joined_and_aligned() {
    let scratch = pair(
        "turn left now (u1)\nstop (u2)\n",
        "stop (u2)\nturn right (u1)\n",
    );
    scratch.output("wer -r ref.txt hyp.txt --input-format trn --items items.jsonl");
    let first: Value =
        serde_json::from_str(scratch.read("items.jsonl").lines().next().unwrap()).unwrap();
    assert_eq!(
        (&first["id"], &first["wer"]),
        (&json!("u1"), &json!(2.0 / 3.0))
    );
    let alignment = json!([
        ["match", "turn", "turn"],
        ["substitution", "left", "right"],
        ["deletion", "now", ""]
    ]);
    assert_eq!(first["wer_alignment"], alignment);
}

#[test]
fn flags_that_do_not_apply_and_bad_values_are_refused() {
    let scratch = pair(REFERENCES, REFERENCES);
    for (arguments, words) in [
        ("bleu --stem", &["--stem", "ROUGE"][..]),
        ("wer --tokenize intl", &["--tokenize", "BLEU"]),
        ("bleu --smooth-value 2", &["--smooth-value", "add-k"]),
        ("bleu --max-order 0", &["--max-order", "1 to 32"]),
        ("chrf --chrf-char-order 0", &["--chrf-char-order"]),
        ("chrf --chrf-beta nan", &["--chrf-beta"]),
        ("ter --lowercase --ter-case-sensitive", &["--lowercase"]),
        ("bleu --lang chinese", &["--lang", "zh"]),
        ("bleu -m chrf", &["measurand text"]),
        ("text -m bleu chrf", &["bleu,chrf"]),
        ("text -m meteor", &["meteor", "token_f1"]),
        (
            "bleu --ref-text a --pred-text b",
            &["--ref-text", "no file"],
        ),
    ] {
        scratch.refuses(&format!("{arguments} -r ref.txt hyp.txt"), words);
    }
}

#[test]
fn a_segment_beyond_a_limit_is_named() {
    let scratch = pair("a\nb\n", &format!("a\n{}\n", "b ".repeat(20_001)));
    scratch.refuses(
        "ter -r ref.txt hyp.txt",
        &["hyp.txt, line 2", "20001 words", "20000"],
    );
    let row = json!({"reference": "a", "output": "b\n".repeat(20_001)});
    scratch.write("t.jsonl", row.to_string());
    scratch.refuses("rouge t.jsonl", &["t.jsonl, line 1", "20001 lines"]);
}

#[test]
fn an_empty_list_of_answers_marks_a_question_without_one() {
    let rows = [
        r#"{"answers": [], "output": ""}"#,
        r#"{"answers": [], "output": "Oslo"}"#,
        r#"{"answers": ["Oslo", "in Oslo"], "output": "oslo"}"#,
        r#"{"answers": ["Bergen"], "output": "bergen"}"#,
    ]
    .join("\n");
    let null = r#"{"answers": null, "output": ""}"#;
    let scratch = Scratch::with(&[("qa.jsonl", &rows), ("null.jsonl", null)]);
    let report = scratch.report("text qa.jsonl -m exact_match,token_f1");
    assert_eq!(value(&report, "exact_match"), 0.75);
    assert_eq!(value(&report, "token_f1"), 0.75);
    scratch.refuses("bleu qa.jsonl", &["line 1", "no reference"]);
    scratch.refuses("exact_match null.jsonl", &["line 1", "no reference"]);
}

#[test]
fn both_tables_may_give_their_text_one_name() {
    let scratch = Scratch::with(&[
        ("ref.csv", "id,text\n1,turn left\n"),
        ("hyp.csv", "id,text\n1,turn right\n"),
    ]);
    assert_eq!(
        scratch.output("wer -r ref.csv hyp.csv --pred text -b"),
        "0.5\n"
    );
}

//! Requirements, comparisons, states and output files, which all tasks share.

use std::process::{Command, Output, Stdio};

use crate::support::{Scratch, assert_close, value};

const HEART: &str = "classify --counts tp=43,fp=7,fn=8,tn=33";

/// Forty four-word segments. `good` gets every word right, and `bad` three in four.
fn transcripts() -> Scratch {
    let lines = |last: &str| String::from_iter((0..40).map(|line| format!("a {line} c {last}\n")));
    Scratch::with(&[
        ("r", &lines("d")),
        ("good", &lines("d")),
        ("bad", &lines("x")),
    ])
}

#[test]
fn a_bound_gates_on_a_value() {
    let scratch = Scratch::with(&[]);
    for (bound, status) in [
        ("precision>=0.86", 0),
        ("precision>0.86", 1),
        ("F1 < 0.86", 0),
        ("recall<=0.84", 1),
    ] {
        scratch
            .command(&format!("{HEART} --require '{bound}'"))
            .assert()
            .code(status);
    }
}

#[test]
fn what_cannot_be_checked_never_passes() {
    let scratch = Scratch::with(&[]);
    scratch.refuses(&format!("{HEART} --require 'f2>=0'"), &["f2", "macro_f1"]);
    scratch.refuses(&format!("{HEART} --require 'f1<=80'"), &["0 to 1"]);
    scratch.refuses(&format!("{HEART} --require 'wer<=10'"), &["10% as 0.1"]);
    scratch.refuses(&format!("{HEART} --require f1"), &["in quotes"]);
    for unchecked in ["bleu>=0", "f1:not-worse", "f1.difference>=-1"] {
        scratch
            .command(&format!("{HEART} --require '{unchecked}'"))
            .assert()
            .code(1);
    }
    scratch
        .command("classify --counts tp=0,fp=0,fn=1,tn=1 --require 'precision>=0'")
        .assert()
        .code(1);
}

#[test]
fn verdicts_and_gates_mind_that_lower_is_better() {
    let scratch = transcripts();
    for test in ["bootstrap", "randomization"] {
        let report = scratch.report(&format!(
            "wer -r r bad good --test {test} --require wer:not-worse"
        ));
        assert_eq!(report["comparisons"][0]["difference"], -0.25);
        assert_eq!(report["comparisons"][0]["verdict"], "better");
    }
    for (flags, status) in [
        ("--require wer:not-worse", 1),
        ("--require wer:not-worse --no-intervals", 1),
        ("--require wer:not-worse --compare-to bad", 0),
        ("--require 'wer.difference<=0.25'", 0),
        ("--require 'wer.difference<0.25'", 1),
    ] {
        scratch
            .command(&format!("wer -r r good bad {flags}"))
            .assert()
            .code(status);
    }
}

#[test]
fn holm_corrects_over_the_systems_of_one_metric() {
    let report = transcripts().report("text -m wer,cer -r r good bad r --resamples 999");
    let [bad, same] = [0, 1].map(|index| &report["comparisons"][index]);
    // No resample favours `bad`, so p = 2 (1 + 0) / (999 + 1), the smaller of two.
    assert_eq!([&bad["p_value"], &bad["p_adjusted"]], [0.002, 0.004]);
    assert_eq!([&same["p_value"], &same["p_adjusted"]], [1.0, 1.0]);
}

#[test]
fn randomization_finds_the_exact_p_value() {
    // Three segments differ, all one way: 2 of the 8 ways to swap them give as large a gap.
    let scratch = Scratch::with(&[("r", "a\nb\nc\nd\n"), ("h", "x\nx\nx\nd\n")]);
    let report = scratch.report("wer -r r r h --test randomization --resamples 20000");
    assert_close(
        report["comparisons"][0]["p_value"].as_f64().unwrap(),
        0.25,
        0.01,
    );
}

#[test]
fn an_unsound_interval_gives_way_to_its_reason() {
    let scratch = transcripts();
    for (run, reason) in [
        ("-r r bad", "same value"),
        ("--ref-text a --pred-text b", "independent units"),
    ] {
        let wer = &scratch.report(&format!("wer {run}"))["systems"][0]["metrics"]["wer"];
        assert!(wer["interval"].is_null());
        assert!(wer["no_interval"].as_str().unwrap().contains(reason));
    }
}

#[test]
fn shards_merge_and_bad_states_are_refused() {
    let scratch = transcripts();
    scratch.output("wer -r r good --save-state 1");
    scratch.output("wer -r r bad --save-state 2");
    assert_eq!(value(&scratch.report("merge 1 2"), "wer"), 0.125);

    scratch.output("wer -r r bad --lowercase --save-state lower");
    scratch.output("wer -r r good bad --save-state pair");
    scratch.output("wer -r r bad good --save-state swapped");
    scratch.output(&format!("{HEART} --save-state labels"));
    let mut state = std::fs::read(scratch.path("1")).unwrap();
    scratch.write("cut", &state[..state.len() - 1]);
    *state.last_mut().unwrap() ^= 1;
    scratch.write("flipped", &state);
    state[16] = 9;
    scratch.write("future", &state);
    for (states, cause) in [
        ("1 lower", "different settings"),
        ("1 pair", "different systems"),
        ("pair swapped", "another order"),
        ("1 labels", "classify"),
        ("1 ./1", "twice"),
        ("cut", "damaged"),
        ("flipped", "damaged"),
        ("future", "format 9"),
        ("r", "not a Measurand state"),
        ("1 --items items.csv", "--items"),
    ] {
        scratch.refuses(&format!("merge {states}"), &[cause]);
    }
}

#[test]
fn an_output_never_replaces_an_input_or_another_output() {
    let scratch = transcripts();
    let before = scratch.read("r");
    for flag in ["--html", "--items", "--save-state"] {
        scratch.refuses(&format!("wer -r r bad {flag} ./r"), &["input"]);
    }
    scratch.refuses("wer -r r bad --html out --items out", &["two outputs"]);
    scratch.refuses("wer -r r bad --items -", &["standard output"]);
    scratch.refuses("wer -r r bad --items new/", &["folder"]);
    assert_eq!(scratch.read("r"), before);
}

#[test]
fn a_failed_run_leaves_the_old_output_and_nothing_else() {
    let scratch = Scratch::with(&[("r", "a\nb\n"), ("h", "a\n"), ("items.csv", "old")]);
    scratch.refuses("wer -r r h --items items.csv --html page.html", &["2"]);
    assert_eq!(scratch.read("items.csv"), "old");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 3);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_that_still_prints_the_report() {
    let done = transcripts()
        .command("wer -r r bad -b --html /dev/full")
        .assert()
        .code(2)
        .stdout("0.25\n");
    assert!(String::from_utf8_lossy(&done.get_output().stderr).contains("cannot write /dev/full"));
}

/// A run in `scratch` whose standard output goes to `to`.
fn printing(scratch: &Scratch, arguments: &str, to: impl Into<Stdio>) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_measurand"));
    command
        .args(arguments.split(' '))
        .current_dir(scratch.path(""));
    command.stdout(to).output().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let done = printing(&transcripts(), "wer -r r bad --items /dev/stdout", writer);
    assert_eq!((done.status.code(), done.stderr), (Some(0), Vec::new()));
}

#[cfg(target_os = "linux")]
#[test]
fn an_output_does_not_replace_the_file_that_the_report_goes_to() {
    let scratch = transcripts();
    let report = std::fs::File::create(scratch.path("out")).unwrap();
    let done = printing(&scratch, "wer -r r bad --items out", report);
    assert_eq!(done.status.code(), Some(2));
}

#[cfg(target_os = "linux")]
#[test]
fn a_state_can_come_from_a_pipe() {
    let scratch = transcripts();
    scratch.output("wer -r r bad --save-state 1");
    let mut merge = scratch.command("merge /dev/stdin -b");
    merge
        .pipe_stdin(scratch.path("1"))
        .unwrap()
        .assert()
        .stdout("0.25\n");
}

#[test]
fn labels_stay_text_in_every_format() {
    let scratch = Scratch::with(&[("p.csv", "truth,pred\n=1+1,=1+1\n\u{1b}[2J,<b>|\\x{_}\n")]);
    for (format, expected) in [
        ("table", "\\u{1b}[2J"),
        ("markdown", r"| \<b\>\|\\x{\_} |"),
        (
            "latex",
            r"\textless{}b\textgreater{}\textbar{}\textbackslash{}x\{\_\}",
        ),
        ("csv", ",'=1+1,"),
    ] {
        let text = scratch.output(&format!("classify p.csv --format {format}"));
        assert!(text.contains(expected), "{text}");
        assert!(!text.contains('\u{1b}'), "{format}");
    }
}

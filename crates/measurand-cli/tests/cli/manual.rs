//! Runs each `console` block of the README and the manual, and compares what it prints.
//!
//! A line `...` stands for any number of lines. Each page runs in a copy of `examples/`.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Scratch, root};

/// Each command on a page, with the lines shown under it.
fn examples(page: &str) -> Vec<(String, Vec<&str>)> {
    let mut examples: Vec<(String, Vec<&str>)> = Vec::new();
    for block in page.split("```console\n").skip(1) {
        for line in block.lines().take_while(|line| !line.starts_with("```")) {
            match (line.strip_prefix("$ "), examples.last_mut()) {
                (Some(command), _) => examples.push((command.to_owned(), Vec::new())),
                (None, Some((command, _))) if command.ends_with('\\') => {
                    *command += &format!("\n{line}")
                }
                (None, Some((_, shown))) => shown.push(line),
                (None, None) => panic!("a console block begins with {line:?}"),
            }
        }
    }
    examples
}

fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((line, rest)) if line.trim() == "..." => {
            (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..]))
        }
        Some((line, rest)) => printed.first() == Some(line) && matches(rest, &printed[1..]),
    }
}

fn run(command: &str, scratch: &Scratch) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_measurand")).parent().unwrap();
    let done = Command::new("sh")
        .args(["-c", &format!("exec 2>&1; PATH=\"$0:$PATH\"; {command}")])
        .arg(binaries)
        .current_dir(scratch.path(""))
        .env("HF_HUB_OFFLINE", "1")
        .output();
    String::from_utf8(done.unwrap().stdout).unwrap()
}

#[test]
fn every_example_prints_what_its_page_shows() {
    let manual = fs::read_dir(root().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = manual.chain([root().join("README.md")]);
    let (mut ran, mut faults) = (0, Vec::new());
    for page in pages.filter(|page| page.extension().is_some_and(|ending| ending == "md")) {
        let scratch = Scratch::with(&[]);
        run(
            &format!("cp -R '{}' .", root().join("examples").display()),
            &scratch,
        );
        for (command, shown) in examples(&fs::read_to_string(&page).unwrap()) {
            let printed = run(&command, &scratch);
            ran += 1;
            if !matches(&shown, &Vec::from_iter(printed.lines())) {
                faults.push(format!("{}:\n$ {command}\n{printed}", page.display()));
            }
        }
    }
    assert!(ran > 0);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

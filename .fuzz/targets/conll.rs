//! CoNLL files, through the scoring of spans to a report.

#![no_main]

use libfuzzer_sys::fuzz_target;
use measurand::classification::Options;
use measurand_fuzz::{Case, use_one_thread};

fuzz_target!(init: use_one_thread(), |input: &[u8]| {
    score(input);
});

fn score(input: &[u8]) -> Option<()> {
    let case = Case::new(input)?;
    case.classify(Options {
        spans: true,
        ..case.settings()?
    })
}

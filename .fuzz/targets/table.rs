//! Delimited files, JSON, JSON Lines and transcripts, through each task to a report.

#![no_main]

use libfuzzer_sys::fuzz_target;
use measurand::perplexity::{Perplexity, PerplexityFiles, PerplexityOptions};
use measurand::text::{Text, TextFiles, TextOptions};
use measurand_fuzz::{Case, use_one_thread};

fuzz_target!(init: use_one_thread(), |input: &[u8]| {
    score(input);
});

fn score(input: &[u8]) -> Option<()> {
    let case = Case::new(input)?;
    if case.has("logprobs") {
        perplexity(&case)
    } else if case.has("sentences") {
        text(&case)
    } else {
        case.classify(case.settings()?)
    }
}

fn perplexity(case: &Case) -> Option<()> {
    let (mut files, run): (PerplexityFiles, _) = (case.settings()?, case.run()?);
    (_, files.files) = case.files()?;
    let tally = Perplexity::from_files(&files, PerplexityOptions::default(), &run).ok()?;
    case.check(&tally, &run);
    Some(())
}

fn text(case: &Case) -> Option<()> {
    let (mut files, run): (TextFiles, _) = (case.settings()?, case.run()?);
    let (truth, systems) = case.files()?;
    (files.references, files.files) = (Vec::from_iter(truth), systems);
    let tally = Text::from_files(TextOptions::for_metrics(&["wer"]), &files, &run).ok()?;
    case.check(&tally, &run);
    Some(())
}

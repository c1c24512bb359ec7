//! Any text under any options, through the tokenizers and metrics to a report.

#![no_main]

use libfuzzer_sys::fuzz_target;
use measurand::text::{Segments, Text, TextOptions};
use measurand_fuzz::{Case, use_one_thread};

fuzz_target!(init: use_one_thread(), |input: &[u8]| {
    score(input);
});

/// The parts are a reference and two outputs in turn; with `two`, two references and an output.
fn score(input: &[u8]) -> Option<()> {
    let case = Case::new(input)?;
    let (options, run): (TextOptions, _) = (case.settings()?, case.run()?);
    let texts: Vec<_> = case.parts().map(String::from_utf8_lossy).collect();
    let (rows, _) = texts.as_chunks::<3>();
    let column = |at: usize| Vec::from_iter(rows.iter().map(|row| &*row[at]));
    let segments = Segments::new(column(0), column(1));
    let segments = match case.has("two") {
        true => segments.and_references(column(2)),
        false => segments.and_system("other", column(2)),
    };
    let mut tally = Text::new(options).ok()?;
    if !tally.is_neural().ok()? {
        tally.update(segments, &run).ok()?;
        case.check(&tally, &run);
    }
    Some(())
}

//! A state file with its checksum put right. What opens is merged, reported on and rendered.

#![no_main]

use ciborium::Value;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use measurand::classification::Classification;
use measurand::perplexity::Perplexity;
use measurand::text::Text;
use measurand::{Rows, Tally, Test};
use measurand_fuzz::{mutate_tree, quick_run, render, use_one_thread};

/// The magic line, the format's version and the checksum.
const HEADER: usize = 16 + 4 + 4;

fuzz_target!(init: use_one_thread(), |input: &[u8]| {
    let mut state = input.to_vec();
    if let Some((header, body)) = state.split_at_mut_checked(HEADER) {
        header[HEADER - 4..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    }
    open::<Classification>(&state);
    open::<Text>(&state);
    open::<Perplexity>(&state);
});

fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
    let changed = mutated(&input[..size], seed);
    measurand_fuzz::replace(input, size, most, changed)
});

fn open<T: Tally + Clone>(state: &[u8]) {
    let Ok(mut tally) = T::from_bytes(state) else {
        return;
    };
    let (mut run, choice) = (quick_run(), crc32fast::hash(state).to_le_bytes());
    if choice[0] < 128 && tally.merge(tally.clone()).is_err() {
        return;
    }
    run.statistics.test = (choice[1] < 64).then_some(Test::Randomization);
    run.items = (choice[2] < 64).then(Rows::in_memory);
    if let Ok(report) = tally.report(&run) {
        render(&report, choice[3].into());
    }
}

/// Seven times in eight, the state with one of its tally's values changed.
fn mutated(state: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let mut rest = state.get(HEADER..).filter(|_| rng.u8(..8) > 0)?;
    let _task: Value = ciborium::from_reader(&mut rest).ok()?;
    let mut mutated = state[..state.len() - rest.len()].to_vec();
    let mut tally = ciborium::from_reader(rest).ok()?;
    mutate_tree(&mut tally, &mut rng);
    ciborium::into_writer(&tally, &mut mutated).ok()?;
    Some(mutated)
}

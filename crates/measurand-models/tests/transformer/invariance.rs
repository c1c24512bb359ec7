//! On the CPU, a sequence's result is the same, to the bit, in any batch and on any number of threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use measurand_metrics::progress::{Observer, Progress, Unit};
use measurand_models::Error;
use measurand_models::backend::{Arithmetic, Compute, Device};
use measurand_models::transformer::{Decoder, Window};

use crate::{decoder, encoder, sequences, tiny, windows};

const ON_CPU: Compute = Compute {
    arithmetic: Arithmetic::Exact,
    device: Device::Cpu,
};

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.unwrap().install(work)
}

fn computes() -> [Compute; 2] {
    [Arithmetic::Exact, Arithmetic::Fast].map(|arithmetic| Compute {
        arithmetic,
        ..ON_CPU
    })
}

#[test]
fn log_probabilities_depend_on_neither_batch_nor_threads() {
    let (sequences, progress) = (sequences(), &Progress::default());
    let windows = windows(&sequences);
    for (name, compute) in ["gpt-neox", "gemma2"].into_iter().zip(computes()) {
        let model = decoder(&tiny(name), compute).unwrap();
        let alone = windows
            .iter()
            .flat_map(|&window| model.score(&[window], progress).unwrap());
        let alone: Vec<_> = alone.collect();
        for threads in [1, 7] {
            assert_eq!(
                on_threads(threads, || model.score(&windows, progress).unwrap()),
                alone,
                "{name}"
            );
        }
    }
}

#[test]
fn embeddings_depend_on_neither_batch_nor_threads() {
    let (sequences, progress) = (sequences(), &Progress::default());
    let sequences: Vec<_> = sequences
        .iter()
        .map(Vec::as_slice)
        .chain([&[][..]])
        .collect();
    for (name, compute) in ["deberta-v2", "modernbert"].into_iter().zip(computes()) {
        let model = encoder(&tiny(name), 2, compute).unwrap();
        for threads in [1, 7] {
            let together = on_threads(threads, || model.encode(&sequences, progress).unwrap());
            for (sequence, together) in sequences.iter().zip(&together) {
                let alone = &model.encode(&[sequence], progress).unwrap()[0];
                assert_eq!(together.tokens(), sequence.len());
                assert_eq!(
                    model.similarities(together, alone).unwrap(),
                    model.similarities(alone, alone).unwrap(),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn scoring_only_a_windows_end_changes_nothing() {
    let (model, progress) = (
        decoder(&tiny("llama"), ON_CPU).unwrap(),
        &Progress::default(),
    );
    let sequences = sequences();
    let whole = windows(&sequences)[2];
    let ends = [&[], &whole.targets[60..]].map(|targets| Window { targets, ..whole });
    assert_eq!(
        model.score(&ends, progress).unwrap(),
        model.score(&[whole], progress).unwrap()[60..]
    );
}

#[test]
fn a_model_agrees_with_itself() {
    let (model, progress) = (
        decoder(&tiny("qwen2"), ON_CPU).unwrap(),
        &Progress::default(),
    );
    let sequences = sequences();
    let windows = windows(&sequences[..5]);
    let scores = Decoder::compare(&[&model, &model], &windows, progress).unwrap();
    let alone = model.score(&windows, progress).unwrap();
    assert_eq!(scores[1].kl_divergences, vec![0.0; alone.len()]);
    assert_eq!(scores[1].top1_agreements, vec![true; alone.len()]);
    assert_eq!([&scores[0].log_probs, &scores[1].log_probs], [&alone; 2]);
}

#[test]
fn best_matches_of_joined_windows_are_the_maxima_of_their_similarities() {
    let (model, progress) = (
        encoder(&tiny("bert"), 1, ON_CPU).unwrap(),
        &Progress::default(),
    );
    let sequences = sequences();
    let parts = model
        .encode(
            &sequences[..14]
                .iter()
                .map(Vec::as_slice)
                .collect::<Vec<_>>(),
            progress,
        )
        .unwrap();
    let inner: Vec<_> = parts
        .iter()
        .map(|part| (part, 1..part.tokens() - 1))
        .collect();
    let (candidate, reference) = (
        model.join(&inner[..10]).unwrap(),
        model.join(&inner[10..]).unwrap(),
    );
    assert!(candidate.tokens() > 300 && reference.tokens() > 128);

    let all = model.similarities(&candidate, &reference).unwrap();
    let rows = || all.chunks(reference.tokens());
    let best = model
        .best_matches(&candidate, &reference, progress)
        .unwrap();
    let of_row = |row: &[f32]| row.iter().copied().fold(-1.0, f32::max);
    let of_column = |column: usize| rows().map(|row| row[column]).fold(-1.0, f32::max);
    assert_eq!(best.candidate, rows().map(of_row).collect::<Vec<_>>());
    assert_eq!(
        best.reference,
        (0..reference.tokens()).map(of_column).collect::<Vec<_>>()
    );
}

#[test]
fn progress_counts_tokens_and_can_cancel() {
    #[derive(Default)]
    struct Counter(AtomicU64);
    impl Observer for Counter {
        fn start(&self, _: &str, _: Option<u64>, _: Unit) {}
        fn advance(&self, steps: u64) {
            self.0.fetch_add(steps, Ordering::Relaxed);
        }
    }

    let (model, sequences) = (decoder(&tiny("gpt2"), ON_CPU).unwrap(), sequences());
    let (windows, counter) = (windows(&sequences), Arc::new(Counter::default()));
    let progress = Progress::new(counter.clone());
    let scored = model.score(&windows, &progress).unwrap().len();
    assert_eq!(counter.0.load(Ordering::Relaxed), scored as u64);
    progress.cancel();
    assert!(matches!(
        model.score(&windows, &progress),
        Err(Error::Cancelled)
    ));
}

//! The GPU back end against transformers and against the CPU back end.
//!
//! It runs on candle's CPU device. A build with `cuda` runs it on the first GPU too, and needs one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs};

use measurand_metrics::progress::{Observer, Progress, Unit};
use measurand_models::backend::{Arithmetic, Compute, Device};
use measurand_models::transformer::{Config, Decoder, Embeddings, Encoder};
use measurand_models::{Error, Folder, Result};

use crate::parity::check;
use crate::{changed, decoder, encoder, sequences, tiny, windows};

const ROOMY: usize = 16 << 30;
/// So little that every loop over batches, chunks and blocks goes round several times.
const CRAMPED: usize = 2 << 20;

fn simulated(memory: usize, largest_block: usize) -> Device {
    Device::Simulated {
        memory,
        largest_block,
    }
}

fn devices() -> Vec<Device> {
    let mut all = Vec::from([ROOMY, CRAMPED].map(|memory| simulated(memory, usize::MAX)));
    all.extend(cfg!(feature = "cuda").then_some(Device::Cuda(0)));
    all
}

fn exact(device: Device) -> Compute {
    let arithmetic = Arithmetic::Exact;
    Compute { arithmetic, device }
}

/// Sequences of 2 to 90 tokens, with several that are padded together.
fn ragged() -> Vec<Vec<u32>> {
    sequences()[..9].to_vec()
}

#[track_caller]
fn assert_close(ours: &[f64], expected: &[f64], what: &str) {
    assert!(!ours.is_empty() && ours.len() == expected.len(), "{what}");
    for (at, (ours, expected)) in ours.iter().zip(expected).enumerate() {
        let is_close = ours == expected || (ours - expected).abs() < 5e-5;
        assert!(is_close, "{what}, value {at}: {ours} for {expected}");
    }
}

/// The best matches within each pair of neighbours, with the first pair's similarities.
fn match_neighbours(
    model: &Encoder,
    texts: &[Embeddings],
    progress: &Progress,
) -> Result<Vec<f64>> {
    let pairs: Vec<_> = texts.windows(2).map(|pair| [&pair[0], &pair[1]]).collect();
    let matches = model.match_pairs(&pairs, progress)?.into_iter();
    let best = matches.flat_map(|best| [best.candidate, best.reference].concat());
    let similarities = model.similarities(&texts[0], &texts[1])?;
    Ok(best.chain(similarities).map(f64::from).collect())
}

/// A tiny model's log-probabilities or matches, for ragged sequences and an empty one.
fn outputs(name: &str, compute: Compute, progress: &Progress) -> Result<Vec<f64>> {
    let (folder, sequences) = (tiny(name), ragged());
    let config = Config::read(&Folder::new(&folder))?;
    if config.require_decoder().is_ok() {
        return decoder(&folder, compute)?.score(&windows(&sequences), progress);
    }
    let model = encoder(&folder, config.layers(), compute)?;
    let mut sequences: Vec<_> = sequences.iter().map(Vec::as_slice).collect();
    sequences.insert(4, &[]);
    match_neighbours(&model, &model.encode(&sequences, progress)?, progress)
}

fn on_cpu(name: &str) -> Vec<f64> {
    outputs(name, exact(Device::Cpu), &Progress::default()).unwrap()
}

/// Counts the times that a layer finishes a batch.
#[derive(Default)]
struct Steps(AtomicU64);

impl Observer for Steps {
    fn start(&self, _: &str, _: Option<u64>, _: Unit) {}

    fn advance(&self, _: u64) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

/// Checks a model's outputs on `device` against the CPU's, and returns its number of steps.
fn steps(name: &str, device: Device) -> u64 {
    let steps = Arc::new(Steps::default());
    let ours = outputs(name, exact(device), &Progress::new(steps.clone())).unwrap();
    assert_close(&ours, &on_cpu(name), &format!("{name} on {device:?}"));
    steps.0.load(Ordering::Relaxed)
}

#[test]
fn exact_arithmetic_matches_transformers() {
    for device in devices() {
        check(
            &tiny("expected.jsonl"),
            device,
            Arithmetic::Exact,
            [5e-6, 3e-5],
        );
    }
}

#[test]
fn sixteen_bit_arithmetic_stays_close_to_transformers() {
    for device in devices() {
        check(
            &tiny("expected.jsonl"),
            device,
            Arithmetic::Fast,
            [4e-3, 2e-2],
        );
    }
}

#[test]
#[ignore = "needs the file from `record.py --published`, named in MEASURAND_PUBLISHED"]
fn published_models_match_transformers() {
    let recording = env::var("MEASURAND_PUBLISHED").unwrap();
    let device = if cfg!(feature = "cuda") {
        Device::Cuda(0)
    } else {
        devices()[0]
    };
    check(recording.as_ref(), device, Arithmetic::Exact, [2e-5, 1e-2]);
    check(recording.as_ref(), device, Arithmetic::Fast, [5e-3, 1.0]);
}

#[test]
fn every_model_agrees_with_the_cpu_in_batches_that_suit_the_memory() {
    let entries = fs::read_dir(tiny("")).unwrap().map(|entry| entry.unwrap());
    let models: Vec<_> = entries
        .filter(|entry| entry.path().join("config.json").exists())
        .collect();
    assert!(models.len() > 20);
    for name in models
        .iter()
        .map(|entry| entry.file_name().into_string().unwrap())
    {
        let counts: Vec<_> = devices()
            .into_iter()
            .map(|device| steps(&name, device))
            .collect();
        assert!(counts[1] > counts[0], "{name}: {counts:?}");
    }
}

#[test]
fn batches_shrink_until_their_allocations_succeed() {
    for name in ["llama", "modernbert"] {
        let [free, failing] =
            [usize::MAX, 8000].map(|limit| steps(name, simulated(64 << 20, limit)));
        assert!(failing > 2 * free, "{name}: {failing} and {free}");
    }
}

#[test]
fn matching_shrinks_too() {
    let progress = &Progress::default();
    let run = |device| {
        let model = encoder(&tiny("bert"), 0, exact(device)).unwrap();
        let sequences = sequences();
        let sequences: Vec<_> = sequences.iter().map(Vec::as_slice).collect();
        match_neighbours(
            &model,
            &model.encode(&sequences, progress).unwrap(),
            progress,
        )
        .unwrap()
    };
    assert_close(
        &run(simulated(1 << 30, 20_000)),
        &run(Device::Cpu),
        "matches",
    );
}

#[test]
fn what_cannot_fit_is_refused() {
    let refusal = |device| match outputs("gpt2", exact(device), &Progress::default()) {
        Err(Error::Memory(message)) => message,
        other => panic!("{other:?}"),
    };
    assert!(refusal(simulated(ROOMY, 100)).contains("the GPU is out of memory"));
    assert!(refusal(simulated(1000, usize::MAX)).contains("--device cpu may have more"));
}

#[test]
fn comparisons_agree_with_the_cpu_whichever_vocabulary_is_larger() {
    let sequences = ragged();
    let compare = |names: [&str; 3], device| {
        let models = names.map(|name| decoder(&tiny(name), exact(device)).unwrap());
        let scores = Decoder::compare(
            &models.each_ref(),
            &windows(&sequences),
            &Progress::default(),
        );
        let values = scores.unwrap().into_iter().flat_map(|scores| {
            let agreements = scores.top1_agreements.into_iter().map(f64::from).collect();
            [scores.log_probs, scores.kl_divergences, agreements].concat()
        });
        values.collect::<Vec<_>>()
    };
    for names in [["llama", "qwen2", "gemma2"], ["gemma2", "llama", "gemma2"]] {
        let expected = compare(names, Device::Cpu);
        for device in devices() {
            assert_close(
                &compare(names, device),
                &expected,
                &format!("{names:?} on {device:?}"),
            );
        }
    }
}

#[test]
fn joined_windows_match_as_on_the_cpu() {
    let (sequences, progress) = (ragged(), &Progress::default());
    let sequences: Vec<_> = sequences.iter().map(Vec::as_slice).collect();
    let run = |device| {
        let model = encoder(&tiny("bert"), 1, exact(device)).unwrap();
        let parts = model.encode(&sequences, progress).unwrap();
        let inner: Vec<_> = parts
            .iter()
            .map(|part| (part, 1..part.tokens() - 1))
            .collect();
        let [first, second] = [&inner[..5], &inner[5..]].map(|parts| model.join(parts).unwrap());
        let across = model.join(&[(&first, 30..120), (&second, 0..7)]).unwrap();
        match_neighbours(&model, &[across, first, second], progress).unwrap()
    };
    for device in devices() {
        assert_close(&run(device), &run(Device::Cpu), &format!("{device:?}"));
    }
}

#[test]
fn an_overflow_of_sixteen_bits_names_the_way_out() {
    let steep = changed("gemma3-text", |config| {
        config.insert("query_pre_attn_scalar".into(), 1e-12.into());
    });
    let sequences = ragged();
    for device in devices() {
        let score = |arithmetic| {
            let model = decoder(steep.path(), Compute { arithmetic, device })?;
            model.score(&windows(&sequences[..2]), &Progress::default())
        };
        assert!(score(Arithmetic::Exact).is_ok());
        let message = score(Arithmetic::Fast).unwrap_err().to_string();
        assert!(message.contains("use --arithmetic exact"), "{message}");
    }
}

#[test]
fn damaged_weights_are_noticed() {
    for name in ["bert", "gpt2"] {
        let copy = changed(name, |_| {});
        let path = copy.path().join("model.safetensors");
        let mut bytes = fs::read(&path).unwrap();
        bytes[10_000..].fill(0xff);
        fs::write(path, bytes).unwrap();
        for device in devices() {
            let result = outputs(
                copy.path().to_str().unwrap(),
                exact(device),
                &Progress::default(),
            );
            assert!(
                result.unwrap_err().to_string().contains("damaged"),
                "{name}"
            );
        }
    }
}

#[test]
fn devices_do_not_mix() {
    let (sequences, progress) = (ragged(), &Progress::default());
    let both = [devices()[0], Device::Cpu].map(exact);
    let models = both.map(|compute| decoder(&tiny("gpt2"), compute).unwrap());
    let error = Decoder::compare(&models.each_ref(), &windows(&sequences), progress).unwrap_err();
    assert!(error.to_string().contains("one --device"), "{error}");

    let [here, there] = both.map(|compute| encoder(&tiny("bert"), 1, compute).unwrap());
    let vectors = &there.encode(&[&sequences[1]], progress).unwrap()[0];
    assert!(matches!(
        here.best_matches(vectors, vectors, progress),
        Err(Error::Input(_))
    ));
}

#[test]
fn work_can_be_cancelled() {
    let progress = Progress::default();
    progress.cancel();
    let result = outputs("gpt2", exact(devices()[0]), &progress);
    assert!(matches!(result, Err(Error::Cancelled)));
}

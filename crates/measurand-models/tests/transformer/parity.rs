//! Our outputs against those that `tests/models/record.py` recorded from transformers.

use std::path::Path;
use std::{env, fs};

use measurand_metrics::progress::Progress;
use measurand_models::Folder;
use measurand_models::backend::{Arithmetic, Compute, Device};
use measurand_models::transformer::{Config, Decoder};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{changed, decoder, encoder, replace, tiny, windows};

#[derive(Deserialize)]
struct Case {
    model: String,
    #[serde(default)]
    set: Map<String, Value>,
    #[serde(default)]
    unset: Vec<String>,
    layers: Option<usize>,
    task: Task,
    sequences: Vec<Vec<u32>>,
    expected: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Task {
    /// Each token's best cosine, for the first sequence and then the second.
    Match,
    /// Each token's log-probability.
    Score,
    /// The divergences from another model, and then the agreements with it.
    Compare(String),
}

impl Case {
    fn run(&self, folder: &Path, compute: Compute) -> Vec<f64> {
        let progress = &Progress::default();
        match &self.task {
            Task::Match => {
                let all = Config::read(&Folder::new(folder)).unwrap().layers();
                let model = encoder(folder, self.layers.unwrap_or(all), compute).unwrap();
                let sides = model
                    .encode(&[&self.sequences[0], &self.sequences[1]], progress)
                    .unwrap();
                let best = model.best_matches(&sides[0], &sides[1], progress).unwrap();
                best.candidate
                    .into_iter()
                    .chain(best.reference)
                    .map(f64::from)
                    .collect()
            }
            Task::Score => {
                let model = decoder(folder, compute).unwrap();
                model.score(&windows(&self.sequences), progress).unwrap()
            }
            Task::Compare(other) => {
                let [first, other] = [folder, &tiny(other)].map(|at| decoder(at, compute).unwrap());
                let scores =
                    Decoder::compare(&[&first, &other], &windows(&self.sequences), progress);
                let other = scores.unwrap().remove(1);
                let agreements = other.top1_agreements.into_iter().map(f64::from);
                other.kl_divergences.into_iter().chain(agreements).collect()
            }
        }
    }

    /// The greatest distance from an expected value.
    fn error(&self, compute: Compute) -> f64 {
        let copy = (!self.set.is_empty() || !self.unset.is_empty()).then(|| {
            changed(&self.model, |config| {
                config.extend(self.set.clone());
                config.retain(|name, _| !self.unset.contains(name));
            })
        });
        let folder = copy
            .as_ref()
            .map_or(tiny(&self.model), |copy| copy.path().into());
        let values = self.run(&folder, compute);
        assert_eq!(values.len(), self.expected.len(), "{}", self.model);
        let errors = values
            .iter()
            .zip(&self.expected)
            .map(|(ours, theirs)| (ours - theirs).abs());
        errors.max_by(f64::total_cmp).unwrap()
    }
}

/// `tolerances` are for a cosine and for a log-probability.
pub fn check(recording: &Path, device: Device, arithmetic: Arithmetic, tolerances: [f64; 2]) {
    let mut failures = Vec::new();
    for (line, case) in fs::read_to_string(recording).unwrap().lines().enumerate() {
        let case: Case = serde_json::from_str(case).unwrap();
        let error = case.error(Compute { arithmetic, device });
        let report = format!(
            "line {}, {}, {arithmetic}: off by {error:.1e}",
            line + 1,
            case.model
        );
        println!("{report}");
        if error.is_nan() || error > tolerances[usize::from(!matches!(case.task, Task::Match))] {
            failures.push(report);
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn exact_arithmetic_matches_transformers() {
    check(
        &tiny("expected.jsonl"),
        Device::Cpu,
        Arithmetic::Exact,
        [5e-6, 3e-5],
    );
}

#[test]
fn fast_arithmetic_stays_close_to_transformers() {
    check(
        &tiny("expected.jsonl"),
        Device::Cpu,
        Arithmetic::Fast,
        [5e-4, 5e-3],
    );
}

#[test]
fn tied_weights_may_be_saved_as_the_output_layer() {
    let copy = changed("gpt2", |_| {});
    let path = copy.path().join("model.safetensors");
    let (mut bytes, old) = (fs::read(&path).unwrap(), "\"transformer.wte.weight\"");
    let new = format!("{:1$}", "\"lm_head.weight\"", old.len());
    replace(&mut bytes, old, &new);
    fs::write(path, bytes).unwrap();
    let score = |folder: &Path| {
        let model = decoder(folder, Compute::default()).unwrap();
        model.score(&windows(&[vec![0, 5, 2]]), &Progress::default())
    };
    assert_eq!(score(copy.path()).unwrap(), score(&tiny("gpt2")).unwrap());
}

#[test]
#[ignore = "needs the file from `record.py --published`, named in MEASURAND_PUBLISHED"]
fn published_models_match_transformers() {
    let recording = env::var("MEASURAND_PUBLISHED").unwrap();
    check(
        recording.as_ref(),
        Device::Auto,
        Arithmetic::Exact,
        [2e-5, 1e-2],
    );
}

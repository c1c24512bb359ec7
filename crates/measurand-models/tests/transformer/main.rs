//! The transformer families, on the tiny models in `tests/models` at the repository's root.

#![cfg(feature = "neural")]

#[cfg(feature = "candle")]
mod candle;
mod invariance;
mod parity;
mod refusals;

use std::fs;
use std::path::{Path, PathBuf};

use measurand_metrics::progress::Progress;
use measurand_models::backend::Compute;
use measurand_models::transformer::{Decoder, Encoder, Window};
use measurand_models::{Folder, Result};
use serde_json::{Map, Value};
use tempfile::TempDir;

fn tiny(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tests/models")
        .join(name)
}

/// A copy of a tiny model, with a change to its config.
fn changed(name: &str, change: impl FnOnce(&mut Map<String, Value>)) -> TempDir {
    let copy = TempDir::new().unwrap();
    for file in fs::read_dir(tiny(name)).unwrap().map(|file| file.unwrap()) {
        fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    }
    let path = copy.path().join("config.json");
    let mut config = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    change(&mut config);
    fs::write(path, Value::Object(config).to_string()).unwrap();
    copy
}

fn replace(bytes: &mut Vec<u8>, old: &str, new: &str) {
    let start = bytes
        .windows(old.len())
        .position(|at| at == old.as_bytes())
        .unwrap();
    bytes.splice(start..start + old.len(), new.bytes());
}

fn encoder(folder: &Path, layers: usize, compute: Compute) -> Result<Encoder> {
    Encoder::load(&Folder::new(folder), layers, compute, &Progress::default())
}

fn decoder(folder: &Path, compute: Compute) -> Result<Decoder> {
    Decoder::load(&Folder::new(folder), compute, &Progress::default())
}

/// Sequences of 2 to 90 tokens: enough for several batches of several chunks.
fn sequences() -> Vec<Vec<u32>> {
    let sequence = |seed: u32| {
        (0..2 + seed * 37 % 89)
            .map(|at| (at * at + seed) % 67)
            .collect()
    };
    (0..70).map(sequence).collect()
}

/// The windows that score every token of each sequence but its first.
fn windows(sequences: &[Vec<u32>]) -> Vec<Window<'_>> {
    let windows = sequences.iter().map(|ids| Window {
        tokens: &ids[..ids.len() - 1],
        targets: &ids[1..],
        starts: &[],
    });
    windows.collect()
}

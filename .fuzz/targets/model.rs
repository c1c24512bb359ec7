//! A tiny model from `tests` with one file changed: its config, its tokenizer or its weights' header.
//!
//! The first line names the file, as `models/gpt2/config.json`. The rest replaces its first 8 KiB.

#![no_main]

use std::fs;
use std::path::{Component, Path, PathBuf};

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use measurand::progress::Progress;
use measurand_fuzz::{first_line, mutate_tree, save, use_one_thread};
use measurand_models::backend::Compute;
use measurand_models::tokenizer::Tokenizer;
use measurand_models::transformer::{Config, Decoder, Encoder, Window};
use measurand_models::{Folder, ModelFiles, Result};

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests");
const REPLACED: usize = 8192;

fuzz_target!(init: use_one_thread(), |input: &[u8]| {
    let Some((name, start)) = first_line(input) else { return };
    let Some(model) = Changed::new(Path::new(name), start) else { return };
    let _ = match name.starts_with("tokenizers/") || name.contains("/tokenizer") {
        true if input.len().is_multiple_of(2) => Tokenizer::load(&model).and_then(tokenize),
        true => Tokenizer::load_slow(&model).and_then(tokenize),
        false => infer(&model),
    };
});

fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
    let changed = mutated(&input[..size], seed);
    measurand_fuzz::replace(input, size, most, changed)
});

struct Changed {
    folder: Folder,
    original: PathBuf,
    replacement: PathBuf,
}

impl Changed {
    fn new(name: &Path, start: &[u8]) -> Option<Self> {
        let mut parts = name.components();
        let is_in_tests = parts.all(|part| matches!(part, Component::Normal(_)));
        let original = is_in_tests.then(|| Path::new(TESTS).join(name))?;
        let content = fs::read(&original).ok()?;
        let content = [start, content.get(REPLACED..).unwrap_or_default()].concat();
        Some(Self {
            folder: Folder::new(original.parent()?),
            replacement: save(original.file_name()?.to_str()?, &content),
            original,
        })
    }
}

impl ModelFiles for Changed {
    fn name(&self) -> &str {
        self.folder.name()
    }

    fn path(&self, file: &str) -> Result<Option<PathBuf>> {
        match self.folder.path(file)? {
            Some(path) if path == self.original => Ok(Some(self.replacement.clone())),
            path => Ok(path),
        }
    }
}

fn tokenize(tokenizer: Tokenizer) -> Result<()> {
    for id in tokenizer.encode(" The  ﬁrst cafe\u{301}, 渡船 <s>[SEP]\n🙂")? {
        tokenizer.token_bytes(id);
    }
    Ok(())
}

fn infer(model: &Changed) -> Result<()> {
    let (config, progress) = (Config::read(model)?, Progress::default());
    let ids = [0, 17, 1, 42, 9, 1, 3, 5, 8, 13, 21, 2];
    let tokens = &ids[..config.max_tokens().min(ids.len())];
    if config.require_encoder().is_ok() {
        let encoder = Encoder::load(model, config.layers(), Compute::default(), &progress)?;
        return encoder.encode(&[tokens], &progress).map(drop);
    }
    let decoder = Decoder::load(model, Compute::default(), &progress)?;
    let window = Window {
        tokens,
        targets: tokens,
        starts: &[],
    };
    let scores = decoder.score(&[window], &progress)?;
    assert!(!scores.iter().any(|score| score.is_nan()));
    Ok(())
}

/// Three times in four, a JSON file with one of its values changed.
fn mutated(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let (name, json) = first_line(input).filter(|_| rng.u8(..4) > 0)?;
    let mut tree = serde_json::from_slice(json).ok()?;
    mutate_tree(&mut tree, &mut rng);
    Some([name.as_bytes(), b"\n", &serde_json::to_vec(&tree).ok()?].concat())
}

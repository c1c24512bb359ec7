//! A scratch folder in which the binary runs.

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

/// The repository's root.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    /// A folder that holds these files.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        files
            .iter()
            .for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary with `arguments`, split as a shell would. `$ROOT` stands for the repository's root.
    pub fn command(&self, arguments: &str) -> Command {
        let words = shlex::split(arguments).unwrap().into_iter();
        let mut command = Command::new(env!("CARGO_BIN_EXE_measurand"));
        command.args(words.map(|word| word.replace("$ROOT", root().to_str().unwrap())));
        command
            .current_dir(self.0.path())
            .env("HF_HUB_OFFLINE", "1");
        command
    }

    /// Standard output of a run that must succeed.
    #[track_caller]
    pub fn output(&self, arguments: &str) -> String {
        let done = self.command(arguments).assert().success();
        String::from_utf8(done.get_output().stdout.clone()).unwrap()
    }

    /// The JSON report of a run that must succeed.
    #[track_caller]
    pub fn report(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.output(&format!("{arguments} --format json"))).unwrap()
    }

    /// Checks that a run is refused with a message that holds each of `words`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        let done = self.command(arguments).assert().code(2);
        let message = String::from_utf8_lossy(&done.get_output().stderr);
        for word in words {
            assert!(message.contains(word), "no {word:?} in: {message}");
        }
    }
}

/// The value of the first system's metric `name`.
#[track_caller]
pub fn value(report: &Value, name: &str) -> f64 {
    let metric = &report["systems"][0]["metrics"][name];
    metric["value"]
        .as_f64()
        .unwrap_or_else(|| panic!("{name} is {metric}"))
}

/// Checks a number to within `tolerance`: absolute below 1, relative above.
#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    let allowed = tolerance * expected.abs().max(1.0);
    assert!(
        (found - expected).abs() <= allowed,
        "found {found}, expected {expected}"
    );
}

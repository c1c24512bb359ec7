//! Where the cache and the hub are, from the environment variables of `huggingface_hub`.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

/// How to reach models by name. It has no `Debug`, since it holds the access token.
#[derive(Clone)]
#[cfg_attr(not(feature = "hub"), allow(dead_code))]
pub(super) struct HubSettings {
    /// The cache's folder.
    pub cache: PathBuf,
    /// The hub's URL.
    pub endpoint: String,
    /// The access token, which is sent to `endpoint` only.
    pub token: Option<String>,
    /// Whether to use the cache alone.
    pub offline: bool,
    /// How long the server may stay silent before a request counts as failed.
    pub timeout: Duration,
    /// The pause before the first retry. Each later one is twice as long.
    pub first_pause: Duration,
}

impl HubSettings {
    /// The settings of this process.
    pub fn from_env() -> Self {
        Self::from_variables(|name| env::var_os(name))
    }

    fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Self {
        let variable = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let text = |name: &str| Some(variable(name)?.to_string_lossy().trim().to_owned());
        let path = |name: &str| variable(name).map(|value| expand_home(value.into()));

        let home = path("HF_HOME").unwrap_or_else(|| {
            let caches = path("XDG_CACHE_HOME").unwrap_or_else(|| expand_home("~/.cache".into()));
            caches.join("huggingface")
        });
        let saved_token = || {
            let file = path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token"));
            Some(fs::read_to_string(file).ok()?.trim().to_owned())
        };
        let is_on = |value: String| ["1", "ON", "YES", "TRUE"].contains(&&*value.to_uppercase());
        let sends_token = !text("HF_HUB_DISABLE_IMPLICIT_TOKEN").is_some_and(is_on);
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|value| value.parse().ok());
        Self {
            cache: path("HF_HUB_CACHE")
                .or_else(|| path("HUGGINGFACE_HUB_CACHE"))
                .unwrap_or_else(|| home.join("hub")),
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: text("HF_TOKEN")
                .or_else(|| text("HUGGING_FACE_HUB_TOKEN"))
                .or_else(saved_token)
                .filter(|token| sends_token && !token.is_empty()),
            offline: text("HF_HUB_OFFLINE")
                .or_else(|| text("TRANSFORMERS_OFFLINE"))
                .is_some_and(is_on),
            timeout: Duration::from_secs(seconds.map_or(30, NonZeroU32::get).into()),
            first_pause: Duration::from_millis(500),
        }
    }
}

/// Replaces a leading `~`, which no shell expands in an `.env` file or a Python string.
pub(super) fn expand_home(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(variables: &[(&str, &str)]) -> HubSettings {
        HubSettings::from_variables(|name| {
            let found = variables.iter().find(|(key, _)| *key == name);
            found.map(|(_, value)| value.into())
        })
    }

    #[test]
    fn the_most_specific_variable_places_the_cache() {
        let all = [
            ("XDG_CACHE_HOME", "/x"),
            ("HF_HOME", "/h"),
            ("HF_HUB_CACHE", "/c"),
        ];
        for (count, cache) in [(1, "/x/huggingface/hub"), (2, "/h/hub"), (3, "/c")] {
            assert_eq!(settings(&all[..count]).cache, PathBuf::from(cache));
        }
    }

    #[test]
    fn the_token_comes_from_the_variable_or_a_login() {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("token"), "saved\n").unwrap();
        let home = ("HF_HOME", home.path().to_str().unwrap());
        assert_eq!(settings(&[home]).token.unwrap(), "saved");
        assert_eq!(settings(&[home, ("HF_TOKEN", "t")]).token.unwrap(), "t");
        let withheld = settings(&[home, ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")]);
        assert_eq!(withheld.token, None);
    }

    #[test]
    fn offline_takes_pythons_spellings() {
        for (value, offline) in [("1", true), ("true", true), ("0", false), ("", false)] {
            let variables = [("HF_HOME", "/h"), ("HF_HUB_OFFLINE", value)];
            assert_eq!(settings(&variables).offline, offline);
        }
    }
}

//! A named model at one commit: its files come from the cache or, failing that, from the hub.

use std::path::PathBuf;

use measurand_metrics::progress::Progress;

use super::cache::ModelCache;
#[cfg(feature = "hub")]
use super::download::Downloader;
use super::name::spellings;
use super::settings::HubSettings;
use super::{CONFIG, not_cached};
use crate::Result;

/// Forms of the same weights: where one is in the cache, no other is fetched.
const WEIGHTS: [&str; 4] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
];

pub(super) struct Snapshot {
    name: String,
    pub(super) commit: String,
    /// The cache under each of the model's names. Downloads go to the first.
    caches: Vec<ModelCache>,
    settings: HubSettings,
}

impl Snapshot {
    /// A revision that is in the cache stays at its cached commit, so that scores repeat.
    pub(super) fn find(
        name: &str,
        revision: &str,
        settings: HubSettings,
        progress: &Progress,
    ) -> Result<Self> {
        let caches = spellings(name).into_iter();
        let mut caches: Vec<_> = (caches.map(|n| ModelCache::new(&settings.cache, &n))).collect();
        caches.sort_by_cached_key(|cache| cache.commit(revision).is_none());
        let cached = caches[0].commit(revision);
        let mut snapshot = Self {
            name: name.into(),
            commit: String::new(),
            caches,
            settings,
        };
        snapshot.commit = match cached {
            Some(commit) => commit,
            None => snapshot.resolve(revision, progress)?,
        };
        Ok(snapshot)
    }

    fn cached(&self, file: &str) -> Option<PathBuf> {
        let mut caches = self.caches.iter();
        caches.find_map(|cache| cache.file(&self.commit, file))
    }

    pub(super) fn file(&self, file: &str, progress: &Progress) -> Result<Option<PathBuf>> {
        let cached = self.cached(file);
        if cached.is_some() || self.does_without(file) {
            return Ok(cached);
        }
        self.fetch(file, progress)
    }

    /// Whether a file that is not in the cache counts as absent, with no request.
    ///
    /// A download of a whole repository may not record what that lacks. So offline, as in
    /// transformers, a model whose weights are there is taken to be complete.
    fn does_without(&self, file: &str) -> bool {
        let offline = self.settings.offline || !cfg!(feature = "hub");
        let has_weights = WEIGHTS.iter().any(|form| self.cached(form).is_some());
        (has_weights && (offline || WEIGHTS.contains(&file)))
            || self.caches.iter().any(|c| c.lacks(&self.commit, file))
    }

    #[cfg(feature = "hub")]
    fn resolve(&self, revision: &str, progress: &Progress) -> Result<String> {
        self.downloader(CONFIG, progress)?.resolve(revision)
    }

    #[cfg(feature = "hub")]
    fn fetch(&self, file: &str, progress: &Progress) -> Result<Option<PathBuf>> {
        self.downloader(file, progress)?.fetch(&self.commit, file)
    }

    #[cfg(feature = "hub")]
    fn downloader<'a>(&'a self, file: &str, progress: &'a Progress) -> Result<Downloader<'a>> {
        if self.settings.offline {
            return self.not_cached(file, "HF_HUB_OFFLINE forbids a download");
        }
        Downloader::new(&self.name, &self.caches[0], &self.settings, progress)
    }

    #[cfg(not(feature = "hub"))]
    fn resolve(&self, _revision: &str, progress: &Progress) -> Result<String> {
        self.fetch(CONFIG, progress)
    }

    #[cfg(not(feature = "hub"))]
    fn fetch<T>(&self, file: &str, _progress: &Progress) -> Result<T> {
        self.not_cached(file, "downloads need the Cargo feature `hub`")
    }

    fn not_cached<T>(&self, file: &str, why: &str) -> Result<T> {
        Err(not_cached(&self.name, file, &self.settings, why.into()).into())
    }
}

//! Finding a model by its folder or by its name on Hugging Face.
//!
//! Named models live in the cache that Python's `huggingface_hub` uses. Files are fetched as loading
//! asks for them, all at one commit, and a model that is in the cache causes no request.

mod cache;
#[cfg(feature = "hub")]
mod download;
mod error;
#[cfg(feature = "hub")]
mod http;
mod name;
#[cfg(feature = "hub")]
mod remote;
mod settings;
mod snapshot;

#[cfg(all(test, feature = "hub"))]
mod mock;
#[cfg(all(test, feature = "hub"))]
mod tests;

use std::path::{Component, Path, PathBuf};

use measurand_metrics::progress::Progress;

use self::error::HubError;
pub(crate) use self::name::short_name;
use self::settings::HubSettings;
use self::snapshot::Snapshot;
use crate::{Error, Folder, ModelFiles, Result};

/// The file that every model has.
const CONFIG: &str = "config.json";
const DEFAULT_REVISION: &str = "main";
const ADAPTER: &str = "it is a PEFT adapter (it has adapter_config.json), and only whole models are \
                       read; save the result of merge_and_unload() to a new folder";

/// The files of a model that the user has named, for as long as it takes to load it.
pub struct Source {
    name: String,
    place: Place,
    progress: Progress,
}

enum Place {
    Folder(Folder),
    Hub(Snapshot),
}

impl Source {
    /// Finds `model`: a folder if there is one, else a name on the hub that the environment gives.
    pub fn find(model: &str, revision: Option<&str>, progress: &Progress) -> Result<Self> {
        Self::find_with(model, revision, HubSettings::from_env(), progress)
    }

    /// As [`Source::find`], with the hub and the cache of `settings`.
    fn find_with(
        model: &str,
        revision: Option<&str>,
        settings: HubSettings,
        progress: &Progress,
    ) -> Result<Self> {
        let path = settings::expand_home(model.into());
        let place = if path.is_dir() {
            if revision.is_some() {
                return Err(HubError::RevisionOfFolder(model.into()).into());
            }
            if path.join("adapter_config.json").exists() {
                return Err(Error::model(model, ADAPTER));
            }
            Place::Folder(Folder::new(path))
        } else {
            let revision = revision.unwrap_or(DEFAULT_REVISION);
            check_names(model, &path, revision)?;
            Place::Hub(Snapshot::find(model, revision, settings, progress)?)
        };
        Ok(Self {
            name: model.into(),
            place,
            progress: progress.clone(),
        })
    }

    /// Signature fields that identify the model: its name and commit or, for a folder, a hash.
    ///
    /// Call it after loading: the hash covers the files that were asked for. It leaves the folder's
    /// path out, so that copies on different machines give states that merge.
    pub fn signature(&self) -> Result<String> {
        Ok(match &self.place {
            Place::Folder(folder) => format!("model:xxh3-{:016x}", folder.hash(&self.progress)?),
            Place::Hub(snapshot) => {
                let name = short_name(&self.name);
                format!("model:{name}|revision:{}", &snapshot.commit[..12])
            }
        })
    }
}

impl ModelFiles for Source {
    fn name(&self) -> &str {
        &self.name
    }

    fn path(&self, file: &str) -> Result<Option<PathBuf>> {
        let mut parts = Path::new(file).components();
        if file.contains('\\') || !parts.all(|part| matches!(part, Component::Normal(_))) {
            let (model, file) = (self.name.clone(), file.into());
            return Err(HubError::OutsideFolder { model, file }.into());
        }
        match &self.place {
            Place::Folder(folder) => folder.path(file),
            Place::Hub(snapshot) => snapshot.file(file, &self.progress),
        }
    }
}

/// Refuses what was meant as a path, and whatever could lead out of the cache.
fn check_names(model: &str, path: &Path, revision: &str) -> Result<(), HubError> {
    let is_path = model.starts_with(['.', '~']) || model.contains(['/', '\\']);
    if !name::is_revision(revision) {
        Err(HubError::BadRevision(revision.into()))
    } else if path.is_file() {
        Err(HubError::NotAFolder(model.into()))
    } else if name::is_model_name(model) {
        Ok(())
    } else if is_path && !model.contains("://") {
        Err(HubError::NoFolder(model.into()))
    } else {
        Err(HubError::BadName(model.into()))
    }
}

fn not_cached(model: &str, file: &str, settings: &HubSettings, why: String) -> HubError {
    HubError::NotCached {
        model: model.into(),
        file: file.into(),
        cache: settings.cache.clone(),
        why,
    }
}

//! A model on the hub: asking about a file, and reading it, with retries.

use std::time::Duration;

use measurand_metrics::progress::Progress;
use reqwest::{Method, Response, StatusCode};

use super::error::HubError;
use super::http::{Http, cause, header};
use super::name::{is_commit, is_plain};
use super::settings::HubSettings;
use crate::Result;

/// Tries in all for a server that is busy or a download that breaks off without progress.
pub(super) const TRIES: u32 = 5;
/// Tries in all for a server that cannot be reached, which seldom passes within seconds.
const CONNECTION_TRIES: u32 = 2;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// What the hub says of a file. `commit` and `etag` are safe as parts of a path.
pub(super) struct Description {
    pub(super) commit: String,
    pub(super) etag: String,
    pub(super) size: Option<u64>,
}

pub(super) struct Remote<'a> {
    http: Http<'a>,
    model: &'a str,
    settings: &'a HubSettings,
}

impl<'a> Remote<'a> {
    pub(super) fn new(
        model: &'a str,
        settings: &'a HubSettings,
        progress: &'a Progress,
    ) -> Result<Self> {
        let http = Http::new(settings, progress)?;
        Ok(Self {
            http,
            model,
            settings,
        })
    }

    /// Describes `file`, if the revision has it.
    pub(super) fn describe(&self, revision: &str, file: &str) -> Result<Option<Description>> {
        let Some(response) = self.request(Method::HEAD, revision, file, 0)? else {
            return Ok(None);
        };
        let etag = header(&response, "x-linked-etag").or(header(&response, "etag"));
        let etag = etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
        let length = header(&response, "content-length").filter(|_| response.status().is_success());
        let size = header(&response, "x-linked-size").or(length);
        match (header(&response, "x-repo-commit"), etag) {
            (Some(commit), Some(etag)) if is_commit(commit) && is_plain(etag) => {
                Ok(Some(Description {
                    commit: commit.into(),
                    etag: etag.into(),
                    size: size.and_then(|size| size.parse().ok()),
                }))
            }
            _ => {
                let host = self.http.host();
                let why = format!("{host} names no commit or no ETag for it; check HF_ENDPOINT");
                Err(self.not_cached(file, why).into())
            }
        }
    }

    /// Opens `file` at byte `start` or, if the server cannot do that, at 0. Says which.
    pub(super) fn open(&self, commit: &str, file: &str, start: u64) -> Result<(Response, u64)> {
        let response = self.request(Method::GET, commit, file, start)?;
        let response = response.ok_or_else(|| self.status(file, StatusCode::NOT_FOUND))?;
        let resumed = response.status() == StatusCode::PARTIAL_CONTENT;
        Ok((response, if resumed { start } else { 0 }))
    }

    /// Hands the body to `sink`. The inner error says why it broke off.
    pub(super) fn read(
        &self,
        mut response: Response,
        mut sink: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<Result<(), String>> {
        loop {
            match self.http.wait(response.chunk())? {
                Ok(Some(bytes)) => sink(&bytes)?,
                Ok(None) => return Ok(Ok(())),
                Err(error) => return Ok(Err(cause(error))),
            }
        }
    }

    /// Waits after so many failed tries, or for as long as the server asked.
    pub(super) fn back_off(&self, tries: u32, asked: Option<Duration>) -> Result<()> {
        let pause = asked.unwrap_or(self.settings.first_pause * (1 << (tries - 1)));
        Ok(self.http.pause(pause)?)
    }

    fn request(
        &self,
        method: Method,
        revision: &str,
        file: &str,
        start: u64,
    ) -> Result<Option<Response>> {
        let url = self.http.url(self.model, revision, file);
        let mut tries = 0;
        loop {
            tries += 1;
            match self.http.send(method.clone(), url.clone(), start)? {
                Ok(response) => {
                    let asked = header(&response, "retry-after").and_then(|s| s.parse().ok());
                    let asked = asked.map(Duration::from_secs);
                    let status = response.status();
                    let busy = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
                    if !busy || tries == TRIES || asked > Some(LONGEST_PAUSE) {
                        return Ok(self.accept(response, revision, file)?);
                    }
                    self.back_off(tries, asked)?;
                }
                Err(why) if tries >= CONNECTION_TRIES => {
                    let why = format!(
                        "{} cannot be reached ({why}); HF_HUB_OFFLINE=1 uses what the cache has",
                        self.http.host()
                    );
                    return Err(self.not_cached(file, why).into());
                }
                Err(_) => self.back_off(tries, None)?,
            }
        }
    }

    /// The response if it is the file, nothing if there is no such file, else what went wrong.
    fn accept(
        &self,
        response: Response,
        revision: &str,
        file: &str,
    ) -> Result<Option<Response>, HubError> {
        let model = self.model.to_owned();
        let status = response.status();
        if status.is_success() || header(&response, "x-linked-etag").is_some() {
            return Ok(Some(response));
        }
        Err(match (header(&response, "x-error-code"), status.as_u16()) {
            (Some("GatedRepo"), _) => HubError::Gated(model),
            (Some("RepoNotFound"), _) => HubError::Unknown(model),
            (Some("RevisionNotFound"), _) => HubError::UnknownRevision {
                model,
                revision: revision.into(),
            },
            (_, 404) => return Ok(None),
            // Without a token, the hub does not tell a private model from one that does not exist.
            (_, 401) if self.settings.token.is_none() => HubError::Unknown(model),
            (_, status @ (401 | 403)) => HubError::Refused {
                host: self.http.host(),
                model,
                status,
            },
            _ => self.status(file, status),
        })
    }

    fn status(&self, file: &str, status: StatusCode) -> HubError {
        HubError::Status {
            host: self.http.host(),
            model: self.model.into(),
            file: file.into(),
            status: status.as_u16(),
        }
    }

    fn not_cached(&self, file: &str, why: String) -> HubError {
        super::not_cached(self.model, file, self.settings, why)
    }

    pub(super) fn failed(&self, file: &str, why: String) -> HubError {
        HubError::Download {
            model: self.model.into(),
            file: file.into(),
            why,
        }
    }
}

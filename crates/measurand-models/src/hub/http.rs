//! Blocking HTTP requests that notice cancellation and keep the token on its own host.

use std::error::Error as _;
use std::pin::pin;
use std::time::Duration;

use measurand_metrics::progress::{Cancelled, Progress};
use reqwest::header::{ACCEPT_ENCODING, AUTHORIZATION, HeaderValue, LOCATION, RANGE};
use reqwest::{Client, Method, Response, Url, redirect};
use tokio::runtime::{Builder, Runtime};

use super::error::{HubError, at};
use super::settings::HubSettings;
use crate::Result;

const MAX_REDIRECTS: usize = 10;
/// How often a wait looks for cancellation.
pub(super) const POLL: Duration = Duration::from_millis(100);

/// A connection to the hub. It lives for one file, so that no thread or socket crosses a `fork`.
pub(super) struct Http<'a> {
    client: Client,
    runtime: Option<Runtime>,
    endpoint: Url,
    authorization: Option<HeaderValue>,
    progress: &'a Progress,
}

impl<'a> Http<'a> {
    pub(super) fn new(settings: &HubSettings, progress: &'a Progress) -> Result<Self> {
        let invalid = |name, problem| HubError::Setting { name, problem };
        let endpoint = Url::parse(&settings.endpoint)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .ok_or(invalid("HF_ENDPOINT", "is not an http or https URL"))?;
        let bearer = |token| HeaderValue::from_str(&format!("Bearer {token}"));
        let authorization = (settings.token.as_ref().map(bearer).transpose())
            .map_err(|_| invalid("HF_TOKEN", "holds characters that no token has"))?;
        let client = Client::builder()
            .user_agent(concat!("measurand/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(settings.timeout.min(Duration::from_secs(10)))
            .read_timeout(settings.timeout)
            .build()
            .map_err(|_| {
                invalid(
                    "SSL_CERT_FILE",
                    "or the system must supply root certificates",
                )
            })?;
        let runtime = Builder::new_current_thread().enable_all().build();
        Ok(Self {
            client,
            runtime: Some(runtime.map_err(at(&settings.cache))?),
            endpoint,
            authorization,
            progress,
        })
    }

    /// The endpoint's host, without any credentials that its URL holds.
    pub(super) fn host(&self) -> String {
        self.endpoint.host_str().unwrap_or_default().to_owned()
    }

    pub(super) fn url(&self, model: &str, revision: &str, file: &str) -> Url {
        let mut url = self.endpoint.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(model.split('/'));
            path.extend(["resolve", revision]).extend(file.split('/'));
        }
        url
    }

    /// Requests `url` from byte `start` on, through redirects. The inner error is the network's.
    ///
    /// A HEAD stops at a redirect that names the commit: the storage behind it does not know that.
    pub(super) fn send(
        &self,
        method: Method,
        mut url: Url,
        start: u64,
    ) -> Result<Result<Response, String>> {
        for _ in 0..MAX_REDIRECTS {
            let request = self.client.request(method.clone(), url.clone());
            let mut request = request.header(ACCEPT_ENCODING, "identity");
            if let Some(authorization) = &self.authorization
                && url.origin() == self.endpoint.origin()
            {
                request = request.header(AUTHORIZATION, authorization);
            }
            if start > 0 {
                request = request.header(RANGE, format!("bytes={start}-"));
            }
            let response = match self.wait(async { request.send().await })? {
                Ok(response) => response,
                Err(error) => return Ok(Err(cause(error))),
            };
            let described = method == Method::HEAD
                && header(&response, "x-repo-commit").is_some()
                && header(&response, "x-linked-etag").is_some();
            match header(&response, LOCATION.as_str()).and_then(|to| url.join(to).ok()) {
                Some(next) if response.status().is_redirection() && !described => url = next,
                _ => return Ok(Ok(response)),
            }
        }
        Ok(Err("too many redirects".into()))
    }

    pub(super) fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T, Cancelled> {
        let runtime = self.runtime.as_ref().expect("only drop takes the runtime");
        runtime.block_on(async {
            let mut future = pin!(future);
            loop {
                self.progress.check()?;
                if let Ok(value) = tokio::time::timeout(POLL, &mut future).await {
                    return Ok(value);
                }
            }
        })
    }

    pub(super) fn pause(&self, duration: Duration) -> Result<(), Cancelled> {
        self.wait(async { tokio::time::sleep(duration).await })
    }
}

impl Drop for Http<'_> {
    /// A plain drop would wait for a name look-up that hangs.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

pub(super) fn header<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

/// The root of a network error, without the URL, which may be signed or hold a password.
pub(super) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let root = std::iter::successors(error.source(), |&inner| inner.source()).last();
    root.map_or_else(|| error.to_string(), ToString::to_string)
}

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use measurand_metrics::progress::{Observer, Unit};
use tempfile::{TempDir, tempdir};

use super::mock::{COMMIT, Reply, Request, Server, weights, weights_etag};
use super::*;

const TOKEN: &str = "hf_secret";

fn settings(server: &Server, cache: &TempDir) -> HubSettings {
    HubSettings {
        cache: cache.path().into(),
        endpoint: server.url.clone(),
        token: Some(TOKEN.into()),
        offline: false,
        timeout: Duration::from_secs(30),
        first_pause: Duration::from_millis(1),
    }
}

fn find(model: &str, settings: HubSettings) -> Result<Source> {
    Source::find_with(model, None, settings, &Progress::default())
}

fn load(model: &str, settings: HubSettings) -> Result<Vec<u8>> {
    let path = find(model, settings)?.path("model.safetensors")?;
    Ok(fs::read(path.unwrap()).unwrap())
}

fn failure(model: &str, settings: HubSettings) -> String {
    let error = load(model, settings).unwrap_err();
    assert!(!format!("{error} {error:?}").contains(TOKEN));
    error.to_string()
}

/// A hub that spoils its answers to the first `count` downloads of the weights.
fn faulty(mut count: usize, spoil: fn(Reply) -> Reply) -> Server {
    Server::start(move |request| {
        if request.gets_weights() && count > 0 {
            count -= 1;
            return spoil(Reply::usual(request));
        }
        Reply::usual(request)
    })
}

fn downloads(server: &Server) -> Vec<Request> {
    let requests = server.requests().into_iter();
    requests.filter(Request::gets_weights).collect()
}

#[test]
fn needed_files_land_in_pythons_layout_at_one_commit() {
    let (server, cache) = (Server::start(Reply::usual), tempdir().unwrap());
    assert_eq!(
        load("me/tiny", settings(&server, &cache)).unwrap(),
        weights()
    );

    let model = cache.path().join("models--me--tiny");
    assert_eq!(fs::read_to_string(model.join("refs/main")).unwrap(), COMMIT);
    assert!(
        model
            .join("snapshots")
            .join(COMMIT)
            .join("config.json")
            .is_file()
    );
    assert_eq!(fs::read_dir(model.join("blobs")).unwrap().count(), 2);
    let requests = server.requests();
    assert_eq!(requests[0].path, "/me/tiny/resolve/main/config.json");
    assert!(requests[1..].iter().all(|r| r.path.contains(COMMIT)));
}

#[test]
fn a_cached_model_makes_no_request_under_either_name() {
    let (server, cache) = (Server::start(Reply::usual), tempdir().unwrap());
    for (name, requests) in [
        ("gpt2", true),
        ("gpt2", false),
        ("openai-community/gpt2", false),
    ] {
        let source = find(name, settings(&server, &cache)).unwrap();
        assert!(source.path("model.safetensors").unwrap().is_some());
        assert!(source.path("spm.model").unwrap().is_none());
        assert_eq!(
            source.signature().unwrap(),
            "model:gpt2|revision:0123456789ab"
        );
        assert_eq!(!server.requests().is_empty(), requests);
    }
}

#[test]
fn offline_uses_the_cache_alone() {
    let (server, cache) = (Server::start(Reply::usual), tempdir().unwrap());
    let mut offline = settings(&server, &cache);
    offline.offline = true;
    assert!(failure("tiny", offline.clone()).contains("HF_HUB_OFFLINE"));
    assert!(server.requests().is_empty());
    load("tiny", settings(&server, &cache)).unwrap();
    assert_eq!(load("tiny", offline.clone()).unwrap(), weights());
    // Nothing has recorded that the model has no such file.
    let source = find("tiny", offline).unwrap();
    assert_eq!(source.path("tokenizer.json").unwrap(), None);
}

#[test]
fn each_refusal_is_explained_and_leaves_nothing_behind() {
    for (status, code, words) in [
        (401, "GatedRepo", "is gated"),
        (401, "RepoNotFound", "no folder \"me/tiny\""),
        (401, "", "HF_TOKEN"),
        (403, "", "HTTP 403"),
        (404, "", "check the spelling"),
        (404, "RevisionNotFound", "--revision"),
        (429, "", "HTTP 429"),
        (500, "", "HTTP 500"),
        (200, "", "HF_ENDPOINT"),
    ] {
        let server = Server::start(move |_| Reply::status(status).with("x-error-code", code));
        let cache = tempdir().unwrap();
        let message = failure("me/tiny", settings(&server, &cache));
        assert!(message.contains(words), "{message}");
        assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 0);
    }
}

#[test]
fn no_network_is_explained_without_the_endpoints_password() {
    // The server reads each request and answers with no HTTP status that exists.
    let (server, cache) = (Server::start(|_| Reply::status(0)), tempdir().unwrap());
    let mut settings = settings(&server, &cache);
    settings.endpoint = server.url.replace("//", &format!("//me:{TOKEN}@"));
    assert!(failure("tiny", settings).contains("127.0.0.1 cannot be reached"));
}

#[test]
fn a_busy_hub_is_tried_again() {
    let busy = |_| Reply::status(429).with("retry-after", "0");
    for server in [faulty(3, busy), faulty(3, |_| Reply::status(503))] {
        let cache = tempdir().unwrap();
        assert_eq!(load("tiny", settings(&server, &cache)).unwrap(), weights());
    }
}

#[test]
fn a_download_that_breaks_off_resumes() {
    let server = faulty(7, |reply| Reply {
        cut: Some(10_000),
        ..reply
    });
    let cache = tempdir().unwrap();
    assert_eq!(load("tiny", settings(&server, &cache)).unwrap(), weights());
    assert_eq!(downloads(&server).last().unwrap().start, Some(70_000));
}

#[test]
fn a_failed_download_is_never_taken_for_the_file() {
    let flip = |mut reply: Reply| {
        reply.body[0] ^= 1;
        reply
    };
    for (server, words) in [
        (
            faulty(5, |reply| Reply {
                cut: Some(0),
                ..reply
            }),
            "run again",
        ),
        (
            faulty(5, |reply| Reply {
                status: 500,
                ..reply
            }),
            "HTTP 500",
        ),
        (faulty(5, flip), "checksum"),
    ] {
        let cache = tempdir().unwrap();
        let message = failure("tiny", settings(&server, &cache));
        assert!(message.contains(words), "{message}");
        assert_eq!(load("tiny", settings(&server, &cache)).unwrap(), weights());
    }
}

#[test]
fn a_cut_off_file_is_fetched_again_once_it_is_deleted() {
    let (server, cache) = (Server::start(Reply::usual), tempdir().unwrap());
    let source = find("tiny", settings(&server, &cache)).unwrap();
    let link = source.path("model.safetensors").unwrap().unwrap();
    fs::write(&link, "cut").unwrap();
    fs::remove_file(link).unwrap();
    assert_eq!(load("tiny", settings(&server, &cache)).unwrap(), weights());
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_leaves_no_partial_file() {
    let (server, cache) = (Server::start(Reply::usual), tempdir().unwrap());
    find("tiny", settings(&server, &cache)).unwrap();
    let partial = format!("models--tiny/blobs/{}.incomplete", weights_etag());
    let partial = cache.path().join(partial);
    std::os::unix::fs::symlink("/dev/full", &partial).unwrap();
    assert!(failure("tiny", settings(&server, &cache)).contains("No space left"));
    assert!(!partial.exists());
    assert_eq!(load("tiny", settings(&server, &cache)).unwrap(), weights());
}

#[test]
fn a_wrong_endpoint_marks_no_file_as_absent() {
    let (server, cache) = (Server::start(Reply::usual), tempdir().unwrap());
    find("tiny", settings(&server, &cache)).unwrap();
    failure(
        "tiny",
        settings(&Server::start(|_| Reply::status(404)), &cache),
    );
    assert_eq!(load("tiny", settings(&server, &cache)).unwrap(), weights());
}

#[test]
fn loads_at_the_same_time_download_once() {
    let (server, cache) = (Server::start(Reply::usual), tempdir().unwrap());
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(load("tiny", settings(&server, &cache)).unwrap(), weights()));
        }
    });
    assert_eq!(downloads(&server).len(), 1);
}

#[test]
fn the_token_does_not_follow_a_redirect_to_storage() {
    let storage = Server::start(Reply::usual);
    let location = format!("{}/model.safetensors", storage.url);
    let server = Server::start(move |request| {
        let usual = Reply::usual(request);
        if !request.path.ends_with(".safetensors") {
            return usual;
        }
        let reply = Reply::status(302).with("location", &location);
        let reply = reply.with("x-linked-etag", &usual.headers[0].1);
        reply
            .with("x-repo-commit", COMMIT)
            .with("x-linked-size", "100000")
    });
    let cache = tempdir().unwrap();
    assert_eq!(load("tiny", settings(&server, &cache)).unwrap(), weights());
    assert_eq!(
        downloads(&server)[0].authorization.as_deref(),
        Some("Bearer hf_secret")
    );
    assert_eq!(downloads(&storage)[0].authorization, None);
}

#[test]
fn nothing_leads_out_of_the_cache() {
    let (server, cache) = (Server::start(Reply::usual), tempdir().unwrap());
    let usual = || settings(&server, &cache);
    for name in [
        "../absent",
        "a/../b",
        "/absent",
        "a/b/c",
        "a\\b",
        "models/mine/",
    ] {
        assert!(failure(name, usual()).contains("no model folder"), "{name}");
    }
    for name in ["", "a--b", "a b", "a?b", "https://a/b"] {
        assert!(
            failure(name, usual()).contains("neither a folder"),
            "{name}"
        );
    }
    assert!(Source::find_with("tiny", Some("../x"), usual(), &Progress::default()).is_err());
    assert!(server.requests().is_empty());

    let source = find("tiny", usual()).unwrap();
    for file in ["../x", "/x", "a/../../x"] {
        assert!(
            source
                .path(file)
                .unwrap_err()
                .to_string()
                .contains("outside")
        );
    }
    for header in ["etag", "x-repo-commit"] {
        let server = Server::start(move |request| Reply::usual(request).with(header, "../x"));
        assert!(failure("other", settings(&server, &cache)).contains("HF_ENDPOINT"));
    }
}

#[derive(Default)]
struct Counter(AtomicU64);

impl Observer for Counter {
    fn start(&self, _stage: &str, total: Option<u64>, _unit: Unit) {
        self.0.store(total.unwrap(), Ordering::Relaxed);
    }

    fn advance(&self, steps: u64) {
        self.0.fetch_sub(steps, Ordering::Relaxed);
    }
}

#[test]
fn a_download_reports_progress_and_can_be_cancelled() {
    let (left, cache) = (Arc::new(Counter(1.into())), tempdir().unwrap());
    let progress = Progress::new(left.clone());
    let canceller = progress.clone();
    let server = Server::start(move |request| {
        if request.gets_weights() {
            canceller.cancel();
            return Reply::status(503).with("retry-after", "60");
        }
        Reply::usual(request)
    });
    let source = Source::find_with("tiny", None, settings(&server, &cache), &progress).unwrap();
    assert_eq!(left.0.load(Ordering::Relaxed), 0);
    assert!(matches!(
        source.path("model.safetensors"),
        Err(Error::Cancelled)
    ));
}

#[test]
fn a_folder_is_known_by_its_content() {
    let signature = |weights: &str| {
        let folder = tempdir().unwrap();
        fs::write(folder.path().join("model.safetensors"), weights).unwrap();
        let source = Source::find(folder.path().to_str().unwrap(), None, &Progress::default());
        let source = source.unwrap();
        source.path("model.safetensors").unwrap().unwrap();
        source.signature().unwrap()
    };
    assert_eq!(signature("one"), signature("one"));
    assert_ne!(signature("one"), signature("two"));
}

#[test]
fn an_adapter_is_not_taken_for_its_base_model() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("adapter_config.json"), "{}").unwrap();
    let found = Source::find(folder.path().to_str().unwrap(), None, &Progress::default());
    assert!(found.is_err_and(|error| error.to_string().contains("merge_and_unload")));
}

//! A hub on loopback, for tests: it serves one small model, and fails as a test tells it to.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use sha2::{Digest, Sha256};

pub(super) const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

pub(super) fn weights() -> Vec<u8> {
    (0..100_000u32).map(|i| (i % 251) as u8).collect()
}

pub(super) fn weights_etag() -> String {
    let digits = Sha256::digest(weights()).into_iter();
    digits.map(|byte| format!("{byte:02x}")).collect()
}

#[derive(Clone, Debug)]
pub(super) struct Request {
    pub(super) method: String,
    pub(super) path: String,
    pub(super) authorization: Option<String>,
    pub(super) start: Option<usize>,
}

impl Request {
    pub(super) fn gets_weights(&self) -> bool {
        self.method == "GET" && self.path.ends_with("/model.safetensors")
    }
}

#[derive(Default)]
pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) body: Vec<u8>,
    /// Closes the connection after so many bytes of the body.
    pub(super) cut: Option<usize>,
}

impl Reply {
    pub(super) fn status(status: u16) -> Self {
        Self {
            status,
            ..Self::default()
        }
    }

    /// Sets a header.
    pub(super) fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.retain(|(other, _)| *other != name);
        self.headers.push((name, value.into()));
        self
    }

    /// What a healthy hub answers.
    pub(super) fn usual(request: &Request) -> Self {
        let (body, etag) = match request.path.rsplit('/').next() {
            Some("config.json") => (b"{}".to_vec(), "c".repeat(40)),
            Some("README.md") => (b"unneeded".to_vec(), "d".repeat(40)),
            Some("model.safetensors") => (weights(), weights_etag()),
            _ => return Self::status(404).with("x-error-code", "EntryNotFound"),
        };
        let status = if request.start.is_some() { 206 } else { 200 };
        let body = body[request.start.unwrap_or(0)..].to_vec();
        let reply = Self {
            body,
            ..Self::status(status)
        };
        (reply.with("etag", &format!("\"{etag}\""))).with("x-repo-commit", COMMIT)
    }
}

pub(super) struct Server {
    pub(super) url: String,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub(super) fn start(mut answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let log = Arc::<Mutex<Vec<Request>>>::default();
        let shared = Arc::clone(&log);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(request) = read_request(&stream) else {
                    continue;
                };
                shared.lock().unwrap().push(request.clone());
                let _ = write_reply(stream, &request, answer(&request));
            }
        });
        Self { url, log }
    }

    /// The requests since the last call.
    pub(super) fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let after = |prefix| lines.iter().find_map(|line| line.strip_prefix(prefix));
    let mut words = lines.first()?.split(' ');
    Some(Request {
        method: words.next()?.into(),
        path: words.next()?.into(),
        authorization: after("authorization: ").map(Into::into),
        start: after("range: bytes=").and_then(|range| range.trim_end_matches('-').parse().ok()),
    })
}

fn write_reply(mut stream: TcpStream, request: &Request, reply: Reply) -> std::io::Result<()> {
    let (status, length) = (reply.status, reply.body.len());
    let mut head =
        format!("HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {length}\r\n");
    for (name, value) in &reply.headers {
        head += &format!("{name}: {value}\r\n");
    }
    stream.write_all(format!("{head}\r\n").as_bytes())?;
    if request.method == "GET" {
        stream.write_all(&reply.body[..reply.cut.unwrap_or(length).min(length)])?;
    }
    Ok(())
}

//! A site from `anyorder share`, on a plain file server under a sub-path.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::server::{Answer, Request, Server, header, in_range};
use super::{Anyorder, scratch};

const PATH: &str = "/user/demo/";

/// What becomes of the next request for weights.
#[derive(Clone, Copy)]
pub enum Fault {
    /// Status 200, and a page that asks for a login.
    WebPage,
    Half,
    FlippedBit,
    Silence,
}

#[derive(Default)]
pub struct Behaviour {
    pub fault: Option<Fault>,
    /// Each request's path within the site, and any range.
    pub log: Vec<String>,
    /// Whether a request did anything but ask for one of the site's files.
    pub has_heard_more: bool,
    /// The paths of the requests that named the build of the worker.
    pub of_this_build: Vec<String>,
}

pub struct Host {
    pub url: String,
    pub behaviour: Arc<Mutex<Behaviour>>,
    folder: TempDir,
    _server: Server,
}

impl Host {
    /// `share` is the command, without `--out`.
    pub fn of(share: Anyorder) -> Self {
        let folder = scratch();
        share.path("--out", folder.path().join("site")).succeeds();
        let behaviour = Arc::<Mutex<Behaviour>>::default();
        let (shared, site) = (behaviour.clone(), folder.path().join("site"));
        let server =
            Server::start(move |request| answer(request, &site, &mut shared.lock().unwrap()));
        Self { url: server.url.clone() + PATH, behaviour, folder, _server: server }
    }

    pub fn file(&self, path: &str) -> PathBuf {
        self.folder.path().join("site").join(path)
    }

    /// Runs `script` in the worker before the engine starts.
    pub fn sabotage(&self, script: &str) {
        let start = self.file("start-worker.js");
        fs::write(&start, script.to_owned() + &fs::read_to_string(&start).unwrap()).unwrap();
    }

    pub fn fail_once(&self, fault: Fault) {
        self.behaviour.lock().unwrap().fault = Some(fault);
    }

    pub fn log(&self) -> Vec<String> {
        self.behaviour.lock().unwrap().log.clone()
    }

    pub fn requests_for_weights(&self) -> Vec<String> {
        self.log().into_iter().filter(|line| is_weights(line)).collect()
    }
}

/// What the page adds to the addresses of the worker's files, so that no other build's are used.
fn worker_query(site: &Path) -> String {
    format!("build={:x}", Sha256::digest(fs::read(site.join("worker_bg.wasm")).unwrap()))
}

fn is_weights(path: &str) -> bool {
    path.starts_with("model/") && path.contains(".safetensors")
}

fn answer(request: &Request, site: &Path, behaviour: &mut Behaviour) -> Option<Answer> {
    let path = match request.uri().path().strip_prefix(PATH) {
        Some("") => "index.html",
        path => path.unwrap_or("outside the site"),
    };
    behaviour
        .log
        .push(format!("{path} {}", header(request, "range").unwrap_or_default()).trim().into());
    let content = fs::read(site.join(path));
    let is_expected = |query: &str| query.starts_with("device=") || query == worker_query(site);
    let has_query = request.uri().query().is_some_and(|query| !is_expected(query));
    behaviour.has_heard_more |= content.is_err() || has_query || request.method() != "GET";
    if request.uri().query().is_some_and(|query| query == worker_query(site)) {
        behaviour.of_this_build.push(path.into());
    }
    let Ok(content) = content else { return Some((404, vec![], vec![])) };
    let mut kind = match path.rsplit('.').next().unwrap() {
        "html" => "text/html",
        "js" => "text/javascript",
        "css" => "text/css",
        "svg" => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let (status, mut body) = in_range(request, content);
    match behaviour.fault.take_if(|_| is_weights(path)) {
        Some(Fault::WebPage) => (kind, body) = ("text/html", b"<h1>Please log in</h1>".into()),
        Some(Fault::Half) => body.truncate(body.len() / 2),
        Some(Fault::FlippedBit) => *body.last_mut().unwrap() ^= 1,
        Some(Fault::Silence) => return None,
        None => {}
    }
    Some((status, vec![("content-type", kind.into())], body))
}

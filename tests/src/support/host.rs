//! A site from `anyorder share`, on a file server that behaves as GitHub Pages does: under a
//! sub-path, with no special headers, and letting browsers keep every file for ten minutes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::server::{Answer, Request, Server, header, in_range};
use super::{Anyorder, scratch, site_file};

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

/// What becomes of every request.
#[derive(Clone, Copy, Debug)]
pub enum Outage {
    Hanging,
    Unavailable,
}

#[derive(Default)]
pub struct Behaviour {
    pub outage: Option<Outage>,
    /// A `Vary` header, in place of the usual one.
    pub vary: Option<&'static str>,
    pub fault: Option<Fault>,
    /// Each request's path within the site, and any range.
    pub log: Vec<String>,
    /// Whether a request did anything but ask for one of the site's files.
    pub has_heard_more: bool,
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

    /// Replaces the whole site by a new one.
    pub fn publish(&self, share: Anyorder) {
        let [site, next] = ["site", "next"].map(|name| self.folder.path().join(name));
        share.path("--out", &next).succeeds();
        let _no_request = self.behaviour.lock().unwrap();
        fs::remove_dir_all(&site).unwrap();
        fs::rename(next, site).unwrap();
    }

    /// A `*` in `path` stands for a name that content gave.
    #[track_caller]
    pub fn file(&self, path: &str) -> PathBuf {
        site_file(&self.folder.path().join("site"), path)
    }

    /// Runs `script` in the worker before the engine starts.
    pub fn sabotage(&self, script: &str) {
        let start = self.file("app/*/start-worker.js");
        fs::write(&start, script.to_owned() + &fs::read_to_string(&start).unwrap()).unwrap();
    }

    pub fn fail_once(&self, fault: Fault) {
        self.behaviour.lock().unwrap().fault = Some(fault);
    }

    /// The requests so far, with a `*` for each name that content gave.
    pub fn log(&self) -> Vec<String> {
        let is_name =
            |part: &str| part.len() == 16 && part.bytes().all(|own| own.is_ascii_hexdigit());
        let starred = |line: &String| {
            let name = line.split(['/', '.']).find(|part| is_name(part));
            name.map_or(line.clone(), |name| line.replace(name, "*"))
        };
        self.behaviour.lock().unwrap().log.iter().map(starred).collect()
    }

    pub fn requests_for_weights(&self) -> Vec<String> {
        self.log().into_iter().filter(|line| is_weights(line)).collect()
    }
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
    match behaviour.outage {
        Some(Outage::Hanging) => return None,
        Some(Outage::Unavailable) => return Some((503, vec![], b"Try again later".into())),
        None => {}
    }
    let content = fs::read(site.join(path));
    let has_query = request.uri().query().is_some_and(|query| !query.starts_with("device="));
    behaviour.has_heard_more |= content.is_err() || has_query || request.method() != "GET";
    let Ok(content) = content else { return Some((404, vec![], vec![])) };
    let mut kind = match path.rsplit('.').next().unwrap() {
        "html" => "text/html",
        "js" => "text/javascript",
        "css" => "text/css",
        "svg" => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let tag = format!("\"{:x}\"", Sha256::digest(&content));
    let mut headers = vec![
        ("cache-control", "max-age=600".into()),
        ("vary", behaviour.vary.unwrap_or("Accept-Encoding").into()),
        ("etag", tag.clone()),
    ];
    if header(request, "if-none-match") == Some(&tag) {
        return Some((304, headers, vec![]));
    }
    let (status, mut body) = in_range(request, content);
    match behaviour.fault.take_if(|_| is_weights(path)) {
        Some(Fault::WebPage) => (kind, body) = ("text/html", b"<h1>Please log in</h1>".into()),
        Some(Fault::Half) => body.truncate(body.len() / 2),
        Some(Fault::FlippedBit) => *body.last_mut().unwrap() ^= 1,
        Some(Fault::Silence) => return None,
        None => {}
    }
    headers.push(("content-type", kind.into()));
    Some((status, headers, body))
}

//! A hub on loopback that serves one folder as the model `test/tiny` and as any data set, the way
//! the real one does: small files by a redirect within the host, and weights by a redirect to a storage address.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Anyorder;
use super::server::{Answer, Request, Server, header, in_range};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

#[derive(Default)]
pub struct Behaviour {
    pub required_token: Option<&'static str>,
    /// Applied to the next body of weights that is sent.
    pub fault: Option<fn(&mut Vec<u8>)>,
    /// What the list of files says of the weights, in place of their size.
    pub stated_size: Option<u64>,
    /// Each request's method, path and any range.
    pub log: Vec<String>,
}

pub struct MockHub {
    pub endpoint: String,
    pub behaviour: Arc<Mutex<Behaviour>>,
    _server: Server,
}

impl MockHub {
    pub fn serving(folder: PathBuf) -> Self {
        let behaviour = Arc::<Mutex<Behaviour>>::default();
        let shared = behaviour.clone();
        let server = Server::start(move |request| {
            let (status, mut headers, body) = answer(request, &folder, &mut shared.lock().unwrap());
            headers.push(("access-control-allow-origin", "*".into()));
            Some((status, headers, body))
        });
        Self { endpoint: server.url.clone(), behaviour, _server: server }
    }

    /// Has `command` know no hub but this, and no cache but one in `home`.
    pub fn point(&self, command: Anyorder, home: impl AsRef<Path>) -> Anyorder {
        let cleared =
            ["HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH", "TRANSFORMERS_OFFLINE"];
        (cleared.iter().fold(command, |command, name| command.variable(name, "")))
            .variable("HF_HOME", home.as_ref())
            .variable("HF_ENDPOINT", &self.endpoint)
            .variable("NO_PROXY", "127.0.0.1")
    }

    pub fn take_log(&self) -> Vec<String> {
        std::mem::take(&mut self.behaviour.lock().unwrap().log)
    }
}

fn answer(request: &Request, folder: &Path, behaviour: &mut Behaviour) -> Answer {
    let (path, header) = (request.uri().path(), |name| header(request, name));
    behaviour.log.push(format!(
        "{} {path} {}",
        request.method(),
        header("range").unwrap_or_default()
    ));
    let (route, name) = path.rsplit_once('/').unwrap();
    if behaviour
        .required_token
        .is_some_and(|token| header("authorization") != Some(&format!("Bearer {token}")))
    {
        return (401, vec![], vec![]);
    }
    if path == "/api/models/test/tiny" {
        return (200, vec![], json!({"sha": COMMIT}).to_string().into());
    }
    if path == format!("/api/models/test/tiny/tree/{COMMIT}") {
        return (200, vec![], listing(folder, behaviour.stated_size).to_string().into());
    }
    let Ok(body) = fs::read(folder.join(name)) else {
        return (404, vec![], vec![]);
    };
    let hash = format!("{:x}", Sha256::digest(&body));
    let commit = ("x-repo-commit", COMMIT.to_owned());
    match route {
        "/small" => (200, vec![commit, ("etag", format!("\"{}\"", &hash[..40]))], body),
        "/storage" => {
            let (status, mut body) = in_range(request, body);
            if let Some(fault) = behaviour.fault.take() {
                fault(&mut body);
            }
            (status, vec![], body)
        }
        _ if !["/test/tiny/resolve/", "/datasets/"].iter().any(|own| route.starts_with(own)) => {
            (404, vec![], vec![])
        }
        _ if name.ends_with(".json") => (307, vec![("location", format!("/small/{name}"))], vec![]),
        _ => {
            let location =
                ("location", format!("http://{}/storage/{name}", header("host").unwrap()));
            let (etag, size) = (
                ("x-linked-etag", format!("\"{hash}\"")),
                ("x-linked-size", body.len().to_string()),
            );
            (302, vec![commit, location, etag, size], vec![])
        }
    }
}

fn listing(folder: &Path, stated_size: Option<u64>) -> Value {
    let describe = |entry: fs::DirEntry| {
        let (name, bytes) = (entry.file_name().into_string().ok()?, fs::read(entry.path()).ok()?);
        let mut file = json!({"path": name, "size": bytes.len()});
        if name.ends_with(".safetensors") {
            file["size"] = stated_size.unwrap_or(bytes.len() as u64).into();
            file["lfs"] = json!({"oid": format!("{:x}", Sha256::digest(&bytes))});
        }
        Some(file)
    };
    fs::read_dir(folder).unwrap().flatten().filter_map(describe).collect()
}

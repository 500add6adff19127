//! A hub on loopback that serves one folder as the model `test/tiny` and as any data set, the way
//! the real one does: small files by a redirect within the host, and weights by a redirect to a storage address.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::Anyorder;
use super::server::{Answer, Request, Server, header, in_range};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
/// What `refs/pr/1` is at. It has the same files.
pub const OTHER_COMMIT: &str = "89abcdef0123456789abcdef0123456789abcdef";

#[derive(Default)]
pub struct Behaviour {
    pub required_token: Option<&'static str>,
    /// Whether its description says that the model is gated.
    pub is_gated: bool,
    /// Applied to the next body of weights that is sent.
    pub fault: Option<fn(&mut Vec<u8>)>,
    /// What the list of files says of the weights, in place of their size.
    pub stated_size: Option<u64>,
    /// Applied to the next small file that is sent.
    pub small_fault: Option<fn(&mut Vec<u8>)>,
    /// The next requests get these statuses, each with its `Retry-After`, from the last on.
    pub busy: Vec<(u16, &'static str)>,
    /// Another server that files are redirected to, by absolute addresses.
    pub storage: Option<String>,
    /// Whether any request had a token.
    pub has_seen_token: bool,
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
        let cleared = [
            "HF_HUB_CACHE",
            "HUGGINGFACE_HUB_CACHE",
            "HF_HUB_OFFLINE",
            "TRANSFORMERS_OFFLINE",
            "HF_TOKEN",
            "HUGGING_FACE_HUB_TOKEN",
            "HF_TOKEN_PATH",
        ];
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
    behaviour.has_seen_token |= header("authorization").is_some();
    if let Some((status, wait)) = behaviour.busy.pop() {
        return (status, vec![("retry-after", wait.into())], vec![]);
    }
    if behaviour
        .required_token
        .is_some_and(|token| header("authorization") != Some(&format!("Bearer {token}")))
    {
        return (401, vec![], vec![]);
    }
    if path == "/api/models/test/tiny" {
        let gated = if behaviour.is_gated { json!("manual") } else { json!(false) };
        return (200, vec![], json!({"sha": COMMIT, "gated": gated}).to_string().into());
    }
    if path == format!("/api/models/test/tiny/tree/{COMMIT}") {
        return (200, vec![], listing(folder, behaviour.stated_size).to_string().into());
    }
    let Ok(mut body) = fs::read(folder.join(name)) else {
        return (404, vec![], vec![]);
    };
    let hash = format!("{:x}", Sha256::digest(&body));
    let revision = route.split("/resolve/").nth(1).and_then(|rest| rest.split('/').next());
    let commit = match revision {
        None | Some("main" | COMMIT) => COMMIT,
        Some("refs%2Fpr%2F1" | OTHER_COMMIT) => OTHER_COMMIT,
        Some(_) => return (404, vec![], vec![]),
    };
    let commit = ("x-repo-commit", commit.to_owned());
    match route {
        "/small" => {
            let hash = Sha1::new_with_prefix(format!("blob {}\0", body.len())).chain_update(&body);
            if let Some(fault) = behaviour.small_fault.take_if(|_| request.method() == "GET") {
                fault(&mut body);
            }
            (200, vec![("etag", format!("W/\"{:x}\"", hash.finalize()))], body)
        }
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
        _ if name.ends_with(".json") => {
            let storage = behaviour.storage.as_deref().unwrap_or_default();
            (307, vec![commit, ("location", format!("{storage}/small/{name}"))], vec![])
        }
        _ => {
            let own = format!("http://{}", header("host").unwrap());
            let storage = behaviour.storage.as_ref().unwrap_or(&own);
            let location = ("location", format!("{storage}/storage/{name}"));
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

//! A hub on loopback that serves one folder as the model `test/tiny`, the way the real one does:
//! small files by a redirect within the host, and weights by a redirect to a storage address.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};
use tiny_http::{Header, Request, Response, Server};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

#[derive(Default)]
pub struct Behaviour {
    pub required_token: Option<&'static str>,
    /// Applied to the next body of weights that is sent.
    pub fault: Option<fn(&mut Vec<u8>)>,
    /// Each request's method, path and any range.
    pub log: Vec<String>,
}

pub struct MockHub {
    pub endpoint: String,
    pub behaviour: Arc<Mutex<Behaviour>>,
    server: Arc<Server>,
}

impl MockHub {
    pub fn serving(folder: PathBuf) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let hub = Self {
            endpoint: format!("http://{}", server.server_addr()),
            behaviour: Arc::default(),
            server,
        };
        let (server, behaviour, endpoint) =
            (hub.server.clone(), hub.behaviour.clone(), hub.endpoint.clone());
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let (status, headers, body) =
                    answer(&request, &folder, &endpoint, &mut behaviour.lock().unwrap());
                let headers = headers
                    .iter()
                    .map(|(name, value)| Header::from_bytes(*name, value.as_str()).unwrap());
                let response = Response::new(
                    status.into(),
                    headers.collect(),
                    &body[..],
                    Some(body.len()),
                    None,
                );
                request.respond(response.with_chunked_threshold(usize::MAX)).unwrap();
            }
        });
        hub
    }

    pub fn take_log(&self) -> Vec<String> {
        std::mem::take(&mut self.behaviour.lock().unwrap().log)
    }
}

impl Drop for MockHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

type Answer = (u16, Vec<(&'static str, String)>, Vec<u8>);

fn answer(request: &Request, folder: &Path, endpoint: &str, behaviour: &mut Behaviour) -> Answer {
    let header = |name| {
        request
            .headers()
            .iter()
            .find(|header| header.field.equiv(name))
            .map(|header| header.value.as_str())
    };
    let range = header("range");
    behaviour.log.push(format!(
        "{} {} {}",
        request.method(),
        request.url(),
        range.unwrap_or_default()
    ));
    let (route, name) = request.url().rsplit_once('/').unwrap();
    if behaviour
        .required_token
        .is_some_and(|token| header("authorization") != Some(&format!("Bearer {token}")))
    {
        return (401, vec![], vec![]);
    }
    let Ok(mut body) = fs::read(folder.join(name)) else {
        return (404, vec![], vec![]);
    };
    let hash = format!("{:x}", Sha256::digest(&body));
    let commit = ("x-repo-commit", COMMIT.to_owned());
    match route {
        "/small" => (200, vec![commit, ("etag", format!("\"{}\"", &hash[..40]))], body),
        "/storage" => {
            let start =
                range.map_or(0, |range| range["bytes=".len()..range.len() - 1].parse().unwrap());
            body.drain(..start);
            if let Some(fault) = behaviour.fault.take() {
                fault(&mut body);
            }
            (if start > 0 { 206 } else { 200 }, vec![], body)
        }
        _ if !route.starts_with("/test/tiny/resolve/") => (404, vec![], vec![]),
        _ if name.ends_with(".json") => (307, vec![("location", format!("/small/{name}"))], vec![]),
        _ => {
            let location = ("location", format!("{endpoint}/storage/{name}"));
            let (etag, size) = (
                ("x-linked-etag", format!("\"{hash}\"")),
                ("x-linked-size", body.len().to_string()),
            );
            (302, vec![commit, location, etag, size], vec![])
        }
    }
}

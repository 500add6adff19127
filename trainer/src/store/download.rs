//! The hub's HTTP interface.
//!
//! Not the hf-hub crate: its light version ignores `HF_TOKEN`, offline mode and the system's
//! certificates, and its current one brings an async runtime and the Xet client.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::HumanBytes;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{HeaderMap, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, RequestBuilder};

use super::file;
use super::hub::Kind;
use crate::terminal;

pub struct Client {
    agent: Agent,
    kind: Kind,
    endpoint: String,
    /// The endpoint without any password, for messages.
    shown: String,
    token: Option<String>,
}

/// A file on the hub.
pub struct Remote {
    pub commit: String,
    /// Names the file's blob. For weights it is their SHA-256.
    pub etag: String,
    name: String,
    url: String,
    size: u64,
}

impl Client {
    pub fn new(kind: Kind, endpoint: &str, token: Option<String>) -> Self {
        let agent = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("anyorder/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // Weights are served from another host, which has no business seeing the token.
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(Duration::from_secs(20)))
            .timeout_per_read(Some(Duration::from_secs(300)))
            .build()
            .new_agent();
        let endpoint = endpoint.trim_end_matches('/');
        let shown = endpoint.rsplit('@').next().unwrap_or_default().into();
        Self { agent, kind, endpoint: endpoint.into(), shown, token }
    }

    /// `None` if the hub has no such file.
    pub fn locate(&self, id: &str, revision: &str, name: &str) -> Result<Option<Remote>> {
        let is_sendable = |token: &String| token.trim().bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            self.token.iter().all(is_sendable),
            "the hub token has a space, a line break or an unusual character; check HF_TOKEN"
        );
        let mut url = format!("{}/{id}/resolve/{revision}/{name}", self.endpoint);
        for _ in 0..5 {
            // The redirect to the storage host is the reply that describes the file.
            let request = self.authorised(self.agent.head(&url)).config().max_redirects(0).build();
            let response = request.call().with_context(|| self.unreachable())?;
            let (status, headers) = (response.status(), response.headers());
            match header(headers, &["location"]) {
                Some(path) if status.is_redirection() && path.starts_with('/') => {
                    url = format!("{}{path}", self.origin())
                }
                _ if status == StatusCode::NOT_FOUND => return Ok(None),
                _ => {
                    self.check(status)?;
                    let remote = Remote::described(headers, name, url);
                    return remote.map(Some).with_context(|| {
                        format!("{} does not answer as a Hugging Face hub does", self.shown)
                    });
                }
            }
        }
        bail!("{} redirects in a circle", self.shown)
    }

    /// Continues an earlier attempt, and checks the size and any hash before `path` appears.
    pub fn download(&self, remote: &Remote, path: &Path) -> Result<()> {
        let Remote { name, size, etag, .. } = remote;
        let partial = path.with_added_extension("incomplete");
        let cannot_write = || format!("cannot write {}", partial.display());
        let mut output =
            File::options().create(true).append(true).open(&partial).with_context(cannot_write)?;
        let mut have = output.metadata().with_context(cannot_write)?.len();

        let mut request = self.authorised(self.agent.get(&remote.url));
        if (1..*size).contains(&have) {
            request = request.header("range", format!("bytes={have}-"));
        }
        let response = request.call().with_context(|| self.unreachable())?;
        self.check(response.status())?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            output.set_len(0).with_context(cannot_write)?;
            have = 0;
        }

        terminal::status(format_args!("Downloading {name} ({})", HumanBytes(*size)));
        let bar = terminal::progress_bar(
            name,
            *size,
            "{bytes}/{total_bytes}  {bytes_per_sec}  {eta} left",
        );
        bar.set_position(have);
        bar.reset_eta();
        let broke_off =
            || format!("the download of {name} broke off; run the command again to continue it");
        // Not `io::copy`, whose error does not tell a full disk from a broken connection.
        let (mut body, mut buffer) =
            (bar.wrap_read(response.into_body().into_reader()), vec![0; 1 << 16]);
        while have <= *size
            && let length @ 1.. = body.read(&mut buffer).with_context(broke_off)?
        {
            output.write_all(&buffer[..length]).with_context(cannot_write)?;
            have += length as u64;
        }
        ensure!(have >= *size, broke_off());
        output.sync_all().with_context(cannot_write)?;

        if have > *size || (etag.len() == 64 && file::sha256(&file::map(&partial)?) != *etag) {
            fs::remove_file(&partial).with_context(cannot_write)?;
            bail!(
                "{name} arrived damaged: its size or checksum is not what the hub announced; run the command again"
            );
        }
        fs::rename(&partial, path).with_context(cannot_write)
    }

    fn authorised<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        let request = request.header("accept-encoding", "identity");
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {}", token.trim())),
            None => request,
        }
    }

    fn check(&self, status: StatusCode) -> Result<()> {
        match status {
            // The hub does not tell what is private from what is absent.
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => bail!(
                "{} has no such {}, or it is private or gated (HTTP {status}); check the name, \
                 and if it is gated, accept its licence and set HF_TOKEN",
                self.shown,
                match self.kind {
                    Kind::Model => "model",
                    Kind::DataSet => "data set",
                }
            ),
            _ if status.is_success() || status.is_redirection() => Ok(()),
            _ => bail!("{} answered HTTP {status}; try again later", self.shown),
        }
    }

    /// The endpoint without the path that a mirror may have.
    fn origin(&self) -> &str {
        let path_start = self.endpoint.match_indices('/').nth(2);
        path_start.map_or(&self.endpoint, |(index, _)| &self.endpoint[..index])
    }

    fn unreachable(&self) -> String {
        let otherwise = match self.kind {
            Kind::Model => "give `--model` a folder",
            Kind::DataSet => "name a file",
        };
        format!("cannot reach {}; check the network and HF_ENDPOINT, or {otherwise}", self.shown)
    }
}

impl Remote {
    fn described(headers: &HeaderMap, name: &str, url: String) -> Option<Self> {
        // Both become file names.
        let hash = |names| {
            let value = header(headers, names)?.trim_start_matches("W/").trim_matches('"');
            let is_safe = !value.is_empty()
                && value.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
            is_safe.then(|| value.to_owned())
        };
        Some(Self {
            commit: hash(&["x-repo-commit"])?,
            etag: hash(&["x-linked-etag", "etag"])?,
            size: header(headers, &["x-linked-size", "content-length"])?.parse().ok()?,
            name: name.into(),
            url,
        })
    }
}

/// The first of `names` that is present.
fn header<'a>(headers: &'a HeaderMap, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|&name| headers.get(name)?.to_str().ok())
}

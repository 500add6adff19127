//! Requests to the hub: proxies, retries, and who gets to see the token.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use hyper_util::client::proxy::matcher::Matcher;
use ureq::http::{HeaderMap, Method, Request, Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};
use url::Url;

use super::hub::variable;
use crate::terminal;

const RETRIES: u32 = 4;
/// The hub's rate limits count over five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const MOST_REDIRECTS: usize = 10;

pub struct Http {
    agent: Agent,
    /// The token goes to this scheme, host and port alone.
    hub: Url,
    token: Option<String>,
    /// The message for a request that gets no reply.
    unreachable: String,
}

impl Http {
    pub fn new(hub: Url, token: Option<String>, unreachable: String) -> Self {
        let agent = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("anyorder/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // ureq's own redirects would keep the token for another port of the same host.
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(20)))
            .timeout_per_read(Some(Duration::from_secs(300)))
            .build()
            .new_agent();
        Self { agent, hub, token, unreachable }
    }

    /// Follows each redirect whose headers `goes_on` accepts. `from` is the first byte wanted.
    pub fn follow(
        &self,
        method: Method,
        mut url: Url,
        from: Option<u64>,
        mut goes_on: impl FnMut(&HeaderMap) -> bool,
    ) -> Result<Response<Body>> {
        for _ in 0..MOST_REDIRECTS {
            let response = self.persist(&method, &url, from)?;
            let location = header(response.headers(), "location");
            match location.filter(|_| response.status().is_redirection()) {
                Some(location) if goes_on(response.headers()) => {
                    url = url.join(location).context("the hub redirects to no valid address")?;
                }
                _ => return Ok(response),
            }
        }
        bail!("the hub redirects in a circle")
    }

    /// Asks a busy server again, after the time that it names or else after one that doubles.
    fn persist(&self, method: &Method, url: &Url, from: Option<u64>) -> Result<Response<Body>> {
        for retry in 0..RETRIES {
            let response = self.send(method, url, from)?;
            let status = response.status();
            if status != StatusCode::TOO_MANY_REQUESTS
                && !matches!(status.as_u16(), 500 | 502..=504)
            {
                return Ok(response);
            }
            let wait = retry_after(response.headers()).unwrap_or(Duration::from_secs(1 << retry));
            let (host, seconds) = (url.host_str().unwrap_or_default(), wait.as_secs());
            ensure!(
                wait <= LONGEST_WAIT,
                "{host} answered HTTP {status}; try again in {seconds} s, as it asks"
            );
            terminal::notice(format_args!(
                "{host} answered HTTP {status}; trying again in {seconds} s"
            ));
            std::thread::sleep(wait);
        }
        self.send(method, url, from)
    }

    fn send(&self, method: &Method, url: &Url, from: Option<u64>) -> Result<Response<Body>> {
        let mut request = Request::builder()
            .method(method)
            .uri(url.as_str())
            .header("accept-encoding", "identity");
        if let Some(from) = from {
            request = request.header("range", format!("bytes={from}-"));
        }
        if let Some(token) = self.token.as_ref().filter(|_| url.origin() == self.hub.origin()) {
            ensure!(
                token.trim().bytes().all(|byte| byte.is_ascii_graphic()),
                "the hub token has a space, a line break or an unusual character; check HF_TOKEN"
            );
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        let request = request.body(()).with_context(|| self.unreachable.clone())?;
        // ureq would take any proxy variable for any scheme.
        let names = [format!("{}_proxy", url.scheme()), "all_proxy".into()];
        let name = (names.into_iter().flat_map(|name| [name.clone(), name.to_uppercase()]))
            .find(|name| variable(name).is_some())
            .filter(|_| Matcher::from_env().intercept(request.uri()).is_some());
        let unreachable = || match &name {
            Some(name) => format!("{}; the request went to the proxy in {name}", self.unreachable),
            None => self.unreachable.clone(),
        };
        let proxy = name.as_deref().and_then(variable).map(|address| Proxy::new(&address));
        let proxy = proxy.transpose().with_context(unreachable)?;
        let request = self.agent.configure_request(request).proxy(proxy).build();
        self.agent.run(request).with_context(unreachable)
    }
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// It is a number of seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = header(headers, "retry-after")?.trim();
    value.parse().ok().map(Duration::from_secs).or_else(|| {
        let date = httpdate::parse_http_date(value).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

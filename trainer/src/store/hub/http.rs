//! Requests to the hub: proxies, retries, and who gets to see the token.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use anyorder_shared::progress::Progress;
use backon::{BackoffBuilder, BlockingRetryable, ExponentialBuilder};
use hyper_util::client::proxy::matcher::Matcher;
use ureq::http::{HeaderMap, Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};
use url::Url;

use super::variable;

const RETRIES: usize = 4;
/// The longest wait that is accepted. The hub's rate limits count over five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const MOST_REDIRECTS: usize = 10;

pub struct Http {
    agent: Agent,
    /// The token goes to this scheme, host and port alone.
    hub: Url,
    token: Option<String>,
    /// The message for a request that gets no reply.
    unreachable: String,
    progress: Progress,
}

/// A reply after which it is worth asking again.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Busy(String);

impl Http {
    pub fn new(hub: Url, token: Option<String>, unreachable: String, progress: Progress) -> Self {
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
        Self { agent, hub, token, unreachable, progress }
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
            let response = self.send_with_retries(&method, &url, from)?;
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
    fn send_with_retries(
        &self,
        method: &Method,
        url: &Url,
        from: Option<u64>,
    ) -> Result<Response<Body>> {
        let (host, asked_wait) = (url.host_str().unwrap_or_default(), Mutex::new(None));
        let asked_wait = || asked_wait.lock().unwrap_or_else(PoisonError::into_inner);
        let attempt = || {
            let response = self.send(method, url, from)?;
            let status = response.status();
            if !matches!(status.as_u16(), 429 | 500 | 502..=504) {
                return Ok(response);
            }
            *asked_wait() = retry_after(response.headers());
            if let Some(wait) = asked_wait().filter(|&wait| wait > LONGEST_WAIT) {
                bail!(
                    "{host} answered HTTP {status}; try again in {} s, as it asks",
                    wait.as_secs()
                );
            }
            Err(Busy(format!("{host} answered HTTP {status}")).into())
        };
        let doubling = ExponentialBuilder::new().with_max_times(RETRIES).build();
        let outcome = attempt
            .retry(doubling.map(|wait| asked_wait().unwrap_or(wait)))
            .when(anyhow::Error::is::<Busy>)
            .notify(|busy, wait| {
                self.progress.notice(format_args!("{busy}; trying again in {} s", wait.as_secs()));
            })
            .call();
        outcome.map_err(|error| match error.is::<Busy>() {
            true => anyhow!("{error}; try again later"),
            false => error,
        })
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

/// The wait that a reply asks for, as a number of seconds or as a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = header(headers, "retry-after")?.trim();
    value.parse().ok().map(Duration::from_secs).or_else(|| {
        let date = httpdate::parse_http_date(value).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

//! `anyorder serve`

use std::net::{IpAddr, TcpListener};

use anyhow::{Context, Result, anyhow};
use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, HOST};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};

use super::site::SiteOptions;
use crate::site::SiteFiles;
use crate::terminal;

/// Serve the web app and its model, to this machine only
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder serve --adapter my-adapter --results results
  anyorder serve --host 0.0.0.0 --weights int8")]
pub struct Serve {
    /// The port to listen on; 0 takes any that is free
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,

    /// The address to listen on; 0.0.0.0 lets a classroom in
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    host: IpAddr,

    #[command(flatten)]
    contents: SiteOptions,
}

impl Serve {
    pub fn run(self) -> Result<()> {
        let (host, port) = (self.host, self.port);
        let listener = TcpListener::bind((host, port)).map_err(|error| {
            anyhow!("cannot listen on port {port} of {host}: {error}; choose another with `--port` or `--host`")
        })?;
        // They are lent to every connection, for as long as the program runs.
        let files: &SiteFiles = Box::leak(Box::new(self.contents.assemble()?));
        if !host.is_loopback() {
            terminal::notice(
                "whoever can reach this machine can download the model and all that the site holds",
            );
        }
        terminal::print(format_args!("Serving at http://{}/", listener.local_addr()?))?;
        terminal::status("Press Ctrl-C to stop.");
        let app = axum::Router::new().fallback(async move |request| respond(&request, files, host));
        listener.set_nonblocking(true)?;
        let serving =
            async { axum::serve(tokio::net::TcpListener::from_std(listener)?, app).await };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(serving).context("the server stopped")
    }
}

fn respond(request: &Request, files: &'static SiteFiles, host: IpAddr) -> Response {
    if host.is_loopback() && !is_addressed_to_loopback(request) {
        return (StatusCode::FORBIDDEN, "Open this page as localhost or 127.0.0.1").into_response();
    }
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        return StatusCode::METHOD_NOT_ALLOWED.into_response();
    }
    let path = match request.uri().path().trim_start_matches('/') {
        "" => "index.html",
        path => path,
    };
    match files.get(path) {
        Some(body) => {
            ([(CONTENT_TYPE, media_type(path)), (CACHE_CONTROL, "no-cache")], body).into_response()
        }
        None => (StatusCode::NOT_FOUND, "Not found").into_response(),
    }
}

/// Another site could point a name of its own at this machine, and read a private model through it.
fn is_addressed_to_loopback(request: &Request) -> bool {
    request.headers().get(HOST).is_none_or(|host| {
        let host = host.to_str().unwrap_or_default();
        let name =
            host.strip_prefix('[').map_or(host.split(':').next(), |six| six.split(']').next());
        name.is_some_and(|name| {
            name == "localhost" || name.parse().is_ok_and(|own: IpAddr| own.is_loopback())
        })
    })
}

fn media_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css",
        Some("js") => "text/javascript",
        Some("json") => "application/json",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        _ => "application/octet-stream",
    }
}

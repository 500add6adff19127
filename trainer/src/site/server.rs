//! Offering a site's files over HTTP.

use std::io;
use std::net::{IpAddr, TcpListener};
use std::ops::RangeInclusive;
use std::time::Duration;

use axum::extract::Request;
use axum::http::header::{
    ACCEPT_RANGES, CACHE_CONTROL, CONTENT_RANGE, CONTENT_TYPE, HOST, IF_RANGE, RANGE,
};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio_io_timeout::TimeoutStream;

use super::SiteFiles;

/// A client is dropped once it takes this long over a request, or to accept any more of a reply.
const REQUEST_PATIENCE: Duration = Duration::from_secs(10);
const REPLY_PATIENCE: Duration = Duration::from_secs(30);

/// Serves `files` forever. It does not use `axum::serve`, which has no time limits.
pub fn run(listener: TcpListener, files: &'static SiteFiles) -> io::Result<()> {
    let host = listener.local_addr()?.ip();
    let app = axum::Router::new().fallback(async move |request| respond(&request, files, host));
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let mut stream = TimeoutStream::new(Listener::accept(&mut listener).await.0);
            stream.set_write_timeout(Some(REPLY_PATIENCE));
            tokio::spawn(
                http1::Builder::new()
                    .timer(TokioTimer::new())
                    .header_read_timeout(REQUEST_PATIENCE)
                    .serve_connection(
                        TokioIo::new(Box::pin(stream)),
                        TowerToHyperService::new(app.clone()),
                    ),
            );
        }
    })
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
    let Some(body) = files.get(path) else {
        return (StatusCode::NOT_FOUND, "Not found").into_response();
    };
    let media_type = mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream");
    let headers =
        [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "no-cache"), (ACCEPT_RANGES, "bytes")];
    let size = body.len();
    match wanted_ranges(request, size).as_deref() {
        Some([]) => {
            let whole = [(CONTENT_RANGE, format!("bytes */{size}"))];
            (StatusCode::RANGE_NOT_SATISFIABLE, whole).into_response()
        }
        Some([range]) => {
            let (first, last) = (*range.start() as usize, *range.end() as usize);
            let part = [(CONTENT_RANGE, format!("bytes {first}-{last}/{size}"))];
            (StatusCode::PARTIAL_CONTENT, headers, part, &body[first..=last]).into_response()
        }
        _ => (headers, body).into_response(),
    }
}

/// The ranges that a request asks for, which are empty if they lie outside the file. HTTP has a
/// malformed `Range` ignored, and also one under an `If-Range`, which no reply of ours can match.
fn wanted_ranges(request: &Request, size: usize) -> Option<Vec<RangeInclusive<u64>>> {
    let headers = request.headers();
    let range = headers.get(RANGE).filter(|_| size > 0 && !headers.contains_key(IF_RANGE))?;
    let ranges = http_range_header::parse_range_header(range.to_str().ok()?).ok()?;
    Some(ranges.validate(size as u64).unwrap_or_default())
}

/// Another site could point a name of its own at this machine, and read a private model through it.
fn is_addressed_to_loopback(request: &Request) -> bool {
    request.headers().get(HOST).is_none_or(|host| {
        Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
            let name = authority.host().trim_matches(['[', ']']);
            name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        })
    })
}

//! `anyorder serve`

use std::fs::File;
use std::io::{self, Read};
use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use tiny_http::{Header, Method, Request, Response, Server};

use super::fitted::FittedOptions;
use super::options::ModelOptions;
use crate::device::Device;
use crate::store::adapter::AdapterFiles;
use crate::store::site::{Content, SiteFiles};
use crate::terminal;

/// Serve the web app and its model, to this machine only
#[derive(clap::Args)]
pub struct Serve {
    /// The port to listen on; 0 takes any that is free
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,

    /// The built web app [default: web/dist of the checkout that this program was built in]
    #[arg(long, value_name = "DIR", hide_default_value = true, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../web/dist"))]
    site: PathBuf,

    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    fitted: FittedOptions,
}

impl Serve {
    pub fn run(self) -> Result<()> {
        let mut files = SiteFiles::of_app(&self.site)?;
        let adapter = self.model.adapter_or_bundled()?;
        let fitted = self.fitted.or_bundled(self.model.is_default_model())?;
        let server = Server::http((Ipv4Addr::LOCALHOST, self.port)).map_err(|error| {
            anyhow!("cannot listen on port {}: {error}; choose another with `--port`", self.port)
        })?;

        // A broken file is reported here, to the person who can mend it, and not to each visitor.
        let model = self.model.model()?;
        let loaded = model.load_model(&Device::Cpu, adapter.as_ref())?;
        for files in &fitted {
            files.check_model(&loaded)?;
            AdapterFiles::over(files.adapter.as_deref(), &model, &loaded)?;
        }
        drop(loaded);
        files.add_model(model, adapter.as_ref(), &fitted)?;

        terminal::print(format_args!("Serving at http://{}/", server.server_addr()))?;
        terminal::status("Press Ctrl-C to stop.");
        std::thread::scope(|scope| {
            for request in server.incoming_requests() {
                // A visitor who leaves in the middle of a download is no failure of ours.
                scope.spawn(|| drop(respond(request, &files)));
            }
        });
        Ok(())
    }
}

fn respond(request: Request, files: &SiteFiles) -> io::Result<()> {
    let refuse = |request: Request, status: u16, text| {
        request.respond(Response::from_string(text).with_status_code(status))
    };
    if !is_addressed_to_loopback(&request) {
        return refuse(request, 403, "Open this page as localhost or 127.0.0.1");
    }
    if !matches!(request.method(), Method::Get | Method::Head) {
        return refuse(request, 405, "Method not allowed");
    }
    let path = match request.url().split('?').next().unwrap_or_default().trim_start_matches('/') {
        "" => "index.html",
        path => path,
    };
    let (body, length): (Box<dyn Read>, _) = match files.get(path) {
        Some(Content::InMemory(bytes)) => (Box::new(&bytes[..]), bytes.len()),
        Some(Content::OnDisk(path)) => {
            let file = File::open(path)?;
            let length = file.metadata()?.len() as usize;
            (Box::new(file), length)
        }
        None => return refuse(request, 404, "Not found"),
    };
    let headers = [("Content-Type", media_type(path)), ("Cache-Control", "no-cache")];
    let headers =
        headers.iter().filter_map(|&(name, value)| Header::from_bytes(name, value).ok()).collect();
    request.respond(
        Response::new(200.into(), headers, body, Some(length), None)
            .with_chunked_threshold(usize::MAX),
    )
}

/// Another site could point a name of its own at this machine, and read a private model through it.
fn is_addressed_to_loopback(request: &Request) -> bool {
    let host = request.headers().iter().find(|header| header.field.equiv("host"));
    host.is_none_or(|host| {
        matches!(host.value.as_str().split(':').next(), Some("localhost" | "127.0.0.1"))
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

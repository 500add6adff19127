//! `anyorder serve`

use std::net::{IpAddr, TcpListener};

use anyhow::{Context, Result, anyhow};
use anyorder_shared::progress::Progress;

use crate::cli::args::SiteOptions;
use crate::cli::terminal;
use crate::site::{SiteFiles, server};

/// Serve the web app and its model, to this machine only unless `--host` says otherwise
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
    pub fn run(self, progress: &Progress) -> Result<()> {
        let (host, port) = (self.host, self.port);
        let listener = TcpListener::bind((host, port)).map_err(|error| {
            anyhow!("cannot listen on port {port} of {host}: {error}; choose another with `--port` or `--host`")
        })?;
        // The files are lent to every connection, for as long as the program runs.
        let files: &SiteFiles = Box::leak(Box::new(self.contents.assemble(progress)?));
        if !host.is_loopback() {
            terminal::notice(
                "whoever can reach this machine can download the model and all that the site holds",
            );
        }
        terminal::print(format_args!("Serving at http://{}/", listener.local_addr()?))?;
        terminal::status("Press Ctrl-C to stop.");
        server::run(listener, files).context("the server stopped")
    }
}

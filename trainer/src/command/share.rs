//! `anyorder share`

use std::path::PathBuf;

use anyhow::Result;

use super::site::SiteOptions;
use crate::store::file;
use crate::terminal;

/// What makes a Hugging Face Space of the folder.
const SPACE_CARD: &str = "---
title: anyorder
sdk: static
short_description: Does the order of the options change the answer?
---

A static site from `anyorder share`. Open `index.html` through any web server.
";

/// Write the web app as a static site, with a model, adapters and results
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder share --weights int8 --out site
  anyorder share --adapter my-adapter --fitted my-selector --results results --out site")]
pub struct Share {
    /// The new folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    #[command(flatten)]
    contents: SiteOptions,
}

impl Share {
    pub fn run(self) -> Result<()> {
        file::check_is_new(&self.out)?;
        let mut files = self.contents.assemble()?;
        files.add_page("README.md", SPACE_CARD.into());
        // GitHub Pages would otherwise run the folder through Jekyll.
        files.add_page(".nojekyll", Vec::new());
        file::write_folder(&self.out, |folder| files.write(folder))?;
        terminal::status(format_args!(
            "Wrote {:.0} MB to {}. Any web server can offer it, under any path.",
            files.bytes() as f64 / 1e6,
            self.out.display()
        ));
        Ok(())
    }
}

//! `anyorder share`

use std::path::PathBuf;

use anyhow::Result;
use anyorder_shared::progress::Progress;

use crate::cli::args::SiteOptions;
use crate::cli::terminal;
use crate::store::file;

/// The README that makes the folder a Hugging Face Space.
const SPACE_CARD: &str = "---
title: anyorder
sdk: static
short_description: Does the order of the options change the answer?
---

A static site from `anyorder share`. Open `index.html` through any web server.
";

/// The most that GitHub Pages publishes. Its limit on one file is far above the size of a part.
const PAGES_BYTES: usize = 1_000_000_000;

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
    pub fn run(self, progress: &Progress) -> Result<()> {
        file::check_is_new(&self.out)?;
        let mut files = self.contents.assemble(progress)?;
        files.add_page("README.md", SPACE_CARD.into());
        // GitHub Pages would otherwise run the folder through Jekyll.
        files.add_page(".nojekyll", Vec::new());
        file::write_folder(&self.out, |folder| files.write(folder))?;
        hosting_notice(files.bytes()).into_iter().for_each(|notice| progress.notice(notice));
        terminal::status(format_args!(
            "Wrote {:.0} MB to {}. Any web server can offer it, under any path.",
            files.bytes() as f64 / 1e6,
            self.out.display()
        ));
        Ok(())
    }
}

fn hosting_notice(bytes: usize) -> Option<String> {
    (bytes > PAGES_BYTES).then(|| {
        format!(
            "the site has {} MB, and GitHub Pages takes {} MB at most; `--weights int8` halves the model, and `--weights hub` leaves it out",
            bytes.div_ceil(1_000_000),
            PAGES_BYTES / 1_000_000
        )
    })
}

#[cfg(test)]
mod tests {
    use super::hosting_notice;

    #[test]
    fn a_site_of_more_than_a_gigabyte_is_too_large_for_github_pages() {
        assert_eq!(hosting_notice(1_000_000_000), None);
        let notice = hosting_notice(1_000_000_001).unwrap();
        assert!(notice.starts_with("the site has 1001 MB, and GitHub Pages takes 1000 MB"));
    }
}

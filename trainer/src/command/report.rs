//! `anyorder report`

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::eval::Folder;

/// Merge the shards of an evaluation, or write its report again from its records
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder report from-machine-1 from-machine-2 --out results
  anyorder report results")]
pub struct Report {
    /// Folders that `anyorder eval` wrote
    #[arg(value_name = "DIR", required = true)]
    parts: Vec<PathBuf>,

    /// The folder for the whole [default: the first DIR]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Report {
    pub fn run(self) -> Result<()> {
        let first = &self.parts[0];
        let setup = Folder::existing(first)?.setup;
        let mut records = Vec::new();
        for path in &self.parts {
            let part = Folder::existing(path)?;
            part.setup.check_same(&setup).with_context(|| {
                format!("{} and {} are parts of different runs", first.display(), path.display())
            })?;
            records.extend(part.records()?);
        }
        let out = self.out.as_ref().unwrap_or(first);
        let finished = Folder::open(out, setup)?.finish(records)?;
        super::eval::show(&finished.context("the run is not complete")?, out, self.json)
    }
}

//! `anyorder report`

use std::path::PathBuf;

use anyhow::Result;
use anyorder_shared::progress::Progress;

use crate::run::eval;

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
    pub fn run(self, progress: &Progress) -> Result<()> {
        let out = self.out.as_ref().unwrap_or(&self.parts[0]);
        super::eval::show(&eval::merge(&self.parts, out, progress)?, out, self.json)
    }
}

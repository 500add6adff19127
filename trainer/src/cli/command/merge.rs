//! `anyorder merge`

use std::path::PathBuf;

use anyhow::{Context, Result};
use anyorder_shared::progress::Progress;

use crate::cli::args::ModelOptions;
use crate::run::merge::merge;
use crate::store::file;

/// Write a model and an adapter as one Hugging Face folder
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder merge --adapter my-adapter --out my-model
  anyorder merge --adapter bundled --out my-model")]
pub struct Merge {
    /// The new folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    #[command(flatten)]
    model: ModelOptions,
}

impl Merge {
    pub fn run(self, progress: &Progress) -> Result<()> {
        let adapter = self
            .model
            .given_adapter(&[], progress)?
            .context("give the adapter with `--adapter`")?;
        file::check_is_new(&self.out)?;
        merge(&self.model.base.on_cpu(progress)?, &adapter, &self.out, progress)
    }
}

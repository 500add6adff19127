//! `anyorder merge`

use std::path::PathBuf;

use anyhow::{Context, Result};
use anyorder_shared::{Prompting, Tokenising};

use super::options::ModelOptions;
use crate::store::{file, merged};
use crate::{old_rule, terminal};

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
    pub fn run(self) -> Result<()> {
        let adapter = self.model.given_adapter()?.context("give the adapter with `--adapter`")?;
        file::check_is_new(&self.out)?;
        let files = self.model.model()?;
        merged::write(&files, &adapter, &self.out)?;
        terminal::status(format_args!("Wrote the model to {}", self.out.display()));
        if let Some(manifest) = &adapter.manifest {
            let is_framed = !manifest.framing.shots.is_empty() || manifest.framing.chat.is_some();
            terminal::notice(format_args!(
                "a model does not bring its prompt: score it with `--method {} --template {}`{}",
                manifest.method,
                manifest.template,
                if is_framed { ", and the adapter's `--shots` or `--chat`" } else { "" },
            ));
            let prompting = Prompting::new(manifest.method, manifest.template)?;
            if manifest.framing.tokenising == Tokenising::Isolated
                && old_rule::matters(&files, prompting, &manifest.framing)
            {
                terminal::notice(
                    "the adapter was trained under the old tokenising rule of format version 1, and a merged model is scored under today's",
                );
            }
        }
        Ok(())
    }
}

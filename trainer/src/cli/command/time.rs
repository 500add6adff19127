//! `anyorder time`, which is for `scripts/bench` and may change with it.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use anyorder_shared::progress::Progress;
use serde_json::json;

use super::score::{open, spec};
use crate::cli::args::{FittedOptions, Limit, ModelOptions, PromptOptions, RunOptions};
use crate::cli::terminal;
use crate::run::score::RowScorer;
use crate::store::questions::Reader;

/// Score a file after a warm-up, and print the time and the scores of each call
#[derive(clap::Args)]
pub struct Time {
    /// Question files
    #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
    data: Vec<PathBuf>,

    /// Questions per call [default: all]
    #[arg(long, value_name = "N")]
    per_call: Option<NonZeroUsize>,

    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    prompt: PromptOptions,
    #[command(flatten)]
    fitted: FittedOptions,
    #[command(flatten)]
    run: RunOptions,
}

impl Time {
    pub fn run(self, progress: &Progress) -> Result<()> {
        let mut spec = spec(&self.model, &self.prompt, &self.fitted, &self.run, progress)?;
        let reader = Reader::new(progress).for_templates([spec.template_choice()]);
        let rows = self.limit.questions(&reader, &self.data, self.run.seed)?.rows;
        let model = open(&mut spec, &self.model, &self.prompt, &self.limit, &reader, &self.run)?;
        let backend = model.backend(spec.adapter_files.as_deref())?;
        let scorer = RowScorer::new(&spec, &*backend)?;
        scorer.score(&rows[..rows.len().min(1)], |_| (), |_, _| Ok(()))?;
        for call in rows.chunks(self.per_call.map_or(usize::MAX, NonZeroUsize::get)) {
            let (started, mut results) = (Instant::now(), Vec::new());
            let keep = |_, scores| {
                results.push(scores);
                Ok(())
            };
            scorer.score(call, |_| (), keep)?;
            let seconds = started.elapsed().as_secs_f64();
            terminal::print(json!({"seconds": seconds, "results": results}))?;
        }
        Ok(())
    }
}

//! `anyorder train`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use anyorder_shared::Tokenising;

use super::files::FileOptions;
use super::options::{Limit, ModelOptions, RunOptions, share};
use super::prompt::{PromptOptions, default_framing};
use super::recipe::Overrides;
use crate::train::{self, Events, Job, Loss, Recipe, Resources};
use crate::{old_rule, terminal};

/// Fine-tune a LoRA adapter
///
/// `--method` names the layout to train on: `sbp` is the paper's treatment and `standard` its
/// control. With `--adapter`, training starts from that adapter.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder train --data arc-easy:train --epochs 1 --out my-adapter
  anyorder train --data train.jsonl --validation dev.jsonl --out my-adapter
  anyorder train --data train.jsonl --recipe paper --lr 3e-4 --batch 8 --epochs 1 --out my-adapter")]
pub struct Train {
    /// Question files with answers, folders of them, or sets of the hub such as arc-easy:train
    #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
    data: Vec<PathBuf>,

    /// The folder for the adapter, and for checkpoints until it is done
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Continue from the checkpoint in `--out`; give the same options as before
    #[arg(long)]
    resume: bool,

    /// Question files to validate on
    #[arg(long, value_name = "FILE", num_args = 1..)]
    validation: Vec<PathBuf>,

    /// Without `--validation`, the share of the data that is held out for it
    #[arg(long, value_name = "SHARE", default_value_t = 0.05, value_parser = share, conflicts_with = "validation")]
    holdout: f64,

    /// With `--json`, add every factor's gradient norm to each step
    #[arg(long, requires = "json")]
    gradient_norms: bool,

    /// The settings to start from; the options below override them
    #[arg(long, value_enum, default_value = "default", help_heading = "Recipe")]
    recipe: Recipe,

    /// What is minimised
    #[arg(long, value_enum, help_heading = "Recipe")]
    loss: Option<Loss>,

    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    prompt: PromptOptions,
    #[command(flatten)]
    resources: Resources,
    #[command(flatten)]
    files: FileOptions,
    #[command(flatten)]
    run: RunOptions,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let mut settings = self.overrides.over(self.recipe.settings());
        settings.loss = self.loss.unwrap_or(settings.loss);
        ensure!(
            self.overrides.margin.is_none() || settings.loss == Loss::Margin,
            "`--margin` is a setting of `--loss margin`"
        );
        let reader = self.files.reader();
        let data = self.limit.questions(&reader, &self.data, self.run.seed)?;
        let validation = reader.read(&self.validation)?;
        let start = self.model.given_adapter()?;
        ensure!(
            start.is_none() || self.overrides.rank.is_none(),
            "`--rank` cannot change the rank of the adapter that training starts from"
        );
        let prompting = self.prompt.prompting(start.as_ref(), None)?;
        ensure!(
            prompting.method().is_trainable(),
            "{0} has no layout of its own to train on; train with `--method standard`, and use {0} with that adapter",
            prompting.method()
        );
        let device = self.run.device()?;
        let files = self.model.model()?;
        let begun = train::begun(&self.out);
        let mut own = default_framing(start.as_ref(), None);
        if own.tokenising == Tokenising::Isolated && !begun.has_old_rule() {
            own.tokenising = Tokenising::Running;
            if old_rule::matters(&files, prompting, &own) {
                terminal::notice(
                    "the adapter was trained under the old tokenising rule of format version 1; training goes on under today's",
                );
            }
        }
        let asked = self.prompt.framing.resolve(&files, &reader, self.run.seed, begun)?;
        let job = Job {
            files: &files,
            device: &device,
            start: start.as_ref(),
            prompting,
            framing: asked.over(own, start.as_ref(), prompting)?,
            data: &data,
            validation: &validation,
            holdout: if self.validation.is_empty() { self.holdout } else { 0.0 },
            settings,
            seed: self.run.seed,
            resources: &self.resources,
        };
        let events = match (self.run.json, self.gradient_norms) {
            (false, _) => Events::None,
            (true, false) => Events::Plain,
            (true, true) => Events::WithGradientNorms,
        };
        job.run(&self.out, self.resume, events)
    }
}

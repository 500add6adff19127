//! `anyorder train`

use std::num::{NonZeroU8, NonZeroU16, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use anyorder_shared::{Adapter, Manifest, Method, Prompter};
use serde_json::json;

use super::options::{ModelOptions, PromptOptions, RunOptions};
use crate::store::file;
use crate::store::questions::Questions;
use crate::terminal;
use crate::train::{Dataset, Folder, Found, Loss, Recipe, Reporter, Run, Settings, State};

/// Fine-tune a LoRA adapter
///
/// `--method` names the layout to train on. With `--adapter`, training starts from that adapter.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder train --data train.jsonl --validation dev.jsonl --out my-adapter
  anyorder train --data train.jsonl --recipe paper --lr 3e-4 --batch 8 --epochs 1 --out my-adapter")]
pub struct Train {
    /// Question files with answers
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

    /// Save a checkpoint this often
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    checkpoint_every: u64,

    /// With `--json`, add every factor's gradient norm to each step
    #[arg(long, requires = "json")]
    gradient_norms: bool,

    #[command(flatten)]
    recipe: RecipeOptions,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    prompt: PromptOptions,
    #[command(flatten)]
    run: RunOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recipe")]
struct RecipeOptions {
    /// The settings to start from; the options below override them
    #[arg(long, value_enum, default_value = "default")]
    recipe: Recipe,

    /// What is minimised
    #[arg(long, value_enum)]
    loss: Option<Loss>,

    /// The peak learning rate
    #[arg(long, value_name = "RATE", value_parser = positive)]
    lr: Option<f64>,

    /// Questions per step
    #[arg(long, value_name = "N")]
    batch: Option<NonZeroUsize>,

    /// Passes over the data
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroU16>,

    /// The LoRA rank; alpha is twice that
    #[arg(long, value_name = "N")]
    rank: Option<NonZeroU8>,

    /// The share of a factor's inputs that is dropped
    #[arg(long, value_name = "SHARE", value_parser = share)]
    dropout: Option<f64>,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let settings = self.recipe.settings();
        let data = self.run.questions(&self.data)?;
        let validation = Questions::read(&self.validation)?;
        let start = self.model.given_adapter()?;
        ensure!(
            start.is_none() || self.recipe.rank.is_none(),
            "`--rank` cannot change the rank of the adapter that training starts from"
        );
        let prompting = self.prompt.prompting(start.as_ref())?;
        ensure!(
            prompting.method() != Method::Vote,
            "vote has no layout of its own to train on; train with `--method standard`, and vote with that adapter"
        );
        let device = self.run.device()?;
        let files = self.model.model()?;
        let adapter = match &start {
            Some(start) => start.parse(&files)?,
            None => Adapter::untrained(&files.config, settings.lora, self.run.seed),
        };

        let holdout = if self.validation.is_empty() { self.holdout } else { 0.0 };
        let mut record = json!({
            "data": data.sources,
            "validation": validation.sources,
            "holdout": holdout,
            "limit": self.run.limit,
            "seed": self.run.seed,
            "keep_order": self.prompt.keep_order,
            "start_adapter_sha256": start.as_ref().map(|start| file::sha256(&start.weights)),
            "settings": settings,
        });
        if start.is_some() {
            // The factors keep the shapes that they came with.
            record["settings"]["lora"].take();
        }
        let prompter = Prompter::new(&files.config, &files.tokenizer, prompting);
        let dataset =
            Dataset::new(data, validation, holdout, prompter, settings.recipe, self.run.seed)?;

        let learner = files.load(|config, weights| device.load_learner(config, weights))?;
        if let Some(start) = &start {
            start.apply(&adapter, learner.model())?;
        }
        let manifest = Manifest::new(
            learner.model().fingerprint(),
            prompting.method(),
            prompting.template(),
            record,
        );
        let folder = Folder::claim(&self.out, manifest)?;
        let mut state = State::new(adapter);
        if folder.restore(self.resume, &mut state)? == Found::Adapter {
            terminal::status(format_args!("{} is finished already.", self.out.display()));
            return Ok(());
        }

        terminal::status(format_args!(
            "Training {} values on {device}: {} layout, {}, {} tokens an epoch",
            state.adapter.values().len(),
            prompting.method(),
            terminal::count(dataset.training.len(), "question"),
            dataset.tokens(),
        ));
        let run = Run {
            learner: &learner,
            dataset: &dataset,
            settings: &settings,
            folder: &folder,
            seed: self.run.seed,
            checkpoint_every: Duration::from_secs(self.checkpoint_every),
        };
        let reporter = Reporter::new(state.step, run.steps(), self.run.json, self.gradient_norms);
        run.train(&mut state, reporter)?;
        folder.finish(&state, &files.name, settings.dropout)?;
        terminal::status(format_args!("Wrote the adapter to {}", self.out.display()));
        Ok(())
    }
}

impl RecipeOptions {
    fn settings(&self) -> Settings {
        let mut settings = self.recipe.settings();
        settings.loss = self.loss.unwrap_or(settings.loss);
        settings.lr = self.lr.unwrap_or(settings.lr);
        settings.batch = self.batch.map_or(settings.batch, NonZeroUsize::get);
        settings.epochs = self.epochs.map_or(settings.epochs, |epochs| epochs.get().into());
        settings.dropout = self.dropout.unwrap_or(settings.dropout);
        if let Some(rank) = self.rank {
            settings.lora.rank = rank.get().into();
            settings.lora.alpha = 2.0 * f32::from(rank.get());
        }
        settings
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..1.0).contains(value))
        .ok_or("give a number from 0 to below 1")
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_normal() && *value > 0.0)
        .ok_or("give a number above 0")
}

//! A run from its inputs to its folder.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use anyorder_shared::{Adapter, Framing, Manifest, Model, Prompter, Prompting};
use serde_json::{Value, json};

use super::folder::{Folder, Found};
use super::replicas::{Objective, Replicas};
use super::tuning::Tuning;
use super::{Dataset, Diverged, Events, Keep, Reporter, Run, Settings, State, optimizer};
use crate::device::Device;
use crate::store::adapter::AdapterFiles;
use crate::store::file;
use crate::store::model::ModelFiles;
use crate::store::questions::Questions;
use crate::terminal;

pub struct Job<'a> {
    pub files: &'a ModelFiles,
    pub device: &'a Device,
    pub start: Option<&'a AdapterFiles>,
    pub prompting: Prompting,
    pub framing: Framing,
    pub data: &'a Questions,
    pub validation: &'a Questions,
    /// The share of `data` that joins `validation`.
    pub holdout: f64,
    pub settings: Settings,
    pub seed: u64,
    pub resources: &'a Resources,
}

/// How a run uses the machine. These may change when it is resumed.
#[derive(clap::Args)]
#[command(next_help_heading = "Resources")]
pub struct Resources {
    /// Split a batch into passes of about N tokens and add their gradients [default: 768 on the
    /// CPU, 2048 on a GPU]
    #[arg(long, value_name = "N")]
    pass_tokens: Option<std::num::NonZeroUsize>,

    /// Recompute activations in the backward pass: less memory, more time
    #[arg(long)]
    recompute: bool,

    /// Share each batch among N copies of the model, a GPU each
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=64))]
    replicas: u8,

    /// Save a checkpoint this often
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    checkpoint_every: u64,
}

impl Job<'_> {
    pub fn run(&self, out: &Path, resume: bool, events: Events) -> Result<()> {
        let Self { files, device, ref settings, resources, seed, .. } = *self;
        let count = resources.replicas.into();
        device.check_replicas(count)?;
        let width = files.config.width();
        ensure!(
            self.start.is_some() || settings.lora.rank <= width.max(256),
            "a rank of {} is more than the model's width of {width} can use; lower `--rank`",
            settings.lora.rank
        );
        let adapter = match self.start {
            Some(start) => start.parse(files)?,
            None => Adapter::untrained(&files.config, settings.lora, seed),
        };
        let prompter = Prompter::new(&files.config, &files.tokenizer, self.prompting);
        let dataset = Dataset::new(self, prompter.framed(&self.framing))?;
        ensure!(
            settings.keep == Keep::Last || !dataset.validation.is_empty(),
            "there is no validation question to tell the best adapter by; give `--validation`, or a larger `--holdout`"
        );
        if settings.validate_every.is_some() && dataset.validation.is_empty() {
            terminal::notice("there is no validation question, so `--validate-every` does nothing");
        }

        let load = |index| {
            let learner = files.load(
                |config, weights| device.load_learner(config, weights, [index, count]),
                |learner| learner.model().digest(),
            )?;
            let learner = learner
                .pass_tokens(resources.pass_tokens.map(Into::into))
                .recompute(resources.recompute);
            learner.check_memory(&adapter, &dataset.longest(settings.batch.div_ceil(count)))?;
            Ok(learner)
        };
        Replicas::with(count, Objective { dataset: &dataset, settings }, load, |replicas| {
            if let Some(start) = self.start {
                start.apply(&adapter, replicas.model())?;
            }
            let folder = Folder::claim(out, self.manifest(replicas.model())?)?;
            let mut state = State::new(adapter.values().len(), adapter.clone());
            if folder.restore(resume, &mut state)? == Found::Adapter {
                terminal::status(format_args!("{} is finished already.", out.display()));
                return Ok(());
            }
            terminal::status(format_args!(
                "Training {} values on {device}: {} layout, {}, {} tokens an epoch",
                state.learned.values().len(),
                self.prompting.method(),
                terminal::count(dataset.training.len(), "question"),
                dataset.tokens(),
            ));
            let task = Tuning {
                replicas,
                dataset: &dataset,
                settings,
                folder: &folder,
                checkpoint_every: Duration::from_secs(resources.checkpoint_every),
                saved_at: Instant::now().into(),
            };
            let Settings { lr, batch, epochs, validate_every, keep, .. } = *settings;
            let schedule = optimizer::schedule;
            let run = Run {
                task,
                lr,
                schedule,
                batch,
                epochs,
                validate_every,
                keep,
                patience: None,
                seed,
            };
            let factors = state.learned.factor_ranges().collect();
            let reporter = Reporter::new(state.step(), run.steps(), events, factors);
            ensure!(state.step() <= run.steps(), "the checkpoint has more steps than its run");
            let questions = dataset.training.len();
            match run.train(&mut state, reporter) {
                Ok(()) => folder.finish(state, self, questions),
                Err(error) if error.is::<Diverged>() => {
                    let Some(path) = folder.rescue(state, self, questions)? else {
                        return Err(error);
                    };
                    let path = path.display();
                    bail!(
                        "{error:#}. Meanwhile the last checkpoint's adapter is in {path}, and `--adapter` starts from it"
                    )
                }
                Err(error) => Err(error),
            }
        })
    }

    fn manifest(&self, base: &Model) -> Result<Manifest> {
        let mut record = json!({
            "data": self.data.sources,
            "validation": self.validation.sources,
            "holdout": self.holdout,
            "rows": self.data.rows.len(),
            "seed": self.seed,
            "keep_order": self.prompting.keeps_order(),
            "start_adapter_sha256": self.start.map(|start| file::sha256(&start.weights)),
            "config_and_tokenizer_sha256": self.files.config_and_tokenizer_sha256()?,
            "precision": self.device.precision(),
            "settings": self.settings,
            "resources": {
                "device": self.device.to_string(),
                "pass_tokens": self.resources.pass_tokens,
                "replicas": self.resources.replicas,
            },
        });
        if self.start.is_some() {
            // The factors keep the shapes that they came with.
            record["settings"]["lora"] = Value::Null;
        }
        let (method, template) = (self.prompting.method(), self.prompting.template());
        let mut manifest = Manifest::new(base.fingerprint(), method, template, record);
        manifest.base_digest = base.digest().map(Into::into);
        manifest.framing = self.framing.clone();
        Ok(manifest)
    }
}

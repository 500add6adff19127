//! `anyorder fit`

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use anyorder_shared::{Difference, Fitted, Method, Prompting, Template};

use super::files::FileOptions;
use super::options::{Limit, ModelOptions, RunOptions, one_of, positive, share};
use super::prompt::{FramingOptions, default_framing, default_template, training_mismatch};
use crate::fit::{Job, Settings, describe};
use crate::store::begun::Begun;
use crate::terminal;
use crate::train::Events;

const METHODS: &[Method] =
    &[Method::Ember, Method::Direct, Method::Pride, Method::Unibias, Method::Calibration];

/// Fit a method to a frozen model, for `--fitted`
///
/// `ember` first has the model answer every question in every order. That table is cached, so a run
/// that was stopped goes on, and other settings reuse it. It also fits its control, `direct`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder fit ember --data train.jsonl --template letters --out my-selector
  anyorder fit ember --data dev.jsonl --adapter my-adapter --smooth --out my-selector
  anyorder fit pride --data train.jsonl --limit 200 --out my-priors")]
pub struct Fit {
    #[arg(value_parser = one_of(METHODS, Method::name, Method::summary))]
    method: Method,

    /// Question files, folders or sets of the hub. `pride` needs no answers in them, and `calibration` no files
    #[arg(long, value_name = "FILE", num_args = 1..)]
    #[arg(required_if_eq_any = [("method", "ember"), ("method", "direct"), ("method", "pride"), ("method", "unibias")])]
    data: Vec<PathBuf>,

    /// The folder for what is fitted
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// The prompt's wording [default: the adapter's own, else list, or letters where the method
    /// needs them]
    #[arg(long, value_parser = one_of(Template::ALL, Template::name, Template::summary))]
    template: Option<Template>,

    /// For unibias, the questions per right letter [default: 20]
    #[arg(long, value_name = "N")]
    support: Option<NonZeroU16>,

    /// Changes nothing, since a run always resumes; taken for those who know it from `train`
    #[arg(long, hide = true)]
    resume: bool,

    #[command(flatten)]
    limit: Limit,

    /// Question files that decide when to stop
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "Selector")]
    validation: Vec<PathBuf>,

    /// Without `--validation`, the share of the data that is held out for it [default: 0.15]
    #[arg(long, value_name = "SHARE", value_parser = share, conflicts_with = "validation", help_heading = "Selector")]
    holdout: Option<f64>,

    #[command(flatten)]
    selector: SelectorOptions,
    #[command(flatten)]
    ablations: Ablations,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    framing: FramingOptions,
    #[command(flatten)]
    files: FileOptions,
    #[command(flatten)]
    run: RunOptions,
}

#[derive(Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Selector")]
pub struct SelectorOptions {
    /// The learning rate [default: 3e-4]
    #[arg(long, value_name = "RATE", value_parser = positive)]
    lr: Option<f64>,

    /// Questions per step [default: 32]
    #[arg(long, value_name = "N")]
    batch: Option<NonZeroUsize>,

    /// The most passes over the data [default: 12]
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroU16>,

    /// Stop after N epochs without a better validation [default: 4]
    #[arg(long, value_name = "N")]
    patience: Option<NonZeroU16>,

    /// The network's channels; 256 comes near the paper's size [default: 64]
    #[arg(long, value_name = "N")]
    width: Option<usize>,

    /// How many of an option's last tokens are read [default: 16]
    #[arg(long, value_name = "N")]
    option_tokens: Option<usize>,

    /// How many of a question's last tokens are read [default: 48]
    #[arg(long, value_name = "N")]
    question_tokens: Option<usize>,

    /// Where tables are kept [default: anyorder/tables in your cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

#[derive(Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Variants of ember")]
struct Ablations {
    /// Weigh the orders by a softmax, in place of the straight-through choice
    #[arg(long)]
    smooth: bool,

    /// Compare two options by subtraction, in place of cross-attention
    #[arg(long)]
    subtraction: bool,

    /// The weight of the divergence loss; 0 leaves it out [default: 1]
    #[arg(long, value_name = "GAMMA", value_parser = weight)]
    divergence: Option<f64>,

    /// How much less each further pair of slots counts, between 0 and 1 [default: 0.5]
    #[arg(long, value_name = "LAMBDA", visible_alias = "lambda")]
    decay: Option<f64>,
}

impl SelectorOptions {
    pub fn over(&self, mut settings: Settings) -> Result<Settings> {
        let whole = |number: NonZeroU16| usize::from(number.get());
        settings.lr = self.lr.unwrap_or(settings.lr);
        settings.batch = self.batch.map_or(settings.batch, NonZeroUsize::get);
        settings.epochs = self.epochs.map_or(settings.epochs, whole);
        settings.patience = self.patience.map_or(settings.patience, whole);
        let network = &mut settings.network;
        network.width = self.width.unwrap_or(network.width);
        network.option_tokens = self.option_tokens.unwrap_or(network.option_tokens);
        network.question_tokens = self.question_tokens.unwrap_or(network.question_tokens);
        network.check()?;
        Ok(settings)
    }

    pub fn cache(&self) -> Result<PathBuf> {
        (self.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("anyorder/tables"))))
            .context("there is no cache folder for the tables; give `--cache DIR`")
    }
}

impl Fit {
    pub fn run(self) -> Result<()> {
        let (method, settings) = (self.method, self.settings()?);
        if method == Method::Calibration && !self.data.is_empty() {
            terminal::notice("calibration asks questions without content, so `--data` is not used");
        }
        let paths = if method == Method::Calibration { &[] } else { &self.data[..] };
        let reader = self.files.reader();
        let data = self.limit.questions(&reader, paths, self.run.seed)?;
        let validation = reader.read(&self.validation)?;
        let adapter = self.model.given_adapter()?;
        let template =
            self.template.unwrap_or_else(|| default_template(method, adapter.as_ref(), None));
        let prompting = Prompting::new(method, template)?;
        if method != Method::Direct {
            training_mismatch(adapter.as_ref(), Method::Standard, template)
                .into_iter()
                .for_each(terminal::notice);
        }
        let (device, files) = (self.run.device()?, self.model.model()?);
        let begun = Begun::in_file(&self.out.join(Fitted::MANIFEST_FILE));
        let asked = self.framing.resolve(&files, &reader, self.run.seed, begun)?;
        let job = Job {
            files: &files,
            device: &device,
            framing: &asked.over(
                default_framing(adapter.as_ref(), None),
                adapter.as_ref(),
                prompting,
            )?,
            model: &files.load_model(&device, adapter.as_ref())?,
            adapter: adapter.as_ref(),
            method,
            template,
            data: &data,
            validation: &validation,
            settings,
            seed: self.run.seed,
            cache: &self.selector.cache()?,
            events: Events::None,
        };
        let fitted = job.run(&self.out)?;
        if self.run.json {
            return terminal::print(serde_json::to_string::<Fitted>(&fitted)?);
        }
        terminal::print(describe(&fitted))
    }

    fn settings(&self) -> Result<Settings> {
        let (method, ablations) = (self.method, &self.ablations);
        let selects = self.selector
            != SelectorOptions { cache: self.selector.cache.clone(), ..Default::default() }
            || self.holdout.is_some()
            || !self.validation.is_empty();
        ensure!(
            !selects || !method.needs_letters(),
            "{method} has no selector, so it takes none of a selector's options"
        );
        ensure!(
            *ablations == Ablations::default() || method == Method::Ember,
            "{method} takes none of ember's variants"
        );
        ensure!(
            self.support.is_none() || method == Method::Unibias,
            "`--support` is a setting of unibias"
        );

        let mut settings = Settings::default();
        settings.holdout = self.holdout.unwrap_or(settings.holdout);
        settings.support = self.support.map_or(settings.support, |support| support.get().into());
        settings.objective.smooth = ablations.smooth;
        settings.objective.divergence =
            ablations.divergence.unwrap_or(settings.objective.divergence);
        settings.network.decay = ablations.decay.unwrap_or(settings.network.decay);
        if ablations.subtraction {
            settings.network.difference = Difference::Subtraction;
        }
        self.selector.over(settings)
    }
}

fn weight(text: &str) -> Result<f64, &'static str> {
    positive(text).or(share(text)).map_err(|_| "give a number of 0 or more")
}

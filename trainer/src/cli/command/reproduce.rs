//! `anyorder reproduce`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use anyorder_shared::progress::Progress;
use anyorder_shared::{Method, Template};

use crate::cli::args::{
    BaseModel, DataSeed, FileOptions, FramingOptions, ModelOptions, Overrides, ResourceOptions,
    RunOptions, SelectorOptions, TemplateArgument,
};
use crate::cli::table::aligned;
use crate::cli::terminal;
use crate::report::{self, Table};
use crate::run::LoadedSpec;
use crate::run::dir::{EarlierRun, SETUP};
use crate::run::reproduce::{Size, ember, sbp};
use crate::run::train::Recipe;
use crate::store::questions::Reader;

/// Run a paper's experiments on a model of your choice
#[derive(clap::Subcommand)]
#[command(after_help = "Examples:
  anyorder reproduce sbp --out paper
  anyorder reproduce ember --out paper")]
pub enum Reproduce {
    Sbp(Box<Sbp>),
    Ember(Box<Ember>),
}

/// Order Independence With Finetuning: train its adapters, and test the paper's claims
///
/// A run that was stopped goes on when the same command is given again.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder reproduce sbp --out paper
  anyorder reproduce sbp --data benchmarks --model meta-llama/Llama-2-7b-hf --size full --precision bf16 --out paper
  anyorder reproduce sbp --train ours.jsonl --test theirs.jsonl --text book.txt --out paper")]
pub struct Sbp {
    /// A folder in which MMLU's *_test.csv files, ARC-Challenge-Test.jsonl, CommonsenseQA's
    /// dev_rand_split.jsonl and wiki.test.raw lie, up to three levels down [default: the hub's copies]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,

    #[command(flatten)]
    scope: Scope,

    /// Question files to train on in place of MMLU; a tenth is held out for testing
    #[arg(long, value_name = "FILE", num_args = 1..)]
    train: Vec<PathBuf>,

    /// Test sets in place of ARC and CommonsenseQA, a file each
    #[arg(long, value_name = "FILE", num_args = 1..)]
    test: Vec<PathBuf>,

    /// Plain text in place of WikiText
    #[arg(long, value_name = "FILE")]
    text: Option<PathBuf>,

    /// The prompt's wording, by name or as a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = "list")]
    #[arg(value_parser = TemplateArgument::among(&[Template::List, Template::Paper]))]
    template: TemplateArgument,

    /// The settings to start from, except for the loss
    #[arg(long, value_enum, default_value = "paper", help_heading = "Recipe")]
    recipe: Recipe,

    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    model: BaseModel,
    #[command(flatten)]
    framing: FramingOptions,
    #[command(flatten)]
    resources: ResourceOptions,
    #[command(flatten)]
    files: FileOptions,
    #[command(flatten)]
    run: RunOptions,
}

/// Embracing Positional Bias: fit EMBER and its baselines, and test the paper's claims
///
/// Two defaults of a selector are `--batch 8 --epochs 6` at the CPU size, and one is `--width 256` at
/// the full size. A run that was stopped goes on when the same command is given again.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder reproduce ember --out paper
  anyorder reproduce ember --data benchmarks --model meta-llama/Llama-2-7b-hf --size full --precision bf16 --out paper")]
pub struct Ember {
    /// A folder in which MMLU's *_test.csv files and ARC-Challenge-Train.jsonl, -Dev.jsonl and
    /// -Test.jsonl lie, up to three levels down [default: the hub's copies]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,

    #[command(flatten)]
    scope: Scope,

    /// The prompt's wording, by name or as a TOML file. It must have letters
    #[arg(long, value_name = "NAME|FILE", default_value = "letters")]
    #[arg(value_parser = TemplateArgument::among(&[Template::Letters]))]
    template: TemplateArgument,

    #[command(flatten)]
    selector: SelectorOptions,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    framing: FramingOptions,
    #[command(flatten)]
    run: RunOptions,
}

#[derive(clap::Args)]
struct Scope {
    /// The folder for every stage, and for the report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// How much is run
    #[arg(long, value_enum, default_value = "cpu")]
    size: Size,

    /// Use at most N rows for each purpose
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,

    #[command(flatten)]
    data_seed: DataSeed,
}

impl Reproduce {
    pub fn run(self, progress: &Progress) -> Result<()> {
        match self {
            Self::Sbp(paper) => paper.run(progress),
            Self::Ember(paper) => paper.run(progress),
        }
    }
}

impl Sbp {
    fn run(self, progress: &Progress) -> Result<()> {
        let Scope { size, limit, ref out, .. } = self.scope;
        let data_seed = self.scope.data_seed.or(self.run.seed);
        let mut spec =
            LoadedSpec::new(Method::Sbp, None, None).worded(Some(&self.template.load()?))?;
        let reader = self.files.reader(progress).for_templates([spec.template_choice()]);
        let inputs = sbp::Inputs::gather(
            &reader,
            self.data.as_deref(),
            &self.train,
            &self.test,
            self.text.as_deref(),
        )?;
        let model = self.model.local(&self.run, progress)?;
        spec.seed = self.run.seed;
        let framing = self.framing.change(&reader, data_seed, self.scope.earlier_run())?;
        framing.apply(&mut spec, Some(&model.files), progress)?;
        let experiment = sbp::Experiment {
            model: &model,
            spec: &spec,
            data_seed,
            settings: self.overrides.over(sbp::settings(size, self.recipe)),
            amounts: sbp::Amounts::new(size, limit.map(Into::into)),
            resources: &self.resources.resources(),
            out,
            progress,
        };
        let summary = experiment.run(&inputs)?;
        let tables = [summary.claims.overall(), summary.perplexity_table()];
        self.scope.show(
            self.run.json.then_some(&summary),
            &tables,
            "Leads are in points and rises in percent",
        )
    }
}

impl Ember {
    fn run(self, progress: &Progress) -> Result<()> {
        let Scope { size, limit, ref out, .. } = self.scope;
        let (data_seed, template) = (self.scope.data_seed.or(self.run.seed), self.template.load()?);
        let reader = Reader::new(progress).for_templates([template.clone()]);
        let settings = self.selector.over(ember::settings(size))?;
        let amounts = ember::Amounts::new(size, limit.map(Into::into));
        let inputs = ember::Inputs::gather(self.data.as_deref(), &amounts, &reader)?;
        let adapter = self.model.given_adapter(&self.scope.earlier_run().adapters, progress)?;
        if size != Size::Cpu && adapter.is_none() && self.model.base.is_default() {
            progress.notice(
                "the default model is at chance with letters, unlike the paper's; give a larger `--model`, or an `--adapter` that was trained with `--method standard --template letters`",
            );
        }
        let mut spec = LoadedSpec::new(Method::Ember, adapter, None).worded(Some(&template))?;
        spec.seed = self.run.seed;
        // The baselines need letters, and should not fail after the first fitting.
        spec.with(Method::Pride, None, None)?;
        let model = self.model.base.local(&self.run, progress)?;
        let framing = self.framing.change(&reader, data_seed, self.scope.earlier_run())?;
        framing.apply(&mut spec, Some(&model.files), progress)?;
        let experiment = ember::Experiment {
            model: &model,
            spec: &spec,
            data_seed,
            settings,
            amounts,
            cache: &self.selector.cache()?,
            out,
            progress,
        };
        let summary = experiment.run(&inputs)?;
        self.scope.show(
            self.run.json.then_some(&summary),
            &[summary.claims.overall()],
            "Leads are in points",
        )
    }
}

impl Scope {
    fn earlier_run(&self) -> EarlierRun {
        EarlierRun::in_file(&self.out.join(SETUP))
    }

    fn show(
        &self,
        json: Option<&impl serde::Serialize>,
        tables: &[Table],
        units: &str,
    ) -> Result<()> {
        match json {
            Some(summary) => terminal::print(serde_json::to_string(summary)?)?,
            None => (tables.iter())
                .try_for_each(|table| terminal::print(format_args!("\n{}", aligned(table))))?,
        }
        let page = self.out.join(report::PAGE);
        terminal::closing(format_args!(
            "{units}, with 95% intervals. The report is {}",
            page.display()
        ));
        Ok(())
    }
}

//! `anyorder reproduce`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use anyorder_shared::Template;

use super::options::{BaseModel, RunOptions, one_of};
use super::prompt::FramingOptions;
use super::recipe::Overrides;
use crate::reproduce::sbp::{Experiment, Inputs, Size};
use crate::train::{Recipe, Resources};
use crate::{report, terminal};

const TEMPLATES: &[Template] = &[Template::List, Template::Paper];

/// Run a paper's experiments on a model of your choice
#[derive(clap::Subcommand)]
pub enum Reproduce {
    Sbp(Sbp),
}

/// Order Independence With Finetuning: train five adapters, and test the paper's claims
///
/// A run that was stopped goes on when the same command is given again.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder reproduce sbp --data benchmarks --out paper
  anyorder reproduce sbp --data benchmarks --model meta-llama/Llama-2-7b-hf --size full --precision bf16 --out paper
  anyorder reproduce sbp --train ours.jsonl --test theirs.jsonl --text book.txt --out paper")]
pub struct Sbp {
    /// A folder in which MMLU's *_test.csv files, ARC-Challenge-Test.jsonl, CommonsenseQA's
    /// dev_rand_split.jsonl and wiki.test.raw lie, up to three levels down
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,

    /// The folder for the adapters, the tests and the report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// How much is run
    #[arg(long, value_enum, default_value = "cpu")]
    size: Size,

    /// Use at most N rows for each purpose
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,

    /// Question files to train on in place of MMLU; a tenth is held out for testing
    #[arg(long, value_name = "FILE", num_args = 1..)]
    train: Vec<PathBuf>,

    /// Test sets in place of ARC and CommonsenseQA, a file each
    #[arg(long, value_name = "FILE", num_args = 1..)]
    test: Vec<PathBuf>,

    /// Plain text in place of WikiText
    #[arg(long, value_name = "FILE")]
    text: Option<PathBuf>,

    /// The prompt's wording
    #[arg(long, default_value_t, value_parser = one_of(TEMPLATES, Template::name, Template::summary))]
    template: Template,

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
    resources: Resources,
    #[command(flatten)]
    run: RunOptions,
}

impl Reproduce {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Sbp(paper) => paper.run(),
        }
    }
}

impl Sbp {
    fn run(self) -> Result<()> {
        let inputs =
            Inputs::gather(self.data.as_deref(), &self.train, &self.test, self.text.as_deref())?;
        let (device, files) = (self.run.device()?, self.model.open()?);
        let experiment = Experiment {
            device: &device,
            files: &files,
            framing: self.framing.resolve(&files, self.run.seed)?.over(None),
            template: self.template,
            settings: self.overrides.over(self.size.settings(self.recipe)),
            amounts: self.size.amounts(self.limit.map(Into::into)),
            seed: self.run.seed,
            resources: &self.resources,
            out: &self.out,
        };
        let findings = experiment.run(&inputs)?;
        if self.run.json {
            terminal::print(serde_json::to_string(&findings)?)?;
        } else {
            for table in [findings.overall(), findings.fluency()] {
                terminal::print(format_args!("\n{}", table.terminal()))?;
            }
        }
        terminal::status(format_args!(
            "\nLeads are in points and rises in percent, with 95% intervals. The report is {}",
            self.out.join(report::PAGE).display()
        ));
        Ok(())
    }
}

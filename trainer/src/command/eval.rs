//! `anyorder eval`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::entries::EntryOptions;
use super::files::FileOptions;
use super::options::{BaseModel, Limit, RunOptions};
use super::prompt::{FramingOptions, training_mismatch};
use crate::eval::{Entry, Evaluation, Finished, Shard};
use crate::store::begun::Begun;
use crate::store::questions::Questions;
use crate::store::same_run::SETUP;
use crate::{report, terminal};

/// Compare methods and adapters across the orders of the options
///
/// Every method runs with every adapter and template. A run that was stopped goes on when the same
/// command is given again.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder eval --data quiz.jsonl --method standard,sbp,vote --out results
  anyorder eval --data quiz.jsonl --method standard+none,sbp+my-adapter --out results
  anyorder eval --data quiz.jsonl --method standard,vote,ember,direct --fitted my-selector --out results
  anyorder eval --data mmlu:test --shard $SLURM_ARRAY_TASK_ID/8 --out results")]
pub struct Eval {
    /// Question files, folders of them, or sets of the hub such as arc-easy:test
    #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
    data: Vec<PathBuf>,

    /// The folder for the records, the summary and the report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// The most orders of a question: the given one, its reverse, and a seeded sample
    #[arg(long, value_name = "N", default_value_t = 24)]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=720))]
    orders: u16,

    /// Do part I of N; number the parts from 0 or from 1. Parts with one `--out` merge by
    /// themselves, and `anyorder report` merges others
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    /// Changes nothing, since a run always resumes; taken for those who know it from `train`
    #[arg(long, hide = true)]
    resume: bool,

    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    entries: EntryOptions,
    #[command(flatten)]
    model: BaseModel,
    #[command(flatten)]
    framing: FramingOptions,
    #[command(flatten)]
    files: FileOptions,
    #[command(flatten)]
    run: RunOptions,
}

impl Eval {
    pub fn run(self) -> Result<()> {
        let reader = self.files.reader();
        let questions = self.limit.questions(&reader, &self.data, self.run.seed)?;
        let mut entries = self.entries.resolve(self.run.seed)?;
        notice_training(&entries, &questions);
        let device = self.run.device()?;
        let files = self.model.open()?;
        let begun = Begun::in_file(&self.out.join(SETUP));
        let asked = self.framing.resolve(&files, &reader, self.run.seed, begun)?;
        for Entry { framing, adapter, prompting, .. } in &mut entries {
            *framing = asked.over(framing.clone(), adapter.as_deref(), *prompting)?;
        }
        let entries = Entry::named(entries)?;
        let evaluation = Evaluation {
            files: &files,
            device: &device,
            base: &files.load_model(&device, None)?,
            questions: &questions,
            entries: &entries,
            orders: self.orders.into(),
            seed: self.run.seed,
        };
        match evaluation.run(&self.out, self.shard.unwrap_or(Shard::WHOLE))? {
            Some(finished) => show(&finished, &self.out, self.run.json),
            None => Ok(()),
        }
    }
}

/// What an entry was trained on can make its figures look better or worse than its method is.
fn notice_training(entries: &[Entry], questions: &Questions) {
    let mut notices = BTreeSet::new();
    for Entry { adapter, fitted, prompting, .. } in entries {
        notices.extend(adapter.as_ref().and_then(|own| own.overlap(&questions.rows)));
        notices.extend(match fitted {
            Some(own) => own.overlap(&questions.rows),
            None => training_mismatch(adapter.as_deref(), prompting.method(), prompting.template()),
        });
    }
    notices.into_iter().for_each(terminal::notice);
}

pub fn show(finished: &Finished, out: &Path, json: bool) -> Result<()> {
    let summary = &finished.summary;
    if json {
        terminal::print(serde_json::to_string(summary)?)?;
    } else {
        terminal::print(report::tables::overview(summary).terminal())?;
        let apart = report::tables::positional(summary);
        if !apart.rows.is_empty() {
            terminal::print(format_args!("\n{}", apart.terminal()))?;
        }
    }
    terminal::status(format_args!(
        "{}; rates in percent, accuracy with its 95% interval. The report is {}",
        terminal::count(summary.questions, "question"),
        out.join(report::PAGE).display()
    ));
    Ok(())
}

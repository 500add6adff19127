//! The papers' experiments, a folder for each.
//!
//! Each stage is a run of `train`, `fit` or `eval` in a folder of its own, and resumes as those do.

mod claim;
pub mod ember;
mod forecast;
pub mod sbp;
mod search;

use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Result};
use anyorder_shared::progress::{Event, Progress};
use serde::Serialize;
use serde_json::{Value, json};

use super::dir::{RunDir, RunRecord, SETUP, without};
use super::eval::{Evaluation, Finished, Shard};
use crate::backend::{LocalModel, Provider};
use crate::store::file;
use crate::store::questions::Questions;

const VERSION: u32 = 2;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Size {
    /// A sample that ends within an hour on two cores, with the default model
    Cpu,
    /// Fewer experiments, on enough questions to decide a lead of three points
    Medium,
    /// All questions, and the paper's settings
    Full,
}

struct Stages<'a> {
    done: usize,
    all: usize,
    progress: &'a Progress,
}

impl Stages<'_> {
    fn announce(&mut self, name: impl Display) {
        self.done += 1;
        let name = &name.to_string();
        self.progress.tell(Event::Stage { number: self.done, stages: self.all, name });
    }
}

/// The content of an experiment's `run.json`.
#[derive(Serialize)]
struct Setup(Value);

impl RunRecord for Setup {
    const FILE: &str = SETUP;

    fn read(folder: &Path) -> Result<Self> {
        file::parse_versioned(&file::read(&folder.join(SETUP))?, VERSION).map(Self)
    }

    fn identity(&self) -> Value {
        without(self.0.clone(), &["model"])
    }
}

/// Begins or resumes an experiment that has these `settings`, and returns its `run.json`.
fn begin(out: &Path, model: &LocalModel, settings: Value) -> Result<Value> {
    let parts = [json!({"version": VERSION}), json!(model.record()?), settings];
    let setup = parts.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect();
    Ok(RunDir::shared(out).begin(Setup(setup), &crate::report::OUTPUTS)?.0)
}

fn described(questions: &Questions) -> Value {
    json!({"rows": questions.rows.len(), "data": questions.sources})
}

fn test(evaluation: &Evaluation, out: &Path, name: &str) -> Result<Finished> {
    let finished = evaluation.run(&out.join("tests").join(name), Shard::WHOLE)?;
    finished.with_context(|| format!("the test on {name} is not complete"))
}

//! The papers' experiments, a folder for each.
//!
//! Each stage is a run of `train`, `fit` or `eval` in a folder of its own, and resumes as those do.

mod claim;
pub mod ember;
pub mod sbp;
mod search;

use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Result};
use anyorder_shared::Model;
use serde_json::{Value, json};

use crate::eval::{Evaluation, Finished, Shard};
use crate::store::model::ModelFiles;
use crate::store::questions::Questions;
use crate::store::same_run;
use crate::terminal;

const VERSION: u32 = 2;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Size {
    /// A sample that ends within an hour on two cores, with the default model
    Cpu,
    /// All questions, and the paper's settings
    Full,
}

struct Stages {
    done: usize,
    all: usize,
}

impl Stages {
    fn announce(&mut self, what: impl Display) {
        self.done += 1;
        terminal::heading(format_args!("[{}/{}] {what}", self.done, self.all));
    }
}

/// Writes `run.json` from the model and the experiment's own fields, and returns its content.
fn claim_folder(out: &Path, files: &ModelFiles, base: &Model, own: Value) -> Result<Value> {
    let mut setup = json!({
        "version": VERSION,
        "model": files.origin(),
        "fingerprint": base.fingerprint(),
        "digest": base.digest(),
        "config_and_tokenizer_sha256": files.config_and_tokenizer_sha256()?,
    });
    for (name, value) in own.as_object().into_iter().flatten() {
        setup[name] = value.clone();
    }
    same_run::claim(out, &setup, VERSION, crate::report::OUTPUTS.map(|name| out.join(name)))
}

fn described(questions: &Questions) -> Value {
    json!({"rows": questions.rows.len(), "data": questions.sources})
}

fn test(evaluation: &Evaluation, out: &Path, name: &str) -> Result<Finished> {
    let finished = evaluation.run(&out.join("tests").join(name), Shard::WHOLE)?;
    finished.with_context(|| format!("the test on {name} is not complete"))
}

//! A model that is ready to score, as the command line describes it.

use std::rc::Rc;

use anyhow::{Context, Result};
use anyorder_shared::{Framing, Model, Prompt, Prompter, Prompting, Scores};

use super::fitted::FittedOptions;
use super::options::{ModelOptions, RunOptions};
use super::prompt::{PromptOptions, default_framing};
use crate::store::adapter::AdapterFiles;
use crate::store::fitted::{self, FittedFiles};
use crate::store::model::ModelFiles;
use crate::store::questions::{Reader, Row};
use crate::terminal;

/// Rows are laid out and scored about this many tokens at a time, so memory does not grow with a file.
const TOKENS_AT_ONCE: usize = 32_768;

pub struct Scorer {
    files: ModelFiles,
    prompting: Prompting,
    framing: Framing,
    adapter: Option<Rc<AdapterFiles>>,
    fitted: Option<Rc<FittedFiles>>,
    model: Model,
    /// What was scored with, on one line.
    pub setting: String,
}

impl Scorer {
    pub fn open(
        model: &ModelOptions,
        prompt: &PromptOptions,
        fitted: &FittedOptions,
        reader: &Reader,
        run: &RunOptions,
    ) -> Result<Self> {
        // Cheap checks come first, so that a typo is not found after a download.
        let supplier = fitted.one_for(prompt.method)?;
        let conditions = supplier.as_ref().map(|files| &files.fitted);
        let adapter_files = model.adapter(supplier.as_deref())?;
        let prompting = prompt.prompting(adapter_files.as_deref(), conditions)?.seed(run.seed);
        let device = run.device()?;
        let files = model.model()?;
        let asked = prompt.framing.resolve(&files, reader, run.seed, Default::default())?;
        let own = default_framing(adapter_files.as_deref(), conditions);
        let framing = asked.over(own, adapter_files.as_deref(), prompting)?;
        let model = files.load_model(&device, adapter_files.as_deref())?;
        let fitted = supplier.filter(|_| prompting.method().is_fitted());
        if let Some(fitted) = &fitted {
            fitted.check(&model, adapter_files.as_deref(), prompting, &framing)?;
        }
        let setting = format!(
            "{}{} · {} template{}{} · {} · adapter: {} · {device}",
            prompting.method(),
            fitted.as_ref().map_or(String::new(), |fitted| format!(" ({})", fitted.name)),
            prompting.template(),
            match &framing.chat_date {
                Some(date) => format!(" in a chat of {date}"),
                None => framing.chat.as_ref().map_or("", |_| " in a chat").into(),
            },
            match framing.shots.len() {
                0 => String::new(),
                shots => format!(", {shots}-shot"),
            },
            files.name,
            adapter_files.as_ref().map_or("none", |adapter| &adapter.name),
        );
        Ok(Self { files, prompting, framing, adapter: adapter_files, fitted, model, setting })
    }

    pub fn notice_training_data(&self, rows: &[Row]) {
        let adapter = self.adapter.as_ref().and_then(|own| own.overlap(rows));
        let fitted = self.fitted.as_ref().and_then(|own| own.overlap(rows));
        adapter.into_iter().chain(fitted).for_each(terminal::notice);
    }

    /// Fails on the first row that cannot be asked.
    pub fn count_tokens(&self, rows: &[Row]) -> Result<usize> {
        rows.iter().map(|row| Ok(self.prompt(row)?.token_count())).sum()
    }

    /// Hands each row's scores to `take`, in order, and tells `progress` how many tokens are done.
    pub fn score<'a>(
        &self,
        mut rows: &'a [Row],
        progress: impl Fn(usize),
        mut take: impl FnMut(&'a Row, Scores) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        while !rows.is_empty() {
            let (mut prompts, mut tokens) = (Vec::new(), 0);
            while let Some(row) = rows.get(prompts.len()).filter(|_| tokens < TOKENS_AT_ONCE) {
                let prompt = self.prompt(row)?;
                tokens += prompt.token_count();
                prompts.push(prompt);
            }
            let report = |share| progress(done + (share * tokens as f64) as usize);
            let results = pollster::block_on(self.model.score(&prompts, report))?;
            rows.iter().zip(results).try_for_each(|(row, scores)| take(row, scores))?;
            (rows, done) = (&rows[prompts.len()..], done + tokens);
        }
        Ok(())
    }

    fn prompt(&self, row: &Row) -> Result<Prompt> {
        let prompter = Prompter::new(&self.files.config, &self.files.tokenizer, self.prompting);
        let (prompter, question) = (prompter.framed(&self.framing), row.example.question());
        fitted::prompt(self.fitted.as_deref(), &prompter, &self.model, question)
            .with_context(|| row.origin.clone())
    }
}

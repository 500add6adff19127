//! `anyorder score`

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use anyorder_shared::progress::Progress;
use anyorder_shared::text::{count, one_line};
use anyorder_shared::{Example, Question, Scores, Transcript};
use console::style;
use serde::Serialize;

use crate::backend::Provider;
use crate::cli::args::{
    FileOptions, FittedOptions, Limit, ModelOptions, PromptOptions, RunOptions,
};
use crate::cli::{scores, terminal};
use crate::run::LoadedSpec;
use crate::run::score::RowScorer;
use crate::store::questions::{Reader, Row};

/// Score the options of a question, or of every question in a file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder score \"Which gas do plants take in?\" oxygen \"carbon dioxide\" helium
  anyorder score --data quiz.jsonl --method standard --adapter none --json
  anyorder score --data quiz.jsonl --fitted my-selector
  anyorder score --template mine.toml --context \"Ann ran home.\" --show-prompt \"Who ran?\" Ann Bob
  anyorder score --method cloze -- \"Which is colder?\" \"-5 °C\" \"3 °C\"")]
pub struct Score {
    /// The question
    #[arg(required_unless_present = "data", conflicts_with = "data")]
    question: Option<String>,

    /// Its options, at least two
    #[arg(value_name = "OPTION", allow_negative_numbers = true)]
    options: Vec<String>,

    /// A passage that the model reads before the question
    #[arg(long, value_name = "TEXT", conflicts_with = "data", allow_hyphen_values = true)]
    context: Option<String>,

    /// What a template shows as {NAME}; may be repeated
    #[arg(long, value_name = "NAME=VALUE", conflicts_with = "data", value_parser = column)]
    column: Vec<(String, String)>,

    /// Also print what the model is given: the text, and each token's id, position and view
    #[arg(long)]
    show_prompt: bool,

    /// Question files, folders of them, or sets of the hub such as arc-easy:test
    #[arg(long, value_name = "FILE", num_args = 1..)]
    data: Vec<PathBuf>,

    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    prompt: PromptOptions,
    #[command(flatten)]
    fitted: FittedOptions,
    #[command(flatten)]
    files: FileOptions,
    #[command(flatten)]
    run: RunOptions,
}

#[derive(Serialize)]
struct Record<'a> {
    #[serde(flatten)]
    example: &'a Example,
    #[serde(flatten)]
    scores: &'a Scores,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompts: Option<Vec<Transcript>>,
}

impl Score {
    pub fn run(self, progress: &Progress) -> Result<()> {
        let mut spec = spec(&self.model, &self.prompt, &self.fitted, &self.run, progress)?;
        let reader = self.files.reader(progress).for_templates([spec.template_choice()]);
        let rows = match &self.question {
            Some(text) => self.typed(text, &reader)?,
            None => self.limit.questions(&reader, &self.data, self.run.seed)?.rows,
        };
        let model = open(&mut spec, &self.model, &self.prompt, &self.limit, &reader, &self.run)?;
        let files =
            self.show_prompt.then(|| model.files().context("this model's tokens are not at hand"));
        let tokenizer = files.transpose()?.map(|files| &files.tokenizer);
        let backend = model.backend(spec.adapter_files.as_deref())?;
        let scorer = RowScorer::new(&spec, &*backend)?;
        spec.overlaps(&rows).for_each(|notice| progress.notice(notice));
        let tokens = scorer.count_tokens(&rows)? as u64;
        let bar =
            terminal::progress_bar("Scoring", tokens, "{percent}%  {elapsed} gone, {eta} left");
        let mut grades = Vec::new();
        let show = |row @ Row { example, .. }: &Row, scores: Scores| {
            grades.extend(example.is_right(scores.choice));
            let prompts =
                tokenizer.map(|tokenizer| scorer.transcripts(row, tokenizer)).transpose()?;
            let text = match self.run.json {
                true => serde_json::to_string(&Record { example, scores: &scores, prompts })?,
                false => {
                    scores::prompts(&prompts.unwrap_or_default())
                        + &scores::readable(example, &scores)
                }
            };
            bar.suspend(|| terminal::print(text))
        };
        scorer.score(&rows, |done| bar.set_position(done as u64), show)?;
        drop(bar);

        let (accuracy, conditions) = (accuracy(&grades, rows.len()), conditions(&spec, &*model));
        if self.run.json {
            accuracy.into_iter().chain([conditions]).for_each(terminal::status);
            return Ok(());
        }
        accuracy.into_iter().try_for_each(|line| terminal::print(style(line).bold()))?;
        terminal::print(style(one_line(conditions)).dim())
    }

    /// The one row of a question that is on the command line.
    fn typed(&self, text: &str, reader: &Reader) -> Result<Vec<Row>> {
        let question = Question::new(text, &self.options)?;
        let question = question.with_context(self.context.as_deref().unwrap_or_default());
        let question =
            (self.column.iter()).fold(question, |own, (name, value)| own.with_column(name, value));
        let example = Example::new(reader.pinned(question), None)?;
        let rows = vec![Row { origin: "cannot ask this question".into(), example }];
        if let Some(lack) = reader.missing_column(&rows) {
            bail!("{lack}; give its value with `--column NAME=VALUE`");
        }
        reader.notice_unused_pins(&rows);
        Ok(rows)
    }
}

/// How the options ask for the model to be asked. It needs no model, so that a typo is not found
/// after a download.
pub fn spec(
    model: &ModelOptions,
    prompt: &PromptOptions,
    fitted: &FittedOptions,
    run: &RunOptions,
    progress: &Progress,
) -> Result<LoadedSpec> {
    let fitted = fitted.one_for(prompt.method)?;
    let adapter = model.adapter(fitted.as_deref(), progress)?;
    prompt.spec(adapter, fitted, run.seed, progress)
}

/// Opens the model, and settles the framing of `spec` for it.
pub fn open(
    spec: &mut LoadedSpec,
    model: &ModelOptions,
    prompt: &PromptOptions,
    limit: &Limit,
    reader: &Reader,
    run: &RunOptions,
) -> Result<Box<dyn Provider>> {
    let model = model.base.open(run, &reader.progress)?;
    let framing =
        prompt.framing.change(reader, limit.data_seed.or(run.seed), Default::default())?;
    framing.apply(spec, model.files(), &reader.progress)?;
    Ok(model)
}

fn column(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("give a name and a value, as in subject=law")?;
    Ok((name.trim().into(), value.into()))
}

/// One line that names the method, template, model, adapter and device.
fn conditions(spec: &LoadedSpec, model: &dyn Provider) -> String {
    let framing = &spec.framing;
    format!(
        "{}{} · {} template{}{} · {} · adapter: {} · {}",
        spec.method,
        spec.fitted_files.as_ref().map_or(String::new(), |files| format!(" ({})", files.name)),
        spec.template_choice(),
        match &framing.chat_date {
            Some(date) => format!(" in a chat of {date}"),
            None => framing.chat.as_ref().map_or("", |_| " in a chat").into(),
        },
        match framing.shots.len() {
            0 => String::new(),
            shots => format!(", {shots}-shot"),
        },
        model.name(),
        spec.adapter_files.as_ref().map_or("none", |files| &files.name),
        model.device(),
    )
}

/// The line on accuracy, unless no row has an answer.
fn accuracy(grades: &[bool], rows: usize) -> Option<String> {
    let right = grades.iter().filter(|&&is_right| is_right).count();
    let ungraded = match rows - grades.len() {
        0 => String::new(),
        more => format!("; {} without an answer", count(more, "more row")),
    };
    let percent = 100.0 * right as f64 / grades.len() as f64;
    (!grades.is_empty())
        .then(|| format!("Accuracy {percent:.1}% ({right} of {}{ungraded})", grades.len()))
}

//! `anyorder score`

use std::path::PathBuf;

use anyhow::Result;
use anyorder_shared::progress::Progress;
use anyorder_shared::text::{count, one_line};
use anyorder_shared::{Example, Question, Scores};
use console::{Alignment, measure_text_width, pad_str, style};
use serde::Serialize;

use crate::backend::Provider;
use crate::cli::args::{
    FileOptions, FittedOptions, Limit, ModelOptions, PromptOptions, RunOptions,
};
use crate::cli::terminal;
use crate::run::LoadedSpec;
use crate::run::score::RowScorer;
use crate::store::questions::{Reader, Row};
use crate::text::clipped;

/// Score the options of a question, or of every question in a file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder score \"Which gas do plants take in?\" oxygen \"carbon dioxide\" helium
  anyorder score --data quiz.jsonl --method standard --adapter none --json
  anyorder score --data quiz.jsonl --fitted my-selector
  anyorder score --method cloze -- \"Which is colder?\" \"-5 °C\" \"3 °C\"")]
pub struct Score {
    /// The question
    #[arg(required_unless_present = "data", conflicts_with = "data")]
    question: Option<String>,

    /// Its options, at least two
    #[arg(value_name = "OPTION", allow_negative_numbers = true)]
    options: Vec<String>,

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
}

impl Score {
    pub fn run(self, progress: &Progress) -> Result<()> {
        let reader = self.files.reader(progress);
        let rows = match &self.question {
            Some(text) => {
                let example = Example::new(Question::new(text, &self.options)?, None)?;
                vec![Row { origin: "cannot ask this question".into(), example }]
            }
            None => self.limit.questions(&reader, &self.data, self.run.seed)?.rows,
        };
        let (spec, model) = open(&self.model, &self.prompt, &self.fitted, &reader, &self.run)?;
        let backend = model.backend(spec.adapter_files.as_deref())?;
        let scorer = RowScorer::new(&spec, &*backend)?;
        spec.overlaps(&rows).for_each(|notice| progress.notice(notice));
        let tokens = scorer.count_tokens(&rows)? as u64;
        let bar =
            terminal::progress_bar("Scoring", tokens, "{percent}%  {elapsed} gone, {eta} left");
        let mut grades = Vec::new();
        let show = |Row { example, .. }: &Row, scores: Scores| {
            grades.extend(example.is_right(scores.choice));
            let record = Record { example, scores: &scores };
            let text =
                if self.run.json { serde_json::to_string(&record)? } else { record.readable() };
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
}

/// Opens the model, and settles how it is asked.
pub fn open(
    model: &ModelOptions,
    prompt: &PromptOptions,
    fitted: &FittedOptions,
    reader: &Reader,
    run: &RunOptions,
) -> Result<(LoadedSpec, Box<dyn Provider>)> {
    // Cheap checks come first, so that a typo is not found after a download.
    let (fitted, progress) = (fitted.one_for(prompt.method)?, &reader.progress);
    let adapter = model.adapter(fitted.as_deref(), progress)?;
    let mut spec = prompt.spec(adapter, fitted, run.seed, progress)?;
    let model = model.base.open(run, progress)?;
    let framing = prompt.framing.change(reader, run.seed, Default::default())?;
    framing.apply(&mut spec, model.files(), progress)?;
    Ok((spec, model))
}

/// One line that names the method, template, model, adapter and device.
fn conditions(spec: &LoadedSpec, model: &dyn Provider) -> String {
    let framing = &spec.framing;
    format!(
        "{}{} · {} template{}{} · {} · adapter: {} · {}",
        spec.method,
        spec.fitted_files.as_ref().map_or(String::new(), |files| format!(" ({})", files.name)),
        spec.template,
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

impl Record<'_> {
    fn readable(&self) -> String {
        const OPTION_WIDTH: usize = 44;
        const BAR_WIDTH: usize = 16;
        let question = self.example.question();
        let options: Vec<_> = question.options().iter().map(one_line).collect();
        let width = options
            .iter()
            .map(|option| measure_text_width(option))
            .max()
            .unwrap_or(0)
            .min(OPTION_WIDTH);

        let mut text = format!("{}\n", style(one_line(question.text())).bold());
        for (index, option) in options.iter().enumerate() {
            let (probability, is_choice) =
                (self.scores.probabilities[index], index == self.scores.choice);
            let line = format!(
                "{} {}  {:·<BAR_WIDTH$} {:5.1}% {:8.3}{}",
                if is_choice { '>' } else { ' ' },
                pad_str(&clipped(option, width), width, Alignment::Left, None),
                "█".repeat((probability * BAR_WIDTH as f64).round() as usize),
                probability * 100.0,
                self.scores.scores[index],
                if self.example.is_right(index) == Some(true) { "  right answer" } else { "" },
            );
            text += &format!("{}\n", if is_choice { style(line).cyan() } else { style(line) });
        }
        if let Some(order) = &self.scores.order {
            let shown = order.iter().map(|&option| clipped(&options[option], 24));
            text += &format!(
                "  {}\n",
                style(format!("Shown as: {}", Vec::from_iter(shown).join(" | "))).dim()
            );
        }
        text
    }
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

//! The frozen model's answers to every order of each question, cached on disk.
//!
//! A file is named by a hash of the model and of how it is asked, and a line by a hash of its
//! question. So any data shares what it has in common with earlier data, and a stopped run goes on.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use anyorder_shared::{Method, Permutation, Prompt, Question, Scores};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Job;
use crate::store::adapter::AdapterFiles;
use crate::store::file;
use crate::store::journal::{self, Journal};
use crate::terminal::{self, Progress, count};
use crate::train::Events;

/// A part of each file's hash, so that another format starts files of its own.
const VERSION: u32 = 1;

/// One question's, for each of [`Permutation::all`].
#[derive(Clone, Serialize, Deserialize)]
pub struct Answers {
    question: String,
    /// By option.
    pub probabilities: Vec<Vec<f32>>,
    pub choices: Vec<usize>,
}

pub fn build(job: &Job, questions: &[Question]) -> Result<Vec<Answers>> {
    let advice = "cannot keep the table of answers; `--cache` names another folder";
    file::create_folder(job.cache).context(advice)?;
    let path = job.cache.join(format!("{}.jsonl", name(job)?));
    let mut journal = Journal::open(&path, || {
        terminal::status(format_args!(
            "Waiting for another run that is writing to {}",
            path.display()
        ));
        Ok(())
    })
    .context(advice)?;
    // A damaged line is as good as none: its question is asked again.
    let mut known: HashMap<_, _> = (journal::lines(&file::read(&path)?))
        .filter_map(|line| serde_json::from_slice::<Answers>(line).ok())
        .map(|answers| (answers.question.clone(), answers))
        .collect();
    let mut seen = HashSet::new();
    let mut missing: Vec<_> =
        questions.iter().rev().filter(|question| seen.insert(hash(question))).collect();
    missing
        .retain(|question| known.get(&hash(question)).is_none_or(|answers| !answers.fit(question)));
    if missing.len() < seen.len() && job.events != Events::Silent {
        let cached = seen.len() - missing.len();
        terminal::status(format_args!(
            "{cached} of {} are in the table {}",
            count(seen.len(), "question"),
            path.display()
        ));
    }

    let prompter = job.prompter(Method::Standard)?;
    let mut progress = Progress::new("Asking in every order", missing.len());
    while !missing.is_empty() {
        let (mut asked, mut prompts, mut tokens) = (Vec::new(), Vec::<Prompt>::new(), 0);
        while let Some(question) = missing.pop_if(|_| tokens < job.device.tokens_at_once()) {
            for order in Permutation::all(question.options().len()) {
                prompts.push(prompter.prompt(&question.reordered(&order))?);
                tokens += prompts[prompts.len() - 1].token_count();
            }
            asked.push(question);
        }
        let mut results = pollster::block_on(job.model.score(&prompts, |_| ()))?.into_iter();
        let new: Vec<_> =
            asked.iter().map(|question| Answers::take(question, &mut results)).collect();
        journal.append(&new)?;
        known.extend(new.into_iter().map(|answers| (answers.question.clone(), answers)));
        progress.advance(asked.len());
    }
    Ok(questions.iter().map(|question| known[&hash(question)].clone()).collect())
}

impl Answers {
    /// Takes a result for each order.
    fn take(question: &Question, results: &mut impl Iterator<Item = Scores>) -> Self {
        let by_option = |(order, by_slot): (Permutation, Scores)| {
            let probabilities =
                order.restore(&by_slot.probabilities).into_iter().map(|own| own as f32);
            (probabilities.collect(), order.option_in_slot()[by_slot.choice])
        };
        let (probabilities, choices) =
            Permutation::all(question.options().len()).zip(results).map(by_option).unzip();
        Self { question: hash(question), probabilities, choices }
    }

    fn fit(&self, question: &Question) -> bool {
        let options = question.options().len();
        let is_whole =
            |own: &Vec<f32>| own.len() == options && (own.iter().sum::<f32>() - 1.0).abs() < 1e-4;
        [self.probabilities.len(), self.choices.len()] == [(1..=options).product::<usize>(); 2]
            && self.probabilities.iter().all(is_whole)
            && self.choices.iter().all(|&choice| choice < options)
    }
}

fn name(job: &Job) -> Result<String> {
    Ok(hash(&json!([
        VERSION,
        job.model.fingerprint(),
        job.files.config_and_tokenizer_sha256()?,
        job.device.precision(),
        job.adapter.map(AdapterFiles::sha256),
        job.template,
        job.framing,
    ])))
}

fn hash(content: &impl Serialize) -> String {
    file::sha256(json!(content).to_string().as_bytes())
}

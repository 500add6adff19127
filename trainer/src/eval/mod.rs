//! Scoring questions in many orders, under several methods and adapters.

mod entry;
mod folder;
pub mod interval;
mod metrics;
mod record;
mod setup;
mod shard;
mod summary;

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use anyorder_shared::{Error, Model, Permutation, Prompt, Prompter, Question};

use crate::device::{Device, rounding_of};
use crate::store::adapter::AdapterFiles;
use crate::store::fitted;
use crate::store::model::ModelFiles;
use crate::store::questions::{Questions, Row, is_among};
use crate::terminal::{self, Progress, count};
pub use entry::Entry;
pub use folder::Folder;
pub use metrics::{Answers, Metrics};
use record::Outcome;
pub use record::Record;
pub use setup::{Described, Setup};
pub use shard::Shard;
pub use summary::{Finished, Summary};

pub struct Evaluation<'a> {
    pub files: &'a ModelFiles,
    pub device: &'a Device,
    /// Without an adapter.
    pub base: &'a Model,
    pub questions: &'a Questions,
    pub entries: &'a [Entry],
    /// The most orders of a question.
    pub orders: usize,
    pub seed: u64,
}

/// The entries that use one adapter, and so can share passes.
struct Team<'a> {
    model: Model,
    entries: Vec<&'a Entry>,
}

/// A question that waits for its passes.
struct Waiting {
    record: Record,
    /// For each team, every order of its first entry, then of its second, and so on.
    prompts: Vec<Vec<Prompt>>,
}

impl Evaluation<'_> {
    /// Does what `out` still lacks of the shard. `None` while other shards are missing.
    pub fn run(&self, out: &Path, shard: Shard) -> Result<Option<Finished>> {
        let teams = self.teams()?;
        // A method that the model cannot run should not leave its mark on the folder.
        if let Some(row) = self.questions.rows.first() {
            self.lay_out(0, row, &teams)?;
        }
        let folder = Folder::open(out, Setup::of(self)?)?;
        let mut part = folder.claim(shard)?;
        let records = folder.records()?;
        if folder.setup.digest.is_none() {
            (self.spot_check(&records, &teams)).with_context(|| {
                format!("{} holds another run; choose another `--out`", out.display())
            })?;
        }
        let done: HashSet<_> = records.into_iter().map(|record| record.index).collect();
        let own = self.questions.rows.iter().enumerate().filter(|(index, _)| shard.has(*index));
        let (finished, mut rows): (Vec<_>, Vec<_>) =
            own.partition(|(index, _)| done.contains(index));
        if !finished.is_empty() && !rows.is_empty() {
            terminal::status(format_args!("Resuming after {}", count(finished.len(), "question")));
        }

        let budget = self.device.tokens_at_once();
        let mut progress = Progress::new("Evaluating", rows.len());
        rows.reverse();
        while !rows.is_empty() {
            let (mut waiting, mut tokens) = (Vec::new(), 0);
            while let Some((index, row)) = rows.pop_if(|_| tokens < budget) {
                let next = self.lay_out(index, row, &teams).context(row.origin.clone())?;
                let distinct: HashSet<_> =
                    next.prompts.iter().flatten().flat_map(Prompt::layouts).collect();
                tokens += distinct.iter().map(|layout| layout.tokens().len()).sum::<usize>();
                waiting.push(next);
            }
            for (index, team) in teams.iter().enumerate() {
                team.score(index, &mut waiting)?;
            }
            part.append(waiting.iter().map(|waiting| &waiting.record))?;
            progress.advance(waiting.len());
        }
        drop((progress, part));
        folder.finish(Vec::new())
    }

    /// A run of format version 1 knows its model by a few weights only, so some of its records are
    /// computed again.
    fn spot_check(&self, records: &[Record], teams: &[Team]) -> Result<()> {
        const CHECKED: usize = 4;
        for then in records.iter().filter(|record| record.skipped.is_none()).take(CHECKED) {
            let mut now = [self.lay_out(then.index, &self.questions.rows[then.index], teams)?];
            teams.iter().enumerate().try_for_each(|(index, team)| team.score(index, &mut now))?;
            let tolerance = rounding_of(&then.device).max(rounding_of(&now[0].record.device));
            for (key, outcome) in &now[0].record.results {
                let mut pairs = outcome.scores.iter().zip(&then.results[key].scores);
                let agrees = pairs.all(|(now, then)| (now - then).abs() <= tolerance);
                ensure!(agrees, "this model gives its questions other scores");
            }
            terminal::notice_once(
                "the run has no digest of its model's weights, so it was matched by a sample of its scores",
            );
        }
        Ok(())
    }

    fn teams(&self) -> Result<Vec<Team<'_>>> {
        let mut teams: Vec<Team> = Vec::new();
        for entry in self.entries {
            if let Some(fitted) = &entry.fitted {
                fitted.check(
                    self.base,
                    entry.adapter.as_deref(),
                    entry.prompting,
                    &entry.framing,
                )?;
            }
            match teams.iter_mut().find(|team| team.entries[0].has_adapter_of(entry)) {
                Some(team) => team.entries.push(entry),
                None => {
                    let model =
                        AdapterFiles::over(entry.adapter.as_deref(), self.files, self.base)?;
                    teams.push(Team { model, entries: vec![entry] });
                }
            }
        }
        Ok(teams)
    }

    /// A question that one entry cannot be asked is skipped for all, so that they stay paired.
    fn lay_out(&self, index: usize, row: &Row, teams: &[Team]) -> Result<Waiting> {
        let question = row.example.question();
        let orders = Permutation::survey(question.options().len(), self.orders, self.seed);
        let record = Record::new(index, &row.example, &orders, self.device.to_string());
        if self.entries.iter().any(|entry| is_among(question, &entry.framing.shots)) {
            return Ok(Waiting::skipped(record, "it is one of the worked examples"));
        }
        let shown: Vec<Question> = orders.iter().map(|order| question.reordered(order)).collect();
        let of_entry = |entry: &&Entry| {
            let prompter =
                Prompter::new(&self.files.config, &self.files.tokenizer, entry.prompting);
            let prompter = prompter.framed(&entry.framing);
            let prompt =
                |question| fitted::prompt(entry.fitted.as_deref(), &prompter, self.base, question);
            shown.iter().map(prompt).collect::<Vec<_>>()
        };
        let of_team = |team: &Team| team.entries.iter().flat_map(of_entry).collect();
        match teams.iter().map(of_team).collect() {
            Ok(prompts) => Ok(Waiting { record, prompts }),
            Err(Error::TooLong { .. }) => {
                Ok(Waiting::skipped(record, "it is longer than the model's context"))
            }
            Err(Error::TooLarge { limit, .. }) => {
                let reason = format!(
                    "with all its options it has more than the {limit} tokens that anyorder takes at once"
                );
                Ok(Waiting::skipped(record, &reason))
            }
            Err(Error::Question(reason)) => Ok(Waiting::skipped(record, &reason)),
            Err(error) => Err(error.into()),
        }
    }
}

impl Waiting {
    fn skipped(mut record: Record, reason: &str) -> Self {
        record.skipped = Some(reason.into());
        Self { record, prompts: Vec::new() }
    }
}

impl Team<'_> {
    /// `index` is this team's among each question's prompts.
    fn score(&self, index: usize, waiting: &mut [Waiting]) -> Result<()> {
        let asked = waiting.iter_mut().filter_map(|waiting| waiting.prompts.get_mut(index));
        let prompts: Vec<Prompt> = asked.flat_map(std::mem::take).collect();
        let started = Instant::now();
        let scores = pollster::block_on(self.model.score(&prompts, |_| ()))?;
        let took = started.elapsed();
        // Passes are shared, so an entry is charged for its tokens at their common rate.
        let seconds_per_token =
            took.as_secs_f64() / Prompt::distinct_tokens(&prompts).max(1) as f64;

        let mut first = 0;
        let records = waiting.iter_mut().map(|waiting| &mut waiting.record);
        for record in records.filter(|record| record.skipped.is_none()) {
            for entry in &self.entries {
                let tokens = Prompt::distinct_tokens(&prompts[first..=first]);
                let by_order = &scores[first..][..record.orders.len()];
                let outcome = Outcome::new(by_order, &record.orders, tokens, seconds_per_token);
                record.results.insert(entry.key.clone(), outcome);
                first += by_order.len();
            }
        }
        Ok(())
    }
}

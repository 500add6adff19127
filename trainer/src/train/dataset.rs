//! Questions laid out for training and validation.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, ensure};
use anyorder_shared::{Error, Prompt, Prompter, Shot};

use super::loss::Target;
use super::{Job, Recipe};
use crate::store::questions::{Questions, identity, split_off_sample};
use crate::terminal::{self, count};

pub struct Dataset {
    pub training: Vec<Item>,
    pub validation: Vec<Item>,
}

pub struct Item {
    pub prompt: Prompt,
    pub target: Target,
}

impl Dataset {
    pub fn new(job: &Job, prompter: Prompter) -> Result<Self> {
        let shots = &job.framing.shots;
        let mut training = items(job.data, prompter, shots, "training", job.settings.recipe)?;
        ensure!(!training.is_empty(), "no question is left to train on");
        let mut validation = items(job.validation, prompter, shots, "validation", Recipe::Default)?;
        let held_out = (training.len() as f64 * job.holdout) as usize;
        if held_out > 0 {
            validation.extend(split_off_sample(&mut training, held_out, job.seed));
            terminal::notice(format_args!(
                "holding out {} for validation; `--holdout 0` trains on all",
                count(held_out, "question")
            ));
        }

        let trained_on: HashSet<_> =
            training.iter().map(|item| identity(item.prompt.question())).collect();
        let repeated = validation
            .iter()
            .filter(|item| trained_on.contains(&identity(item.prompt.question())))
            .count();
        if repeated > 0 {
            terminal::notice(format_args!(
                "the training data also has {}",
                count(repeated, "validation question")
            ));
        }
        Ok(Self { training, validation })
    }

    pub fn tokens(&self) -> usize {
        self.training.iter().map(|item| item.prompt.token_count()).sum()
    }
}

/// Skips and counts the questions that cannot be used.
fn items(
    questions: &Questions,
    prompter: Prompter,
    shots: &[Shot],
    purpose: &str,
    recipe: Recipe,
) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    let mut skipped: BTreeMap<&str, usize> = BTreeMap::new();
    for row in &questions.rows {
        let example = &row.example;
        let right = example.answer().with_context(|| {
            format!("{}: the row has no answer, and {purpose} needs one", row.origin)
        })?;
        let options = 0..example.question().options().len();
        let wrong: Vec<_> =
            options.filter(|&option| example.is_right(option) == Some(false)).collect();
        let is_shot = |shot: &Shot| identity(shot.question()) == identity(example.question());
        let objection = match prompter.prompt(example.question()) {
            Err(Error::TooLong { .. }) => "longer than the model's context",
            Err(error) => return Err(error).context(row.origin.clone()),
            Ok(_) if shots.iter().any(is_shot) => "one of the worked examples",
            Ok(prompt) => match recipe.objection(prompt.token_count(), wrong.len()) {
                Some(objection) => objection,
                None => {
                    items.push(Item { prompt, target: Target { right, wrong } });
                    continue;
                }
            },
        };
        *skipped.entry(objection).or_default() += 1;
    }
    for (objection, number) in skipped {
        terminal::notice(format_args!(
            "skipped {}: {objection}",
            count(number, &format!("{purpose} question"))
        ));
    }
    Ok(items)
}

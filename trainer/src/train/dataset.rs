//! Questions laid out for training and validation.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Context, Result, ensure};
use anyorder_shared::{Error, Prompt, Prompter};

use super::Recipe;
use super::loss::Target;
use crate::store::questions::{Questions, split_off_sample};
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
    /// `holdout` is the share of the training questions that joins the validation set.
    pub fn new(
        data: Questions,
        validation: Questions,
        holdout: f64,
        prompter: Prompter,
        recipe: Recipe,
        seed: u64,
    ) -> Result<Self> {
        let mut training = items(data, prompter, "training", Some(recipe))?;
        ensure!(!training.is_empty(), "no question is left to train on");
        let mut validation = items(validation, prompter, "validation", None)?;
        let held_out = (training.len() as f64 * holdout) as usize;
        if held_out > 0 {
            validation.extend(split_off_sample(&mut training, held_out, seed));
            terminal::notice(format_args!(
                "holding out {} for validation; `--holdout 0` trains on all",
                count(held_out, "question")
            ));
        }

        let trained_on: HashSet<_> = training.iter().map(Item::identity).collect();
        let repeated =
            validation.iter().filter(|item| trained_on.contains(&item.identity())).count();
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

impl Item {
    /// Equal for all orders of a question.
    fn identity(&self) -> (&str, BTreeSet<&String>) {
        let question = self.prompt.question();
        (question.text(), question.options().iter().collect())
    }
}

/// Skips and counts the questions that cannot be used.
fn items(
    questions: Questions,
    prompter: Prompter,
    purpose: &str,
    recipe: Option<Recipe>,
) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    let mut skipped: BTreeMap<&str, usize> = BTreeMap::new();
    for row in questions.rows {
        let example = &row.example;
        let right = example.answer().with_context(|| {
            format!("{}: the row has no answer, and {purpose} needs one", row.origin)
        })?;
        let options = 0..example.question().options().len();
        let wrong: Vec<_> =
            options.filter(|&option| example.is_right(option) == Some(false)).collect();
        let objection = match prompter.prompt(example.question()) {
            Err(Error::TooLong { .. }) => "longer than the model's context",
            Err(error) => return Err(error).context(row.origin),
            Ok(_) if wrong.is_empty() => "no wrong option",
            Ok(prompt) => match recipe
                .and_then(|recipe| recipe.objection(prompt.token_count(), wrong.len()))
            {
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

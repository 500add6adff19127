//! Questions laid out for training and validation.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use anyorder_shared::{Error, Prompt, Prompter, Shot};

use super::loss::Target;
use super::{Job, Recipe};
use crate::store::questions::{Questions, Row, is_among, notice_overlap, split_off_sample};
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
        let items = |questions: &Questions, purpose, recipe| {
            let sieve = Sieve { prompter, shots: &job.framing.shots, recipe, purpose };
            sieve.keep(&questions.rows, |row| sieve.item(row))
        };
        let mut training = items(job.data, "training", job.settings.recipe)?;
        ensure!(!training.is_empty(), "no question is left to train on");
        let mut validation = items(job.validation, "validation", Recipe::Default)?;
        let held_out = (training.len() as f64 * job.holdout) as usize;
        if held_out > 0 {
            validation.extend(split_off_sample(&mut training, held_out, job.seed));
            terminal::notice(format_args!(
                "holding out {} for validation; `--holdout 0` trains on all",
                count(held_out, "question")
            ));
        }

        let [trained_on, validated_on] =
            [&training, &validation].map(|items| items.iter().map(|item| item.prompt.question()));
        notice_overlap(trained_on, validated_on);
        Ok(Self { training, validation })
    }

    /// The prompts of the largest batch that there could be.
    pub fn longest(&self, count: usize) -> Vec<&Prompt> {
        let mut prompts: Vec<_> = self.training.iter().map(|item| &item.prompt).collect();
        prompts.sort_by_key(|prompt| std::cmp::Reverse(prompt.token_count()));
        prompts.truncate(count);
        prompts
    }

    pub fn tokens(&self) -> usize {
        self.training.iter().map(|item| item.prompt.token_count()).sum()
    }
}

/// Decides which questions a recipe can use.
pub struct Sieve<'a> {
    pub prompter: Prompter<'a>,
    pub shots: &'a [Shot],
    pub recipe: Recipe,
    /// What messages call the questions, as in `training`.
    pub purpose: &'a str,
}

impl Sieve<'_> {
    /// Why the question is skipped, if `error` is only about its size.
    pub fn objection_to(error: &Error) -> Option<&'static str> {
        match error {
            Error::TooLong { .. } => Some("longer than the model's context"),
            Error::TooLarge { .. } => {
                Some("more tokens, with all options, than anyorder takes at once")
            }
            _ => None,
        }
    }

    /// The inner error is why the row is skipped.
    pub fn item(&self, Row { example, origin }: &Row) -> Result<Result<Item, &'static str>> {
        let right = example.answer().with_context(|| {
            format!("{origin}: the row has no answer, and {} needs one", self.purpose)
        })?;
        let options = 0..example.question().options().len();
        let wrong: Vec<_> =
            options.filter(|&option| example.is_right(option) == Some(false)).collect();
        let prompt = match self.prompter.prompt(example.question()) {
            Err(error) if let Some(objection) = Self::objection_to(&error) => {
                return Ok(Err(objection));
            }
            prompt => prompt.context(origin.clone())?,
        };
        if is_among(example.question(), self.shots) {
            return Ok(Err("one of the worked examples"));
        }
        Ok(match self.recipe.objection(prompt.token_count(), wrong.len()) {
            Some(objection) => Err(objection),
            None => Ok(Item { prompt, target: Target { right, wrong } }),
        })
    }

    /// Keeps what `judge` accepts, and says how many rows it skipped for each reason.
    pub fn keep<T>(
        &self,
        rows: &[Row],
        mut judge: impl FnMut(&Row) -> Result<Result<T, &'static str>>,
    ) -> Result<Vec<T>> {
        let (mut kept, mut skipped) = (Vec::new(), BTreeMap::<&str, usize>::new());
        for row in rows {
            match judge(row)? {
                Ok(accepted) => kept.push(accepted),
                Err(objection) => *skipped.entry(objection).or_default() += 1,
            }
        }
        for (objection, number) in skipped {
            let questions = count(number, &format!("{} question", self.purpose));
            terminal::notice(format_args!("skipped {questions}: {objection}"));
        }
        Ok(kept)
    }
}

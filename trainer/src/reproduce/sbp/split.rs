//! Dividing the questions, so that none is both trained and tested on.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, ensure};
use anyorder_shared::{Error, Prompter};

use super::claims::POOLED;
use super::inputs::Inputs;
use super::plan::Amounts;
use crate::store::questions::{Questions, Row, split_off_sample};
use crate::terminal::{self, count};
use crate::train::Recipe;

const HELD_OUT: &str = "held-out";
/// Of the training files, one row in so many is kept for testing, and one in so many for validation.
const TESTED: usize = 10;
const VALIDATED: usize = 20;

pub struct Split {
    pub training: Questions,
    pub validation: Questions,
    /// By name. The first is held out from the training files.
    pub tests: Vec<(String, Questions)>,
}

pub struct Splitter<'a> {
    /// Lays out a question in its longest form.
    pub prompter: Prompter<'a>,
    pub recipe: Recipe,
    pub amounts: Amounts,
    pub seed: u64,
}

impl Splitter<'_> {
    pub fn split(&self, inputs: &Inputs) -> Result<Split> {
        let Self { amounts, seed, .. } = *self;
        let mut others = Vec::new();
        for (name, path) in &inputs.tests {
            let is_taken = [HELD_OUT, POOLED].contains(&name.as_str())
                || others.iter().any(|(other, _)| other == name);
            ensure!(!is_taken, "two test sets would be named {name}; rename {}", path.display());
            others.push((name.clone(), Questions::read(std::slice::from_ref(path))?));
        }
        let tested: Vec<_> = others.iter().flat_map(|(_, questions)| &questions.rows).collect();
        let mut training = self.usable("training", Questions::read(&inputs.train)?, &tested)?;
        let all = training.rows.len();
        ensure!(
            all >= 3,
            "training, validation and testing need a question each, and there are {all}"
        );
        let mut hold_out = |one_in: usize| Questions {
            rows: split_off_sample(&mut training.rows, all.div_ceil(one_in), seed),
            sources: training.sources.clone(),
        };
        let mut tests = vec![(HELD_OUT.to_owned(), hold_out(TESTED).sample(amounts.test, seed))];
        let validation = hold_out(VALIDATED).sample(amounts.validation, seed);
        for (name, questions) in others {
            let questions = self.usable(&name, questions, &[])?.sample(amounts.test, seed);
            tests.push((name, questions));
        }
        Ok(Split { training: training.sample(amounts.training, seed), validation, tests })
    }

    /// The paper filters its test sets as it does its training data.
    fn usable(&self, name: &str, mut questions: Questions, tested: &[&Row]) -> Result<Questions> {
        let tested: HashSet<_> = tested.iter().map(|row| gist(row)).collect();
        let (mut seen, mut kept) = (HashSet::new(), Vec::new());
        let mut skipped = BTreeMap::<&str, usize>::new();
        for row in &questions.rows {
            let gist = gist(row);
            let objection = match self.objection(row).with_context(|| row.origin.clone())? {
                None if tested.contains(&gist) => Some("a test set has it too"),
                None if !seen.insert(gist) => Some("a repeat"),
                objection => objection,
            };
            match objection {
                Some(objection) => *skipped.entry(objection).or_default() += 1,
                None => kept.push(row.clone()),
            }
        }
        for (objection, number) in skipped {
            let questions = count(number, &format!("{name} question"));
            terminal::notice(format_args!("skipped {questions}: {objection}"));
        }
        ensure!(!kept.is_empty(), "no {name} question is left, for the reasons above");
        questions.rows = kept;
        Ok(questions)
    }

    fn objection(&self, Row { example, .. }: &Row) -> Result<Option<&'static str>> {
        ensure!(example.answer().is_some(), "the row has no answer");
        let options = 0..example.question().options().len();
        let wrong = options.filter(|&option| example.is_right(option) == Some(false)).count();
        match self.prompter.prompt(example.question()) {
            Err(Error::TooLong { .. }) => Ok(Some("longer than the model's context")),
            prompt => Ok(self.recipe.objection(prompt?.token_count(), wrong)),
        }
    }
}

/// What a model could learn by heart: the question and its right answer, whatever their case and
/// spacing, and whatever the wrong options.
fn gist(Row { example, .. }: &Row) -> [String; 2] {
    let question = example.question();
    let answer = example.answer().map_or("", |answer| &question.options()[answer]);
    [question.text(), answer].map(|text| text.split_whitespace().collect::<String>().to_lowercase())
}

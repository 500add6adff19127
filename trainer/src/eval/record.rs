//! A line of `records.jsonl`: one question, and what each entry made of it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use anyorder_shared::{Example, Permutation, Question, Scores};
use serde::{Deserialize, Serialize};

use super::Setup;
use crate::store::same_run;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// Among the run's rows.
    pub index: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<serde_json::Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(flatten)]
    pub question: Question,
    pub answer: Option<usize>,
    /// Whether an option is one such as `All of the above`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub positional: bool,
    /// For each order, the option in each slot. The given order is first, and its reverse second.
    pub orders: Vec<Vec<usize>>,
    pub device: String,
    /// Why it has no results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
    /// By the entry's key.
    pub results: BTreeMap<String, Outcome>,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// For each order, the chosen option.
    pub choices: Vec<usize>,
    /// In the given order, as are the other fields.
    pub scores: Vec<f64>,
    pub probabilities: Vec<f64>,
    /// Under `ember`, the option that was shown in each slot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Vec<usize>>,
    pub tokens: usize,
    pub seconds: f64,
}

impl Record {
    pub fn new(index: usize, example: &Example, orders: &[Permutation], device: String) -> Self {
        Self {
            version: VERSION,
            index,
            id: example.id.clone(),
            subject: example.subject.clone(),
            question: example.question().clone(),
            answer: example.answer(),
            positional: example.question().depends_on_position(),
            orders: orders.iter().map(|order| order.option_in_slot().to_vec()).collect(),
            device,
            skipped: None,
            results: BTreeMap::new(),
        }
    }

    /// Checks all that the metrics rely on.
    pub fn parse(line: &[u8], setup: &Setup) -> Result<Self> {
        let record: Self = same_run::parse_versioned(line, VERSION)?;
        let count = record.question.options().len();
        let is_order = |order: &Vec<usize>| {
            order.len() == count && (0..count).all(|option| order.contains(&option))
        };
        ensure!(record.index < setup.rows, "the run has no row {}", record.index);
        ensure!(record.answer < Some(count), "the answer is none of the options");
        ensure!(
            (2..=setup.orders).contains(&record.orders.len()) && record.orders.iter().all(is_order),
            "bad `orders`"
        );
        for entry in setup.entries.iter().filter(|_| record.skipped.is_none()) {
            let outcome = record.results.get(&entry.key);
            let outcome = outcome.with_context(|| format!("it has no result of {}", entry.key))?;
            let fits = outcome.choices.len() == record.orders.len()
                && outcome.choices.iter().all(|&choice| choice < count)
                && outcome.scores.len() == count
                && outcome.probabilities.len() == count
                && outcome.probabilities.iter().all(|own| (0.0..=1.0 + 1e-9).contains(own))
                && outcome.order.as_ref().is_none_or(is_order);
            ensure!(fits, "the result of {} does not fit the question", entry.key);
        }
        Ok(record)
    }

    /// Options are compared by this, so that twins are one answer.
    pub fn text(&self, option: usize) -> &str {
        &self.question.options()[option]
    }
}

impl Outcome {
    /// Each of `by_order` is by slot.
    pub fn new(
        by_order: &[Scores],
        orders: &[Vec<usize>],
        tokens: usize,
        seconds_per_token: f64,
    ) -> Self {
        let choices = by_order.iter().zip(orders).map(|(scores, order)| order[scores.choice]);
        Self {
            choices: choices.collect(),
            scores: by_order[0].scores.clone(),
            probabilities: by_order[0].probabilities.clone(),
            order: by_order[0].order.clone(),
            tokens,
            seconds: tokens as f64 * seconds_per_token,
        }
    }
}

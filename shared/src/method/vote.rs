//! Ordinary prompting in every order, with each option's probability averaged over them.

use super::definition::Ordering;
use super::definition::prelude::*;
use crate::{Permutation, Prompt, Scores};

/// Six options have this many orders. A question with more is shown in a sample of this size.
const MAX_ORDERS: usize = 720;

pub(super) const DEFINITION: Definition = Definition {
    name: "vote",
    title: "Vote over orders",
    summary: "Standard in every order, with the probabilities averaged",
    invariance: Invariance::Inherent,
    templates: Templates::Any,
    orders,
    placement: Placement::Sequence,
    attention: AttentionPattern::Causal,
    aggregate: mean_probability,
    needs: &[],
    fitting: Fitting::None,
    is_trainable: false,
    generates: false,
};

fn orders(Ordering { question, first, seed }: Ordering) -> Vec<Permutation> {
    let count = question.movable().len();
    if Permutation::all(count).nth(MAX_ORDERS).is_none() {
        return question.all_orders().map(|order| first.then(&order)).collect();
    }
    // A sample is invariant only if it is drawn from the sorted options' orders.
    let (sorted, sample) = (question.sorting(), Permutation::sample(count, MAX_ORDERS, seed));
    sample.map(|order| sorted.then(&question.around_pins(&order))).collect()
}

/// Scores each option by the logarithm of its mean probability over the orders.
pub(super) fn mean_probability(prompt: &Prompt, by_order: Vec<Scores>) -> Scores {
    let options = prompt.question.options();
    let mean = |list: fn(&Scores) -> &[f64]| {
        let total = |option| by_order.iter().map(|order| list(order)[option]).sum::<f64>();
        Vec::from_iter((0..options.len()).map(|option| total(option) / by_order.len() as f64))
    };
    let probabilities = mean(|order| &order.probabilities).into_iter();
    let scores = probabilities.map(|mean| mean.max(f64::MIN_POSITIVE).ln()).collect();
    Scores::new(options, scores, mean(|order| &order.sums), by_order[0].token_counts.clone())
}

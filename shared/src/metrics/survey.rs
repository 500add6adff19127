//! One question's answers in all its orders.

use std::collections::BTreeMap;

use crate::{Permutation, Question, Scores};

/// A question with more orders than this is surveyed in a sample of them.
const ORDERS: usize = 24;

/// A question in one order, with the scores that it got.
pub trait Answered {
    fn question(&self) -> &Question;
    fn scores(&self) -> &Scores;

    /// The text of the chosen option.
    fn choice(&self) -> &str {
        &self.question().options()[self.scores().choice]
    }
}

/// The question in every order, or in a fixed sample of them. The result does not depend on the
/// order that it came in.
pub fn surveyed_orders(question: &Question) -> Vec<Question> {
    let sorted = question.reordered(&question.sorting());
    let mut survey = sorted.survey(ORDERS, 0);
    // A question with one movable option is its own reverse.
    survey.dedup();
    let slots = Vec::from_iter(survey.iter().map(Permutation::option_in_slot));
    let survey = Permutation::sorting(&slots).arrange(&survey);
    survey.iter().map(|order| sorted.reordered(order)).collect()
}

/// Each distinct answer with the number of times that it was given, the commonest first.
pub fn tally<'a>(answers: impl Iterator<Item = &'a str>) -> Vec<(&'a str, usize)> {
    let mut counts = BTreeMap::new();
    answers.for_each(|answer| *counts.entry(answer).or_default() += 1);
    let tally: Vec<(&str, usize)> = counts.into_iter().collect();
    Permutation::sorting_by(tally.len(), &|a, b| tally[b].1.cmp(&tally[a].1)).arrange(&tally)
}

/// The answers to the [`surveyed_orders`] of one question.
#[derive(Clone, PartialEq)]
pub struct Survey<A>(pub Vec<A>);

impl<A: Answered> Survey<A> {
    /// Each answer with the number of orders that give it, the commonest first.
    pub fn tally(&self) -> Vec<(&str, usize)> {
        tally(self.0.iter().map(A::choice))
    }

    /// The share of the orders that do not give the commonest answer.
    pub fn instability(&self) -> f64 {
        1.0 - self.tally()[0].1 as f64 / self.0.len() as f64
    }

    /// How far any one option's score moves between two orders.
    pub fn largest_difference(&self) -> f64 {
        let mut ranges: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
        for answer in &self.0 {
            let mut best: BTreeMap<&str, f64> = BTreeMap::new();
            // Options with equal text are one answer, which has the better of their scores.
            for (option, &score) in answer.question().options().iter().zip(&answer.scores().scores)
            {
                best.entry(option).and_modify(|best| *best = best.max(score)).or_insert(score);
            }
            for (option, score) in best {
                let (low, high) = ranges.entry(option).or_insert((score, score));
                (*low, *high) = (low.min(score), high.max(score));
            }
        }
        ranges.values().map(|(low, high)| high - low).fold(0.0, f64::max)
    }

    /// The order that is hardest on the right option or, without one, on the commonest answer.
    pub fn worst(&self, right: Option<&str>) -> Option<&A> {
        let target = right.unwrap_or(self.tally()[0].0);
        let standing = |answer: &A| {
            let slot = answer.question().options().iter().position(|option| option == target);
            let probability = slot.map_or(0.0, |slot| answer.scores().probabilities[slot]);
            f64::from(u8::from(answer.choice() == target)) + probability
        };
        self.0.iter().min_by(|a, b| standing(a).total_cmp(&standing(b)))
    }

    /// An option, and the slot to move it to for another answer than `current`.
    pub fn move_that_flips<'a>(&self, current: &'a A) -> Option<(&'a str, usize)> {
        let options = current.question().options();
        let mut moves =
            (0..options.len()).flat_map(|to| (0..options.len()).rev().map(move |from| (from, to)));
        let (from, to) = moves.find(|&(from, to)| {
            let mut moved = options.to_vec();
            let option = moved.remove(from);
            moved.insert(to, option);
            self.0.iter().any(|answer| {
                answer.question().options() == moved && answer.choice() != current.choice()
            })
        })?;
        Some((&options[from], to))
    }

    /// A sentence on how many answers there were, and in how many orders.
    pub fn verdict(&self) -> String {
        let options = self.0[0].question().movable().len();
        let all = (1..=options).try_fold(1, usize::checked_mul);
        let orders = match self.0.len() {
            1 => "the one order that the pins allow".into(),
            count if Some(count) == all => format!("all {count} orders"),
            count => format!("a fixed sample of {count} of the {options}! orders"),
        };
        match self.tally().len() {
            1 => format!("One answer in {orders}."),
            different => format!("{different} different answers in {orders}."),
        }
    }

    /// A sentence on how far the scores moved.
    pub fn movement(&self) -> String {
        match self.largest_difference() {
            0.0 => "The scores are identical to the bit.".into(),
            largest if largest < 0.01 => format!("Scores differ by up to {largest:.1e}."),
            largest => format!("Scores differ by up to {largest:.2}."),
        }
    }
}

//! Counts of the options and answers in a set of questions.

use std::collections::BTreeMap;

use crate::Example;

/// The fewest answers, and the smallest share of them in one slot, that get a notice. Below these,
/// chance alone would often cause the skew.
const SKEW_FROM: (usize, f64) = (8, 0.8);

/// Counts over a set of questions.
#[derive(Default)]
pub struct QuestionCounts {
    /// How many questions have each number of options.
    pub option_counts: BTreeMap<usize, usize>,
    /// How many right answers sit in each slot.
    pub answers_by_slot: Vec<usize>,
    /// How many questions have no known answer.
    pub unanswered: usize,
}

impl QuestionCounts {
    /// Counts the options and answers of `examples`.
    pub fn of<'a>(examples: impl IntoIterator<Item = &'a Example>) -> Self {
        let mut counts = Self::default();
        for example in examples {
            let count = example.question().options().len();
            *counts.option_counts.entry(count).or_default() += 1;
            counts.answers_by_slot.resize(counts.answers_by_slot.len().max(count), 0);
            match example.answer() {
                Some(slot) => counts.answers_by_slot[slot] += 1,
                None => counts.unanswered += 1,
            }
        }
        counts
    }

    /// Returns a notice if nearly all right answers share a slot.
    pub fn skew(&self) -> Option<String> {
        let answered: usize = self.answers_by_slot.iter().sum();
        let (slot, &most) = (1..).zip(&self.answers_by_slot).max_by_key(|&(_, count)| count)?;
        let counts: Vec<_> = self.answers_by_slot.iter().map(usize::to_string).collect();
        (answered >= SKEW_FROM.0 && most as f64 >= SKEW_FROM.1 * answered as f64).then(|| {
            format!(
                "the right answer is option {slot} in {most} of {answered} questions (by position: \
                 {}), so accuracy in the given order rewards a model that likes that position",
                counts.join(", ")
            )
        })
    }
}

//! How much one question of a quiz depends on the order of its options.

use serde::{Deserialize, Serialize};

use super::{Answered, Survey, surveyed_orders};
use crate::{Permutation, Question};

/// With more options than this, only neighbours are swapped.
const MOST_OPTIONS_FOR_ALL_SWAPS: usize = 8;

/// What the answers in many orders say about one question.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The share of the surveyed orders that do not give the commonest answer.
    pub instability: f64,
    /// How many orders were surveyed.
    pub orders: usize,
    pub different_answers: usize,
    /// The answer to the question as it was written.
    pub as_given: String,
    /// The smallest change that was found to give another answer.
    pub flip: Option<Flip>,
}

/// A change of order that changes the answer.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Flip {
    /// Pairs of slots, exchanged one after another.
    pub swaps: Vec<[usize; 2]>,
    /// The question after those exchanges.
    pub shown: Question,
    pub answer: String,
}

impl Finding {
    /// The orders that a finding is made from: a survey, the single swaps, and the given one last.
    pub fn orders_to_ask(question: &Question) -> Vec<Question> {
        [surveyed_orders(question), single_swaps(question), vec![question.clone()]].concat()
    }

    /// `answers` has an answer to each of [`Self::orders_to_ask`].
    pub fn new<A: Answered + Clone>(answers: &[A]) -> Self {
        let given = &answers[answers.len() - 1];
        let survey = Survey(answers[..surveyed_orders(given.question()).len()].to_vec());
        let flips =
            answers.iter().filter(|answer| answer.choice() != given.choice()).map(|answer| Flip {
                swaps: swaps(given.question().options(), answer.question().options()),
                shown: answer.question().clone(),
                answer: answer.choice().into(),
            });
        let size =
            |flip: &Flip| (flip.swaps.len(), flip.swaps.iter().map(|[a, b]| b - a).sum::<usize>());
        Self {
            instability: survey.instability(),
            orders: survey.0.len(),
            different_answers: survey.tally().len(),
            as_given: given.choice().into(),
            flip: flips.min_by_key(size),
        }
    }
}

impl Flip {
    pub fn instruction(&self) -> String {
        let pairs = self.swaps.iter().map(|[a, b]| format!("{} and {}", a + 1, b + 1));
        format!("Swap options {}", Vec::from_iter(pairs).join("; then "))
    }
}

/// The question with each pair of options exchanged, which a sample of the orders could miss.
fn single_swaps(question: &Question) -> Vec<Question> {
    let count = question.movable().len();
    let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
    let swapped = |(a, b)| {
        let mut ranks = Vec::from_iter(0..count);
        ranks.swap(a, b);
        question.reordered(&question.around_pins(&Permutation::sorting(&ranks)))
    };
    pairs.filter(|(a, b)| count <= MOST_OPTIONS_FOR_ALL_SWAPS || b - a == 1).map(swapped).collect()
}

/// The fewest exchanges that turn one order into another.
fn swaps(from: &[String], to: &[String]) -> Vec<[usize; 2]> {
    let (mut order, mut swaps) = (from.to_vec(), Vec::new());
    for slot in 0..order.len() {
        let is_source = |&other: &usize| order[other] == to[slot] && order[other] != to[other];
        if order[slot] != to[slot]
            && let Some(other) = (slot + 1..order.len()).find(is_source)
        {
            order.swap(slot, other);
            swaps.push([slot, other]);
        }
    }
    swaps
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scores;

    impl Answered for (Question, Scores) {
        fn question(&self) -> &Question {
            &self.0
        }

        fn scores(&self) -> &Scores {
            &self.1
        }
    }

    #[test]
    fn a_model_that_takes_the_last_slot_flips_when_the_last_two_are_swapped() {
        let answer = |shown: Question| {
            let scores = Scores::new(shown.options(), vec![-3.0, -2.0, -1.0], vec![], vec![]);
            (shown, scores)
        };
        let asked = Finding::orders_to_ask(&Question::new("q", ["c", "a", "b"]).unwrap());
        let finding = Finding::new(&Vec::from_iter(asked.into_iter().map(answer)));
        assert_eq!((finding.orders, finding.different_answers, &*finding.as_given), (6, 3, "b"));
        assert!((finding.instability - 2.0 / 3.0).abs() < 1e-12);
        let flip = finding.flip.unwrap();
        assert_eq!((&*flip.instruction(), &*flip.answer), ("Swap options 2 and 3", "a"));
    }
}

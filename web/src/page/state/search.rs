//! The search through all orders of a question that has more than its grid shows.

use anyorder_shared::{Question, RunSpec};
use anyorder_web::message::Job;

/// The orders of six options. On a CPU, the default model takes some minutes for them.
const MOST_ORDERS: usize = 720;
const ORDERS_PER_JOB: usize = 12;

#[derive(Clone, PartialEq)]
pub struct Search {
    spec: RunSpec,
    /// The question with its options sorted, so that reordering it does not end the search.
    sorted: Question,
}

impl Search {
    /// `None` if the question has too many orders.
    pub fn new(spec: RunSpec, question: &Question) -> Option<Self> {
        let is_affordable = question.all_orders().nth(MOST_ORDERS).is_none();
        is_affordable.then(|| Self { spec, sorted: question.reordered(&question.sorting()) })
    }

    pub fn jobs(&self) -> Vec<Job> {
        let orders =
            Vec::from_iter(self.sorted.all_orders().map(|order| self.sorted.reordered(&order)));
        let job =
            |questions: &[Question]| Job { spec: self.spec.clone(), questions: questions.into() };
        orders.chunks(ORDERS_PER_JOB).map(job).collect()
    }
}

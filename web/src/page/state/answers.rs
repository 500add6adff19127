//! Every answer so far. Views look answers up by question, and so can never show a stale one.

use std::collections::HashMap;
use std::sync::Arc;

use anyorder_shared::RunSpec;
use anyorder_shared::metrics::Answered;
use anyorder_shared::site::{Outcome, Recording};
use anyorder_shared::{Question, Scores};
use anyorder_web::browser::Result;
use anyorder_web::message::{Job, Timing};

/// A question in one order, with its outcome.
#[derive(Clone, PartialEq)]
pub struct Answer {
    pub question: Question,
    pub outcome: Arc<Outcome>,
    /// What the answer cost, or `None` if it was recorded.
    pub timing: Option<Timing>,
}

/// Answers and refusals, keyed by the spec and what was asked.
#[derive(Default)]
pub struct AnswerCache {
    by_question: HashMap<String, Answer>,
    /// Refusals are kept by job, because one order that is too long says nothing of the others.
    refusals_by_job: HashMap<String, String>,
}

impl Answered for Answer {
    fn question(&self) -> &Question {
        &self.question
    }

    fn scores(&self) -> &Scores {
        &self.outcome.scores
    }
}

impl Answer {
    /// The options in the order that EMBER showed them to the model.
    pub fn chosen_order(&self) -> Option<Vec<String>> {
        let order = self.outcome.scores.order.as_ref()?;
        Some(order.iter().map(|&option| self.question.options()[option].clone()).collect())
    }
}

impl AnswerCache {
    /// An answer to each question, or why there will be none. `None` while one is missing.
    pub fn get(&self, spec: &RunSpec, questions: &[Question]) -> Option<Result<Vec<Answer>>> {
        let find = |question| self.by_question.get(&key(spec, question)).cloned();
        let found: Option<Vec<_>> = questions.iter().map(find).collect();
        found.map(Ok).or_else(|| self.refusals_by_job.get(&key(spec, &questions)).cloned().map(Err))
    }

    /// Stores a job's result. An answer that is already known stays, so its timing does not change.
    pub fn add(&mut self, job: &Job, result: Result<(Vec<Outcome>, Timing)>) {
        match result {
            Ok((outcomes, timing)) => {
                self.insert(&job.spec, &job.questions, outcomes, Some(timing))
            }
            Err(refusal) => {
                drop(self.refusals_by_job.insert(key(&job.spec, &job.questions), refusal))
            }
        }
    }

    pub fn add_recording(&mut self, recording: Recording) {
        for (spec, outcomes) in recording.outcomes {
            self.insert(&spec, &recording.questions, outcomes, None);
        }
    }

    /// Forgets the refusals, since an adapter that was missing may have loaded.
    pub fn forget_refusals(&mut self) {
        self.refusals_by_job.clear();
    }

    fn insert(
        &mut self,
        spec: &RunSpec,
        questions: &[Question],
        outcomes: Vec<Outcome>,
        timing: Option<Timing>,
    ) {
        for (question, outcome) in questions.iter().zip(outcomes) {
            let answer = Answer { question: question.clone(), outcome: Arc::new(outcome), timing };
            self.by_question.entry(key(spec, question)).or_insert(answer);
        }
    }
}

fn key(spec: &RunSpec, asked: &impl serde::Serialize) -> String {
    serde_json::to_string(&(spec, asked)).expect("both have only string keys")
}

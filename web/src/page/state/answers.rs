//! Every answer so far. Whatever shows one looks it up, and so never shows one to another question.

use std::collections::HashMap;
use std::sync::Arc;

use anyorder_shared::Question;
use anyorder_shared::site::{Outcome, Recording, Setting};
use anyorder_web::browser::Result;
use anyorder_web::message::{Job, Timing};

#[derive(Clone, PartialEq)]
pub struct Answer {
    pub question: Question,
    pub outcome: Arc<Outcome>,
    /// A recorded answer has none.
    pub timing: Option<Timing>,
}

#[derive(Default)]
pub struct Answers {
    by_question: HashMap<String, Answer>,
    /// One order that is too long refuses its job, but says nothing of the others.
    refusals_by_job: HashMap<String, String>,
}

impl Answer {
    pub fn choice(&self) -> &str {
        &self.question.options()[self.outcome.scores.choice]
    }

    /// The options as EMBER showed them.
    pub fn chosen_order(&self) -> Option<Vec<String>> {
        let order = self.outcome.scores.order.as_ref()?;
        Some(order.iter().map(|&option| self.question.options()[option].clone()).collect())
    }
}

impl Answers {
    /// An answer to each question, or why there will be none. `None` while one is missing.
    pub fn get(&self, setting: &Setting, questions: &[Question]) -> Option<Result<Vec<Answer>>> {
        let find = |question| self.by_question.get(&key(setting, question)).cloned();
        let found: Option<Vec<_>> = questions.iter().map(find).collect();
        found
            .map(Ok)
            .or_else(|| self.refusals_by_job.get(&key(setting, &questions)).cloned().map(Err))
    }

    /// An answer that is on show keeps its own timing.
    pub fn add(&mut self, job: &Job, result: Result<(Vec<Outcome>, Timing)>) {
        match result {
            Ok((outcomes, timing)) => {
                self.insert(&job.setting, &job.questions, outcomes, Some(timing))
            }
            Err(refusal) => {
                drop(self.refusals_by_job.insert(key(&job.setting, &job.questions), refusal))
            }
        }
    }

    pub fn add_recording(&mut self, recording: Recording) {
        for (setting, outcomes) in recording.outcomes {
            self.insert(&setting, &recording.questions, outcomes, None);
        }
    }

    /// Another adapter may now go by the name of one that was refused.
    pub fn forget_refusals(&mut self) {
        self.refusals_by_job.clear();
    }

    fn insert(
        &mut self,
        setting: &Setting,
        questions: &[Question],
        outcomes: Vec<Outcome>,
        timing: Option<Timing>,
    ) {
        for (question, outcome) in questions.iter().zip(outcomes) {
            let answer = Answer { question: question.clone(), outcome: Arc::new(outcome), timing };
            self.by_question.entry(key(setting, question)).or_insert(answer);
        }
    }
}

fn key(setting: &Setting, asked: &impl serde::Serialize) -> String {
    serde_json::to_string(&(setting, asked)).expect("both have only string keys")
}

//! Checking a quiz: which row is asked next, and what has been found so far.

use anyorder_shared::Method;
use anyorder_shared::metrics::Finding;
use anyorder_shared::{Permutation, RunSpec};
use anyorder_web::browser::Result;
use anyorder_web::message::{Job, QuizRow, Upload};
use leptos::prelude::*;

use super::choice::{MethodChoice, columns_of};
use super::engine::Engine;

/// The state of "Check my quiz".
#[derive(Clone, Copy)]
pub struct QuizCheck {
    pub pasted: RwSignal<String>,
    /// It is kept, to be read again for a template that shows other columns.
    pub file: RwSignal<Option<Upload>>,
    /// Whether `None of the above` and its kind are pinned.
    pub pins_catch_alls: RwSignal<bool>,
    pub choice: RwSignal<MethodChoice>,
    pub is_paused: RwSignal<bool>,
    /// A finding for each row that has been checked so far, or the reason why it cannot be asked.
    pub findings: RwSignal<Vec<(QuizRow, Result<Finding>)>>,
    pub spec: Memo<Result<RunSpec>>,
}

impl QuizCheck {
    pub fn new(engine: Engine) -> Self {
        let choice = RwSignal::new(MethodChoice::plain(Method::Standard));
        let spec = Memo::new(move |_| choice.read().spec(&engine.site.read(), false));
        let (findings, is_paused) = (RwSignal::new(Vec::new()), RwSignal::new(false));
        let model = Memo::new(move |_| engine.site.read().model.clone());
        Effect::new(move || {
            model.track();
            spec.track();
            engine.quiz.result.track();
            findings.set(Vec::new());
            is_paused.set(false);
        });
        let (file, pins_catch_alls) = (RwSignal::new(None::<Upload>), RwSignal::new(false));
        let columns = Memo::new(move |_| columns_of(spec.get().ok().as_slice()));
        Effect::new(move || {
            if let Some(file) = file.get() {
                engine.read_quiz(file, columns.get(), pins_catch_alls.get());
            }
        });
        Self {
            pasted: RwSignal::default(),
            file,
            pins_catch_alls,
            choice,
            is_paused,
            findings,
            spec,
        }
    }

    /// Takes the findings of the next rows that have their answers, and asks for those of the one after.
    pub fn advance(self, engine: Engine) {
        let (quiz, live, done) =
            (engine.quiz.result.read(), engine.live.read(), self.findings.read().len());
        let must_wait = self.is_paused.get() || engine.quiz.is_pending();
        let (Some(Ok(quiz)), Ok(spec), false) = (&*quiz, self.spec.get(), must_wait) else {
            return engine.schedule(None);
        };
        let (mut new, mut wanted) = (Vec::new(), None);
        for row in quiz.rows.iter().skip(done) {
            let questions = Finding::orders_to_ask(&row.question);
            let Some(answers) = live.get(&spec, &questions) else {
                wanted = Some(Job { spec, questions });
                break;
            };
            new.push((row.clone(), answers.map(|answers| Finding::new(&answers))));
        }
        if !new.is_empty() {
            self.findings.write().extend(new);
        }
        engine.schedule(wanted);
    }

    /// The findings so far, the least stable question first.
    pub fn ranked(self) -> Vec<(QuizRow, Result<Finding>)> {
        let all = self.findings.get();
        let instability = |finding: &Result<Finding>| {
            finding.as_ref().map_or(-1.0, |finding| finding.instability)
        };
        let compare =
            |a: usize, b: usize| instability(&all[b].1).total_cmp(&instability(&all[a].1));
        Permutation::sorting_by(all.len(), &compare).arrange(&all)
    }
}

//! What the page knows. All of it outlives a change of tab.

pub mod address;
pub mod answers;
pub mod column;
pub mod draft;
pub mod engine;
pub mod hub;
pub mod stability;
pub mod survey;

use anyorder_shared::Question;
use anyorder_shared::site::{Setting, Site};
use anyorder_web::browser::Result;
use anyorder_web::message::Job;
use leptos::prelude::*;

use column::Column;
use draft::{Desk, Draft};
use engine::Engine;
use stability::Check;

#[derive(Clone, Copy)]
pub struct State {
    pub engine: Engine,
    pub desk: Desk,
    pub tab: RwSignal<Tab>,
    /// Of the lesson, from 0.
    pub step: RwSignal<usize>,
    pub columns: RwSignal<Vec<Column>>,
    pub keep_order: RwSignal<bool>,
    pub check: Check,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tab {
    #[default]
    Lesson,
    Playground,
    Quiz,
    Results,
    Models,
}

impl State {
    pub fn new(site: Site) -> Self {
        let desk = Desk::new(site.examples.first().map(Draft::of_example).unwrap_or_default());
        let columns = RwSignal::new(Column::defaults(&site));
        let engine = Engine::new(site);
        Self {
            engine,
            desk,
            tab: RwSignal::default(),
            step: RwSignal::default(),
            columns,
            keep_order: RwSignal::default(),
            check: Check::new(engine),
        }
    }

    /// Keeps the worker on the question in hand: as it stands under each setting, and then in all
    /// its orders.
    pub fn pursue(self, settings: impl Fn() -> Vec<Setting> + 'static) {
        Effect::new(move || {
            let question = self.desk.question.get().ok().filter(|_| !self.desk.is_being_typed());
            let jobs = |questions: Vec<Question>| {
                let job = move |setting| Job { setting, questions: questions.clone() };
                settings().into_iter().map(job)
            };
            self.engine.pursue(question.into_iter().flat_map(|question| {
                let orders = anyorder_shared::site::orders(&question);
                jobs(vec![question]).chain(jobs(orders))
            }));
        });
    }

    fn show(self, tab: Tab, step: usize) {
        self.tab.set(tab);
        self.step.set(step);
    }

    /// After other changes have settled: an effect that they woke must not find its view disposed of.
    pub fn show_next(self, tab: Tab, step: usize) {
        set_timeout(move || self.show(tab, step), std::time::Duration::ZERO);
    }

    pub fn setting(self, column: &Column) -> Result<Setting> {
        column.setting(&self.engine.site.read(), self.keep_order.get())
    }
}

impl Tab {
    pub const ALL: [Self; 5] =
        [Self::Lesson, Self::Playground, Self::Quiz, Self::Results, Self::Models];

    /// In links, so it must not change.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lesson => "lesson",
            Self::Playground => "playground",
            Self::Quiz => "quiz",
            Self::Results => "results",
            Self::Models => "models",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Lesson => "Lesson",
            Self::Playground => "Playground",
            Self::Quiz => "Check my quiz",
            Self::Results => "Results",
            Self::Models => "Models",
        }
    }
}

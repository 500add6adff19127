//! What the page knows. All of it outlives a change of tab.

pub mod address;
pub mod answers;
pub mod choice;
pub mod draft;
pub mod engine;
pub mod hub;
pub mod parsed;
pub mod quiz;
pub mod templates;

use anyorder_shared::Question;
use anyorder_shared::RunSpec;
use anyorder_shared::metrics::surveyed_orders;
use anyorder_shared::site::Site;
use anyorder_web::browser::Result;
use anyorder_web::message::Job;
use leptos::prelude::*;

use choice::MethodChoice;
use draft::{Draft, EditorState};
use engine::Engine;
use quiz::QuizCheck;
use templates::Templates;

/// All of the page's signals, which every tab is handed.
#[derive(Clone, Copy)]
pub struct State {
    pub engine: Engine,
    pub editor: EditorState,
    pub tab: RwSignal<Tab>,
    /// The lesson's current step, counted from 0.
    pub step: RwSignal<usize>,
    pub methods: RwSignal<Vec<MethodChoice>>,
    pub keep_order: RwSignal<bool>,
    pub quiz_check: QuizCheck,
    pub templates: Templates,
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
        let editor =
            EditorState::new(site.examples.first().map(Draft::of_example).unwrap_or_default());
        let methods = RwSignal::new(MethodChoice::defaults(&site));
        let engine = Engine::new(site);
        Self {
            engine,
            editor,
            tab: RwSignal::default(),
            step: RwSignal::default(),
            methods,
            keep_order: RwSignal::default(),
            quiz_check: QuizCheck::new(engine),
            templates: Templates::new(engine),
        }
    }

    /// Keeps the worker busy with the current question under each spec: first as it stands, and
    /// then in all its orders.
    pub fn schedule(self, specs: impl Fn() -> Vec<RunSpec> + 'static) {
        Effect::new(move || {
            let question =
                self.editor.question.get().ok().filter(|_| !self.editor.is_being_typed());
            let jobs = |questions: Vec<Question>| {
                let job = move |spec| Job { spec, questions: questions.clone() };
                specs().into_iter().map(job)
            };
            self.engine.schedule(question.into_iter().flat_map(|question| {
                let orders = surveyed_orders(&question);
                jobs(vec![question]).chain(jobs(orders))
            }));
        });
    }

    fn show(self, tab: Tab, step: usize) {
        self.tab.set(tab);
        self.step.set(step);
    }

    /// Changes the tab after pending effects have run, so that none of them finds its view disposed
    /// of.
    pub fn show_next(self, tab: Tab, step: usize) {
        set_timeout(move || self.show(tab, step), std::time::Duration::ZERO);
    }

    pub fn spec(self, choice: &MethodChoice) -> Result<RunSpec> {
        choice.spec(&self.engine.site.read(), self.keep_order.get())
    }
}

impl Tab {
    pub const ALL: [Self; 5] =
        [Self::Lesson, Self::Playground, Self::Quiz, Self::Results, Self::Models];

    /// The tab's name in links, which must not change.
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

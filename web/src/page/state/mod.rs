//! What the page knows. All of it outlives a change of tab.

pub mod adapters;
pub mod answers;
pub mod choice;
pub mod draft;
pub mod edition;
pub mod editor;
pub mod engine;
pub mod free_text;
pub mod history;
pub mod hub;
pub mod link;
mod missing;
mod place;
mod port;
pub mod quiz;
pub mod search;
pub mod templates;

use std::time::Duration;

use anyorder_shared::metrics::{Flip, surveyed_orders};
use anyorder_shared::site::Site;
use anyorder_shared::{Question, RunSpec};
use anyorder_web::browser::Result;
use anyorder_web::message::Job;
use leptos::prelude::*;

use choice::MethodChoice;
use draft::Draft;
use edition::Edition;
use editor::EditorState;
use engine::Engine;
use free_text::{FreeText, Texts};
pub use place::{Place, STEP_LABELS, Tab};
use quiz::QuizCheck;
use search::Search;
use templates::Templates;

/// All of the page's signals, which every tab is handed.
#[derive(Clone, Copy)]
pub struct State {
    pub engine: Engine,
    pub editor: EditorState,
    pub place: RwSignal<Place>,
    pub methods: RwSignal<Vec<MethodChoice>>,
    pub keep_order: RwSignal<bool>,
    pub templates: Templates,
    pub search: RwSignal<Option<Search>>,
    /// A question that was opened from the quiz, with the smallest change that flips its answer.
    pub carried_flip: RwSignal<Option<(Question, Flip)>>,
    pub free_text: RwSignal<FreeText>,
    pub texts: RwSignal<Texts>,
    /// It is made when its tab is first opened, under the `root` that owns all the others.
    quiz_check: StoredValue<Option<QuizCheck>>,
    root: StoredValue<Owner>,
}

impl State {
    /// `bytes` are those of `site.json`.
    pub fn new(site: Site, bytes: Vec<u8>) -> Self {
        let editor = EditorState::new(Draft::first_of(&site));
        let methods = RwSignal::new(MethodChoice::defaults(&site));
        let engine = Engine::new(site, Edition::new(bytes));
        Self {
            engine,
            editor,
            place: RwSignal::default(),
            methods,
            keep_order: RwSignal::default(),
            templates: Templates::new(engine),
            search: RwSignal::default(),
            carried_flip: RwSignal::default(),
            free_text: RwSignal::default(),
            texts: RwSignal::default(),
            quiz_check: StoredValue::default(),
            root: StoredValue::new(Owner::current().unwrap_or_default()),
        }
    }

    pub fn quiz_check(self) -> QuizCheck {
        let made = self.opened_quiz();
        let check =
            made.unwrap_or_else(|| self.root.get_value().with(|| QuizCheck::new(self.engine)));
        self.quiz_check.set_value(Some(check));
        check
    }

    /// The quiz, unless its tab has not been opened in this visit.
    pub fn opened_quiz(self) -> Option<QuizCheck> {
        self.quiz_check.get_value()
    }

    /// Keeps the worker busy with the current question under each spec: first as it stands, then in
    /// the orders of the grids, and then in those of any search.
    pub fn schedule(self, specs: Memo<Vec<RunSpec>>) {
        Effect::new(move || {
            let question =
                self.editor.question.get().ok().filter(|_| !self.editor.is_being_typed());
            let jobs = |questions: Vec<Question>| {
                let job = move |spec| Job { spec, questions: questions.clone() };
                specs.get().into_iter().map(job)
            };
            self.engine.schedule(question.into_iter().flat_map(|question| {
                let orders = surveyed_orders(&question);
                let is_wanted = |search: &Search| {
                    specs
                        .get()
                        .into_iter()
                        .any(|spec| Search::new(spec, &question).as_ref() == Some(search))
                };
                let search = self.search.get().filter(is_wanted).map(|search| search.jobs());
                jobs(vec![question]).chain(jobs(orders)).chain(search.into_iter().flatten())
            }));
        });
    }

    /// Goes to a place at the visitor's request, and shows its top.
    pub fn go(self, place: Place) {
        self.place.set(place);
        window().scroll_to_with_x_and_y(0.0, 0.0);
    }

    /// Runs `change` after pending effects have, so that it can change the place without one of them
    /// finding its view disposed of.
    pub fn afterwards(self, change: impl FnOnce() + 'static) {
        set_timeout(change, Duration::ZERO);
    }

    pub fn spec(self, choice: &MethodChoice) -> Result<RunSpec> {
        choice.spec(&self.engine.site.read(), self.keep_order.get())
    }
}

//! The page: a question to edit and reorder, and two methods side by side.

mod draft;
mod editor;
mod link;
mod panel;
mod status;

use anyorder_shared::Method;
use leptos::prelude::*;

use crate::message::{Query, Setting};
use draft::Draft;
use editor::Editor;
use link::Link;
use panel::Panel;
use status::StatusLine;

#[component]
pub fn App() -> impl IntoView {
    let link = Link::start();
    let draft = Draft::example();
    let keep_order = RwSignal::new(false);

    // The model as it comes, beside the model as anyorder ships it.
    let [standard, sbp] =
        [(Method::Standard, false), (Method::Sbp, true)].map(|(method, adapted)| {
            let wants_adapter = RwSignal::new(adapted);
            let query = Memo::new(move |_| {
                let uses_adapter = wants_adapter.get() && link.adapter_name().is_some();
                let setting = Setting {
                    method,
                    uses_adapter,
                    keep_order: keep_order.get() && method.is_invariant(),
                };
                draft.question().map(|question| Query { question, setting })
            });
            (wants_adapter, query)
        });
    Effect::new(move || {
        if !draft.is_being_typed() {
            link.ask_first_unanswered(
                [standard.1, sbp.1].iter().filter_map(|query| query.get().ok()),
            );
        }
    });

    view! {
        <header>
            <h1>"anyorder"</h1>
            <p class="lead">
                "Reorder the options, and a language model changes its answer. "
                "With Set-Based Prompting it cannot."
            </p>
            <StatusLine link />
        </header>
        <main>
            <Editor draft keep_order />
            <Panel
                link
                name=Method::Standard.name()
                title="Standard prompting"
                explanation="The model reads the options one after another."
                wants_adapter=standard.0
                query=standard.1
            />
            <Panel
                link
                name=Method::Sbp.name()
                title="Set-Based Prompting"
                explanation="All options start at the same position, and none sees another."
                wants_adapter=sbp.0
                query=sbp.1
            />
        </main>
        <footer>
            "The model runs in this browser, and nothing that you type leaves it. "
            "A score is the mean log-probability of an option's tokens; the bars are the softmax of the scores."
        </footer>
    }
}

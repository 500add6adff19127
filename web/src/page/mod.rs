//! The page: a question to edit and reorder, and the methods side by side.

mod draft;
mod editor;
mod link;
mod panel;
mod status;

use anyorder_shared::Method;
use leptos::prelude::*;

use crate::message::{FittedNames, Query, Setting, Variant};
use draft::Draft;
use editor::Editor;
use link::Link;
use panel::{AdapterChoice, Panel};
use status::StatusLine;

#[component]
pub fn App() -> impl IntoView {
    let link = Link::start();
    let draft = Draft::example();
    let keep_order = RwSignal::new(false);

    let query = move |method: Method, variant| {
        let setting =
            Setting { method, variant, keep_order: keep_order.get() && method.is_invariant() };
        draft.question().map(|question| Query { question, setting })
    };

    // The model as it comes, beside the model as anyorder ships it.
    let [standard, sbp] =
        [(Method::Standard, false), (Method::Sbp, true)].map(|(method, adapted)| {
            let wants_adapter = RwSignal::new(adapted);
            let own = Memo::new(move |_| {
                let uses_adapter = wants_adapter.get() && link.adapter_name().is_some();
                query(method, if uses_adapter { Variant::Adapted } else { Variant::Base })
            });
            (wants_adapter, own)
        });
    let fitted = Memo::new(move |_| link.names.get().map(|names| names.fitted).unwrap_or_default());
    Effect::new(move || {
        if !draft.is_being_typed() {
            let others = (0..)
                .zip(fitted.get())
                .map(|(index, own)| query(own.method, Variant::Fitted(index)));
            link.ask_first_unanswered(
                [standard.1.get(), sbp.1.get()].into_iter().chain(others).flatten(),
            );
        }
    });
    let fitted_panel = move |(index, FittedNames { method, name, adapter })| {
        let (title, explanation) =
            method.summary().split_once(": ").unwrap_or((method.name(), method.summary()));
        let (first, rest) = explanation.split_at(1);
        let adapter =
            adapter.map_or("no adapter".into(), |adapter| format!("the adapter {adapter}"));
        view! {
            <Panel
                link
                name=method.name()
                title
                explanation=format!("{}{rest}.", first.to_uppercase())
                query=Memo::new(move |_| query(method, Variant::Fitted(index)))
            >
                <p class="adapter">{format!("Fitted: {name}, with {adapter}")}</p>
            </Panel>
        }
    };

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
                query=standard.1
            >
                <AdapterChoice link wants_adapter=standard.0 />
            </Panel>
            <Panel
                link
                name=Method::Sbp.name()
                title="Set-Based Prompting"
                explanation="All options start at the same position, and none sees another."
                query=sbp.1
            >
                <AdapterChoice link wants_adapter=sbp.0 />
            </Panel>
            {move || (0..).zip(fitted.get()).map(fitted_panel).collect_view()}
        </main>
        <footer>
            "The model runs in this browser, and nothing that you type leaves it. "
            "A score is the mean log-probability of an option's tokens; the bars are the softmax of the scores."
        </footer>
    }
}

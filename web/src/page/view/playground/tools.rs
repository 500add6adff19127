//! The playground's settings, and its link and figure.

use anyorder_shared::metrics::{Survey, surveyed_orders};
use anyorder_shared::{Method, RunSpec};
use anyorder_web::browser::Result;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::card::{contrast_note, mismatch_note};
use crate::export;
use crate::export::figure::{Figure, FigurePanel, draw};
use crate::part::grid::ember_order;
use crate::part::template::TemplateForm;
use crate::state::choice::{MethodChoice, conditions};
use crate::state::{State, link};

pub fn view(state: State) -> AnyView {
    let save = move |_| {
        if let Some(figure) = untrack(|| figure(state)) {
            export::save("anyorder.svg", "image/svg+xml", &draw(&figure))
                .unwrap_or_else(|cause| state.engine.notify(cause));
        }
    };
    let apply = Callback::new(move |template| {
        state.methods.write().iter_mut().for_each(|choice| choice.use_template(&template))
    });
    let link = Memo::new(move |_| link::address(state));
    // The link that was last copied, and whether the clipboard took it.
    let copied = RwSignal::new(None);
    let copy = move |_| {
        let link = link.get_untracked();
        spawn_local(async move {
            drop(copied.try_set(Some((export::copy(&link).await.is_ok(), link))))
        });
    };
    let shown_link = move || {
        let (is_copied, link) =
            copied.get().filter(|(_, copied_link)| *copied_link == *link.read())?;
        Some(view! {
            <label class="source">
                {if is_copied { "Copied:" } else { "Copy it from here:" }}
                <input id="link" type="text" readonly value=link />
            </label>
        })
    };
    view! {
        <section class="card tools" aria-label="Settings and export">
            <label class="switch">
                <input id="keep-order" type="checkbox" bind:checked=state.keep_order />
                <span>
                    <b>"Turn off sorting. "</b>
                    "Steady methods sort the options only to cancel rounding. Without it, what holds them steady is the model."
                </span>
            </label>
            <div class="actions">
                <button id="copy-link" on:click=copy>"Copy link"</button>
                <button id="save-figure" disabled=move || figure(state).is_none() on:click=save>"Save as SVG"</button>
            </div>
            <div role="status">{shown_link}</div>
            <TemplateForm templates=state.templates apply />
        </section>
    }
    .into_any()
}

/// All panels as they stand, once none is being computed and one has an answer.
fn figure(state: State) -> Option<Figure> {
    let (engine, question) = (state.engine, state.editor.question.get().ok()?);
    let answer = |spec: &RunSpec| {
        Some(engine.answers(spec, std::slice::from_ref(&question))?.map(|mut all| all.remove(0)))
    };
    let methods = state.methods.get();
    let specs = methods.iter().flat_map(|choice| state.spec(choice));
    let embers = specs.filter(|spec| spec.method == Method::Ember);
    let selected =
        Vec::from_iter(embers.filter_map(|spec| Some((spec.clone(), answer(&spec)?.ok()?))));
    let panel = |(index, choice): (usize, &MethodChoice)| {
        let (title, spec) = (choice.method.title().into(), state.spec(choice));
        let answered = spec.clone().map(|spec| answer(&spec)).transpose().map(Result::flatten);
        let survey = spec.as_ref().map_or(Some(Err(String::new())), |spec| {
            engine.answers(spec, &surveyed_orders(&question))
        });
        if engine.is_ready() && (answered.is_none() || survey.is_none()) {
            return None;
        }
        let notes = spec.iter().flat_map(|spec| {
            [Some(conditions(spec)), contrast_note(state, index), mismatch_note(state, spec)]
        });
        Some(FigurePanel {
            title,
            notes: notes.flatten().collect(),
            answer: (answered.unwrap_or(Err("it was not recorded".into())))
                .map_err(|cause| format!("No scores: {cause}.")),
            survey: survey.and_then(Result::ok).map(Survey),
            ember_order: spec.ok().and_then(|spec| ember_order(&spec, &selected)),
        })
    };
    let panels: Vec<_> = methods.iter().enumerate().map(panel).collect::<Option<_>>()?;
    let model = engine.site.read().model.clone();
    let precision =
        [(model.is_eight_bit, ", in 8 bits"), (engine.is_fast(), ", with fast arithmetic")];
    let model = model.name
        + &String::from_iter(precision.iter().filter(|(is_so, _)| *is_so).map(|own| own.1));
    let right = state.editor.right.get();
    panels.iter().any(|panel| panel.answer.is_ok()).then_some(Figure {
        model,
        question,
        right,
        panels,
    })
}

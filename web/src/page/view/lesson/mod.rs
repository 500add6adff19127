//! The guided lesson, which works on the current question.

mod claims;
mod prediction;
mod stages;
mod steps;

use leptos::prelude::*;
use web_sys::{Element, KeyboardEvent};

use crate::part::editor::Editor;
use crate::part::grid::Grid;
use crate::part::panel::{MethodResult, Panel};
use crate::part::remark;
use crate::state::choice::MethodChoice;
use crate::state::{Place, STEP_LABELS, State, Tab};
use prediction::Prediction;
use stages::{Costs, Headline, Mask};
use steps::{STEPS, Stage};

pub fn view(state: State) -> AnyView {
    let number = Memo::new(move |_| state.place.get().step);
    let is_presenting = move || state.place.get().is_presenting;
    let methods = Memo::new(move |_| (STEPS[number.get()].methods)(&state.engine.site.read()));
    let spec = move |choice: &MethodChoice| choice.spec(&state.engine.site.read(), false);
    let specs = Memo::new(move |_| Vec::from_iter(methods.read().iter().flat_map(spec)));
    state.schedule(specs);
    let keys =
        window_event_listener(leptos::ev::keydown, move |event| present_by_key(state, &event));
    on_cleanup(move || keys.remove());

    let results = move || {
        let result = |choice| MethodResult::new(state, move || spec(&choice));
        Vec::from_iter(methods.get().into_iter().map(result))
    };
    let story = move || {
        let (step, results) = (&STEPS[number.get()], results());
        view! { <h2>{step.title}</h2> <p>{step.text}</p> {remark("in-general source", move || (step.in_general)(&results))} }
    };
    // This stands apart from the story, which would otherwise move the editor as it comes and goes.
    let here = move || {
        let (step, results) = (&STEPS[number.get()], results());
        remark("here card wide", move || (step.here)(&results))
    };
    let stage = move || {
        let (step, results) = (&STEPS[number.get()], results());
        match (step.stage, &results[..]) {
            (Stage::Orders, &[result]) => view! {
                <Headline result />
                <Panel result />
                <section class="card"><h3>"In other orders"</h3><Grid result specs /></section>
            }
            .into_any(),
            (Stage::Mask, &[result]) => view! { <Mask result /> }.into_any(),
            (Stage::Prediction, &[result]) => view! { <Prediction result /> }.into_any(),
            (Stage::Panels(absence), []) => view! { <p class="card wide">{absence}</p> }.into_any(),
            (Stage::Costs, _) => view! { <Costs results /> }.into_any(),
            _ => {
                let panel = |result| view! { <Panel result><Grid result specs /></Panel> };
                results.into_iter().map(panel).collect_view().into_any()
            }
        }
    };
    let go_to = move |step| state.go(Place { step, ..state.place.get_untracked() });
    let tabs = STEP_LABELS.into_iter().enumerate().map(|(index, label)| {
        let current = move || (number.get() == index).then_some("step");
        view! {
            <li><button aria-current=current on:click=move |_| go_to(index)><b>{index + 1}</b><span>{label}</span></button></li>
        }
    });
    let next = move || STEP_LABELS.get(number.get() + 1);
    let advance = move |_| match untrack(next) {
        Some(_) => go_to(number.get_untracked() + 1),
        None => state.go(Place { tab: Tab::Playground, ..Place::default() }),
    };
    let toggle = move |_| {
        let place = state.place.get_untracked();
        state.go(Place { is_presenting: !place.is_presenting, ..place });
    };
    view! {
        <div class="lesson" class:presenting=is_presenting>
            <ol class="steps" aria-label="Steps">{tabs.collect_view()}</ol>
            <div class="story" aria-live="polite">{story}</div>
            <Editor state specs />
            <div class="stage">{here} {stage}</div>
            <div class="onward actions">
                <button id="next" on:click=advance>{move || format!("Next: {} →", next().unwrap_or(&"Playground"))}</button>
                <button id="present" title="Large type, with ← and → to change the step" on:click=toggle>
                    {move || if is_presenting() { "Stop presenting (Esc)" } else { "Present" }}
                </button>
            </div>
        </div>
    }
    .into_any()
}

/// A presenter's remote sends Page Up and Page Down. Keys keep their usual meaning in a field.
fn present_by_key(state: State, event: &KeyboardEvent) {
    let place = state.place.get_untracked();
    let is_in_field =
        || event_target::<Element>(event).matches("textarea, select, input") == Ok(true);
    let is_modified = event.alt_key() || event.ctrl_key() || event.meta_key() || event.shift_key();
    if !place.is_presenting || is_modified {
        return;
    }
    let next = match event.key().as_str() {
        "Escape" => Place { is_presenting: false, ..place },
        _ if is_in_field() => return,
        "ArrowRight" | "PageDown" => Place { step: (place.step + 1).min(STEPS.len() - 1), ..place },
        "ArrowLeft" | "PageUp" => Place { step: place.step.saturating_sub(1), ..place },
        _ => return,
    };
    event.prevent_default();
    state.go(next);
}

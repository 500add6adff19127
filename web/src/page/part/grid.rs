//! The answer in every order.

use anyorder_shared::metrics::{Answered, Survey};
use anyorder_shared::{Method, RunSpec};
use leptos::prelude::*;

use super::marks::Marks;
use super::panel::MethodResult;
use super::worst::WorstOrder;
use crate::state::answers::Answer;
use crate::state::choice::differences;

/// How many cells a row of a survey's grid has. More options need wider cells.
pub fn cells_across(survey: &Survey<Answer>) -> usize {
    (24 / survey.0[0].question.options().len()).clamp(1, 6)
}

/// The order that one of `selected` chose, if EMBER was choosing among the very prompts that `spec`
/// shows. Under another layout, template or adapter, its choice means nothing.
pub fn ember_order(spec: &RunSpec, selected: &[(RunSpec, Answer)]) -> Option<Vec<String>> {
    let is_about = |ember: &RunSpec| {
        ember == spec || spec.method == Method::Standard && differences(ember, spec).is_empty()
    };
    selected.iter().filter(|(own, _)| is_about(own)).find_map(|(_, answer)| answer.chosen_order())
}

/// A cell for each order, with its answer. `specs` are all those on the screen, in case one is
/// EMBER's.
#[component]
pub fn Grid(result: MethodResult, specs: Memo<Vec<RunSpec>>) -> impl IntoView {
    let ember_order = Memo::new(move |_| {
        let question = [result.state.editor.question.get().ok()?];
        let answered = |spec: RunSpec| {
            let answer = result.state.engine.answers(&spec, &question)?.ok()?.pop()?;
            Some((spec, answer))
        };
        let embers = specs.get().into_iter().filter(|spec| spec.method == Method::Ember);
        ember_order(&result.spec.get().ok()?, &Vec::from_iter(embers.filter_map(answered)))
    });
    let editor = result.state.editor;
    let cell = move |answer: &Answer| {
        let (shown, choice) = (answer.question.clone(), answer.choice());
        let marks = Marks::of(shown.options());
        let label = format!("{}: answers {choice}", shown.options().join(", "));
        let order = shown.options().iter().map(|option| marks.view(option)).collect_view();
        let (class, answered) = (marks.class(choice), marks.view(choice));
        // A cell's effects may run once more after its grid is gone, and so own what they read.
        let [clicked, current] = [shown.clone(), shown.clone()];
        let is_current = move || (editor.question.read().as_ref() == Ok(&current)).to_string();
        let is_embers = move || ember_order.try_get().flatten().as_deref() == Some(shown.options());
        view! {
            <button class=class title=label.clone() aria-current=is_current on:click=move |_| editor.change(|draft| draft.arrange_as(&clicked))>
                <span class="unseen">{label.clone()}</span>
                <span class="answered">{answered}</span>
                <span class="shown">{order}</span>
                {move || is_embers().then(|| view! { <span class="ember" title="EMBER's order">"E"<span class="unseen">"MBER's order"</span></span> })}
            </button>
        }
    };
    let content = move || {
        let note = |text: String| view! { <p class="source">{text}</p> }.into_any();
        let survey = match result.survey.get() {
            Ok(Some(survey)) => survey,
            _ if result.answer.read().is_err() || !result.state.engine.is_ready() => {
                return ().into_any();
            }
            Ok(None) => return note("Computing the other orders…".into()),
            Err(refusal) => return note(format!("Cannot score every order: {refusal}")),
        };
        let origin = if survey.0[0].timing.is_some() { "live" } else { "recorded" };
        view! {
            <p class="verdict" data-origin=origin class:unsteady={survey.tally().len() > 1}>
                <strong>{survey.verdict()}</strong> " " {survey.movement()}
            </p>
            <div class="cells" style=("--across", cells_across(&survey).to_string())>{survey.0.iter().map(cell).collect_view()}</div>
            <p class="source">{if origin == "live" { "An answer" } else { "A recorded answer" }} " above each order." {move || ember_order.try_get().flatten().map(|_| " E is EMBER's.")}</p>
        }
        .into_any()
    };
    view! { <div class="grid">{content} <WorstOrder result /></div> }
}

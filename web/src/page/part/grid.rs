//! The answer in every order.

use anyorder_shared::metrics::{Answered, Survey};
use leptos::prelude::*;

use super::marks::Marks;
use super::panel::MethodResult;
use crate::state::answers::Answer;

/// How many cells a row of a survey's grid has. More options need wider cells.
pub fn cells_across(survey: &Survey<Answer>) -> usize {
    (24 / survey.0[0].question.options().len()).clamp(1, 6)
}

/// A cell for each order, with its answer. `ember_order` marks the order that EMBER chose, if EMBER
/// is on the page.
#[component]
pub fn Grid(
    result: MethodResult,
    #[prop(into)] ember_order: Signal<Option<Vec<String>>>,
) -> impl IntoView {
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
    let find_worst = move |_| {
        let survey = result.survey.get_untracked().ok().flatten();
        if let Some(worst) =
            survey.as_ref().and_then(|survey| survey.worst(editor.right.get_untracked().as_deref()))
        {
            editor.change(|draft| draft.arrange_as(&worst.question));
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
            <div class="heading">
                <p class="source">{if origin == "live" { "An answer" } else { "A recorded answer" }} " above each order." {move || ember_order.try_get().flatten().map(|_| " E is EMBER's.")}</p>
                <button class="worst small" disabled={survey.largest_difference() == 0.0} on:click=find_worst>"Worst order"</button>
            </div>
        }
        .into_any()
    };
    view! { <div class="grid">{content}</div> }
}

//! What the lesson draws beside the editor: the answer, the attention mask, and the costs.

use anyorder_shared::Method;
use anyorder_shared::metrics::Answered;
use leptos::prelude::*;

use crate::export::{self, diagram};
use crate::part::bar;
use crate::part::marks::Marks;
use crate::part::panel::{Bars, MethodResult};
use crate::state::choice::conditions;

/// The diagram's labels and numbers leave no room for its mask below this width.
const NARROWEST_DIAGRAM: f64 = 240.0;

#[component]
pub fn Headline(result: MethodResult) -> impl IntoView {
    let answer = move || result.arrived();
    let choice = move || {
        let answer = answer()?;
        let marks = Marks::of(answer.question.options());
        Some(
            view! { <b class=marks.class(answer.choice())>{marks.view(answer.choice())} " " {answer.choice().to_owned()}</b> },
        )
    };
    let hint = move || {
        let (answer, survey) = (answer()?, result.survey.get().ok()??);
        Some(match survey.move_that_flips(&answer) {
            Some((option, slot)) => format!("Now drag “{option}” to place {}.", slot + 1),
            None if survey.tally().len() > 1 => "Now shuffle the options.".into(),
            None => "None of these orders sways it. Try another question.".into(),
        })
    };
    view! {
        <section class="card wide headline" aria-label="The answer">
            <p>"The model answers" {move || choice().map_or(view! { <b>"…"</b> }.into_any(), IntoAny::into_any)}</p>
            <p id="hint">{hint}</p>
        </section>
    }
}

#[component]
pub fn Mask(result: MethodResult) -> impl IntoView {
    let draw = move |width| {
        let answer = result.arrived()?;
        Some(diagram::draw(answer.outcome.diagram.as_ref()?, &answer.question, width))
    };
    // It is drawn at the width that it is shown at, so that its type does not shrink.
    let width = RwSignal::new(diagram::FULL_WIDTH);
    let measure = move || {
        if let Some(frame) = document().get_element_by_id("diagram") {
            width.try_set(
                f64::from(frame.client_width()).clamp(NARROWEST_DIAGRAM, diagram::FULL_WIDTH),
            );
        }
    };
    let resizing = window_event_listener(leptos::ev::resize, move |_| measure());
    on_cleanup(move || resizing.remove());
    Effect::new(move || {
        result.answer.track();
        request_animation_frame(measure);
    });
    let drawing = Memo::new(move |_| draw(width.get()));
    let save = move |_| {
        let whole = untrack(|| draw(diagram::FULL_WIDTH)).unwrap_or_default();
        let saved = export::save("attention.svg", "image/svg+xml", &whole);
        saved.unwrap_or_else(|cause| result.state.engine.notify(cause));
    };
    view! {
        <section class="card wide mask">
            <div id="diagram" tabindex="0" role="group" aria-label="Attention mask and positions" inner_html=move || drawing.get().unwrap_or_default() />
            <div class="aside">
                <h3>{move || result.spec.get().ok().map(|spec| spec.method.title())}</h3>
                <Bars result />
                <button id="save-diagram" class="small" disabled=move || drawing.read().is_none() on:click=save>"Save as SVG"</button>
            </div>
        </section>
    }
}

#[component]
pub fn Costs(results: Vec<MethodResult>) -> impl IntoView {
    let tokens = |result: &MethodResult| Some(result.arrived()?.outcome.tokens);
    let all = results.clone();
    let most = Memo::new(move |_| all.iter().filter_map(tokens).max().unwrap_or(1));
    let row = move |result: MethodResult| {
        move || {
            let spec = result.spec.get().ok()?;
            let beforehand = match spec.method {
                Method::Ember => "Answers to training questions in every order, then a selector",
                _ if spec.adapter.is_some() => "Training an adapter",
                _ => "Nothing",
            };
            let count = tokens(&result);
            let share = 100.0 * count.unwrap_or(0) as f64 / most.get() as f64;
            let missing =
                || result.answer.get().map_or_else(|refusal| refusal, |_| result.waiting());
            Some(view! {
                <tr>
                    <th scope="row">{spec.method.title()}<p class="conditions">{conditions(&spec)}</p></th>
                    <td class="tokens">{count.map_or_else(missing, |count| count.to_string())}{bar(share)}</td>
                    <td>{beforehand}</td>
                    <td>{if spec.method.is_invariant() { "Yes" } else { "No" }}</td>
                </tr>
            })
        }
    };
    view! {
        <section class="card wide">
            <table id="costs">
                <thead><tr><th>"Method"</th><th>"Tokens computed"</th><th>"Beforehand"</th><th>"Same in every order"</th></tr></thead>
                <tbody>{results.into_iter().map(row).collect_view()}</tbody>
            </table>
            <p class="source">"A token is a word or a piece of one, and the model's work grows with their number. Each count is for answering this question once: its text, its options, and the answers that are scored. Voting does that in each of its orders, but a beginning that several orders share counts once."</p>
        </section>
    }
}

//! What unfolds below a panel: the very text that the model is shown, and the command line.

use anyorder_shared::site::PromptText;
use anyorder_web::message::json;
use leptos::prelude::*;

use crate::export::{self, command};
use crate::part::panel::MethodResult;

pub fn view(result: MethodResult) -> AnyView {
    let state = result.state;
    let command = move || {
        let (spec, question) = (result.spec.get().ok()?, state.editor.question.get().ok()?);
        Some(command::score(
            &state.engine.site.read().model,
            state.engine.is_fast(),
            &spec,
            &question,
        ))
    };
    let template = move || command::template_file(&result.spec.get().ok()?).cloned();
    let save_template = move |_| {
        if let Some(template) = untrack(template) {
            export::save(&template.file_name(), "application/toml", &template.to_toml())
                .unwrap_or_else(|cause| state.engine.notify(cause));
        }
    };
    view! {
        <ExactPrompt result />
        <details class="run">
            <summary>"Command line"</summary>
            <code class="command">{command}</code>
            <button class="save-template small" hidden=move || template().is_none() on:click=save_template>"Save the template that it names"</button>
        </details>
    }
    .into_any()
}

#[component]
fn ExactPrompt(result: MethodResult) -> impl IntoView {
    let content = move || {
        let prompt = result.arrived().map(|answer| answer.outcome.prompt.clone());
        let Some(Some(PromptText { before, options, after, answers, is_parallel, orders })) =
            prompt
        else {
            let lack = if prompt.is_some() {
                "This method asks no language model."
            } else {
                "It comes with the scores."
            };
            return view! { <p class="source">{lack}</p> }.into_any();
        };
        let mut notes =
            Vec::from_iter((orders > 1).then(|| format!("This is the first of {orders} orders.")));
        notes.extend(is_parallel.then(|| "The shaded parts start at the same position.".into()));
        // Quoting shows the spaces, which belong to what is scored.
        notes.push(format!("It scores {}.", Vec::from_iter(answers.iter().map(json)).join(", ")));
        let options = options.into_iter().map(|option| view! { <mark>{option}</mark> });
        view! {
            <pre>{before}{options.collect_view()}{after}</pre>
            <p class="source">{notes.join(" ")}</p>
        }
        .into_any()
    };
    view! { <details class="prompt"><summary>"Exact prompt"</summary>{content}</details> }
}

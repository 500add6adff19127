//! The visitor's own model and adapters.

mod adapters;
mod storage;

use anyorder_shared::Method;
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::SubmitEvent;

use crate::part::megabytes;
use crate::state::choice::MethodChoice;
use crate::state::{State, hub};
use adapters::Adapters;
use storage::Storage;

pub fn view(state: State) -> AnyView {
    state.engine.interrupt();
    view! {
        <div class="thirds">
            <BaseModel state />
            <Adapters state />
            <Storage engine=state.engine />
        </div>
    }
    .into_any()
}

#[component]
fn BaseModel(state: State) -> impl IntoView {
    let engine = state.engine;
    let (name, outcome) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let switch = move |model| {
        engine.use_model(model);
        // A panel that the new model cannot run would only show a refusal.
        let mut methods = state.methods.get_untracked();
        methods.retain(|choice| untrack(|| state.spec(choice)).is_ok());
        state.methods.set(if methods.len() < 2 { MethodChoice::defaults() } else { methods });
        if let Some(check) = state.opened_quiz().filter(|check| check.spec.get_untracked().is_err())
        {
            check.choice.set(MethodChoice::plain(Method::Standard));
        }
    };
    let look_up = move |event: SubmitEvent| {
        event.prevent_default();
        let (id, hub) = (
            name.get_untracked().trim().to_owned(),
            engine.published_site.read_value().hub.clone(),
        );
        outcome.set(format!("Looking up {id}…"));
        spawn_local(async move {
            let found = hub::look_up(&hub, &id).await.map(|model| switch(Some(model)));
            outcome.try_set(
                found.err().map(|cause| format!("Cannot use {id}: {cause}.")).unwrap_or_default(),
            );
        });
    };
    let description = move || {
        let model = &engine.site.read().model;
        let bits = if model.is_eight_bit { ", rounded to 8 bits" } else { "" };
        format!("{}: {} of weights{bits}.", model.name, megabytes(model.weight_bytes))
    };
    view! {
        <section class="card form">
            <h2>"Model"</h2>
            <p id="model">{description}</p>
            <form on:submit=look_up>
                <label for="hub-model">"Another, from the Hugging Face hub"</label>
                <input id="hub-model" type="text" placeholder="HuggingFaceTB/SmolLM2-360M-Instruct" spellcheck="false" bind:value=name />
                <div class="actions">
                    <button id="look-up" class="primary">"Use it"</button>
                    <button id="own-model" type="button" disabled=move || engine.has_site_model() on:click=move |_| switch(None)>"Back to this site's model"</button>
                </div>
            </form>
            <p id="model-outcome" role="status">{outcome}</p>
            <p class="source">"Llama, Mistral, Qwen, Gemma, Phi-3, OLMo 2, SmolLM3, Falcon or GPT-2, in safetensors. Only its name is sent to the hub, and the download waits for you."</p>
        </section>
    }
}

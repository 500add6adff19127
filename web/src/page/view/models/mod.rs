//! The visitor's own model and adapters.

mod adapters;
mod storage;

use anyorder_shared::Method;
use anyorder_shared::site::{Measured, Offer, Site};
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

/// What an offered model gains over the best that was measured of the site's own.
fn pitch(Offer { model, measured, .. }: &Offer, site: &Site) -> String {
    let Measured { data, accuracy, .. } = measured;
    let own = site.measured.iter().filter(|own| own.data == *data).map(|own| own.accuracy);
    let own = own
        .reduce(f64::max)
        .map(|best| format!(", where this site's model reaches {:.1}%", 100.0 * best));
    format!(
        "{model} is larger and slower. With its adapter it answers {:.1}% of {data}{}.",
        100.0 * accuracy,
        own.unwrap_or_default()
    )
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
        let site = engine.site.get_untracked();
        if methods.len() < 2 {
            methods = MethodChoice::defaults(&site);
        }
        // A model is offered for the sake of its adapter.
        let offers = site.offers.iter().filter(|offer| offer.model == site.model.name);
        let tuned = offers.map(|offer| MethodChoice::of_adapter(&offer.adapter)).next();
        methods.extend(tuned.filter(|choice| !methods.contains(choice)));
        state.methods.set(methods);
        if let Some(check) = state.opened_quiz().filter(|check| check.spec.get_untracked().is_err())
        {
            check.choice.set(MethodChoice::plain(Method::Standard));
        }
    };
    let look_up = move |id: String| {
        let hub = engine.published_site.read_value().hub.clone();
        outcome.set(format!("Looking up {id}…"));
        spawn_local(async move {
            let found = hub::look_up(&hub, &id).await.map(|model| switch(Some(model)));
            outcome.try_set(
                found.err().map(|cause| format!("Cannot use {id}: {cause}.")).unwrap_or_default(),
            );
        });
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        look_up(name.get_untracked().trim().into());
    };
    let published = engine.published_site.get_value();
    let offer = |offer: &Offer| {
        let (id, current) = (offer.model.clone(), offer.model.clone());
        view! {
            <div class="offer">
                <p>{pitch(offer, &published)}</p>
                <button class="primary" disabled=move || engine.site.read().model.name == current on:click=move |_| look_up(id.clone())>"Use the better model"</button>
            </div>
        }
    };
    let offers = published.offers.iter().map(offer).collect_view();
    let description = move || {
        let model = &engine.site.read().model;
        let bits = if model.is_eight_bit { ", rounded to 8 bits" } else { "" };
        format!("{}: {} of weights{bits}.", model.name, megabytes(model.weight_bytes))
    };
    view! {
        <section class="card form">
            <h2>"Model"</h2>
            <p id="model">{description}</p>
            {offers}
            <form on:submit=submit>
                <label for="hub-model">"Another, from the Hugging Face hub"</label>
                <input id="hub-model" type="text" placeholder="Qwen/Qwen2.5-0.5B-Instruct" spellcheck="false" bind:value=name />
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

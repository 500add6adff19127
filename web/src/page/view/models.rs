//! The visitor's own model and adapters.

use anyorder_shared::site::{Site, SiteAdapter, SiteFile};
use anyorder_shared::{Adapter, Manifest, Method};
use anyorder_web::browser::{self, Result, cause};
use js_sys::Array;
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::{Blob, File, SubmitEvent, Url};

use super::storage::Storage;
use crate::part::files::FileDrop;
use crate::part::megabytes;
use crate::state::choice::MethodChoice;
use crate::state::{State, hub};

#[component]
pub fn Models(state: State) -> impl IntoView {
    Effect::new(move || state.engine.schedule(None));
    view! {
        <div class="thirds">
            <BaseModel state />
            <Adapters state />
            <Storage engine=state.engine />
        </div>
    }
}

#[component]
fn BaseModel(state: State) -> impl IntoView {
    let engine = state.engine;
    let (name, outcome) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let switch = move |model| {
        engine.use_model(model);
        state.methods.set(MethodChoice::defaults(&engine.site.read_untracked()));
        state.quiz_check.choice.set(MethodChoice::plain(Method::Standard));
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

#[component]
fn Adapters(state: State) -> impl IntoView {
    let engine = state.engine;
    let outcome = RwSignal::new(String::new());
    let take = move |files: Vec<File>| {
        spawn_local(async move {
            let added =
                dropped_adapter(&files, &engine.site.get_untracked()).await.map(|adapter| {
                    let method =
                        adapter.manifest.as_ref().map_or(Method::Sbp, |manifest| manifest.method);
                    let choice = MethodChoice {
                        adapter: Some(adapter.name.clone()),
                        ..MethodChoice::plain(method)
                    };
                    if !state.methods.read_untracked().contains(&choice) {
                        state.methods.write().push(choice);
                    }
                    engine.add_adapter(adapter);
                });
            outcome.try_set(
                added.err().map(|cause| format!("Cannot add it: {cause}.")).unwrap_or_default(),
            );
        })
    };
    let row = |adapter: &SiteAdapter| {
        let bytes = adapter.weights.parts.iter().map(|part| part.bytes).sum();
        let layout =
            adapter.manifest.as_ref().map(|manifest| format!(", trained for {}", manifest.method));
        view! { <li><b>{adapter.name.clone()}</b> " " {megabytes(bytes)} {layout}</li> }
    };
    view! {
        <section class="card form">
            <h2>"Adapters"</h2>
            <ul id="adapters">{move || engine.site.read().adapters.iter().map(row).collect_view()}</ul>
            <FileDrop id="adapter-files" invitation="Drop or choose the files of a PEFT folder" multiple=true take />
            <p id="adapter-outcome" role="status">{outcome}</p>
            <p class="source">"It needs adapter_config.json and adapter_model.safetensors, and takes anyorder.json too. It joins the playground for this visit, over the same base, and is not uploaded."</p>
        </section>
    }
}

async fn dropped_adapter(files: &[File], site: &Site) -> Result<SiteAdapter> {
    let named = |name: &str| files.iter().find(|file| file.name() == name);
    let required = async |name: &str| -> Result<SiteFile> {
        let file = named(name).ok_or_else(|| {
            format!("{name} is not among these files; select all that are in the folder")
        })?;
        // The file is copied, since a training run may rewrite it before the model has loaded.
        let content = Array::of1(&browser::settled(file.array_buffer()).await?);
        let copy = Blob::new_with_blob_sequence(&content).map_err(cause)?;
        let url = Url::create_object_url_with_blob(&copy).map_err(cause)?;
        Ok(SiteFile::whole(name, url, file.size() as u64, None))
    };
    let manifest = match named(Manifest::FILE) {
        Some(file) => {
            Some(Manifest::parse(&browser::bytes(file).await?).map_err(|error| error.to_string())?)
        }
        None => None,
    };
    Ok(SiteAdapter {
        name: site.free_adapter_name("my-adapter"),
        config: required(Adapter::CONFIG_FILE).await?,
        weights: required(Adapter::WEIGHTS_FILE).await?,
        manifest,
    })
}

//! The list of adapters, and adding, renaming and removing the visitor's own.

use anyorder_shared::site::SiteAdapter;
use anyorder_web::browser::Result;
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::HtmlInputElement;

use crate::part::files::{FileDrop, Given};
use crate::part::megabytes;
use crate::state::State;
use crate::state::adapters::{self, OwnAdapter};
use crate::state::choice::MethodChoice;

/// The name of an adapter that came without its folder.
const UNNAMED: &str = "my-adapter";

#[component]
pub fn Adapters(state: State) -> impl IntoView {
    let engine = state.engine;
    let outcome = RwSignal::new(String::new());
    let report = move |action: &str, result: Result<()>| {
        outcome.try_set(
            result.err().map(|cause| format!("Cannot {action} it: {cause}.")).unwrap_or_default(),
        );
    };
    let take = move |Given { files, folder }| {
        outcome.set("Checking it…".into());
        spawn_local(async move {
            let added = adapters::add(engine, &files, folder.as_deref().unwrap_or(UNNAMED)).await;
            let shown = added.map(|adapter| {
                let choice = MethodChoice::of_adapter(&adapter);
                if !state.methods.read_untracked().contains(&choice) {
                    state.methods.write().push(choice);
                }
            });
            report("add", shown);
        })
    };
    let own_row = move |OwnAdapter { id, model, adapter }| {
        let elsewhere = (model != engine.site.read().model.name).then(|| format!(", for {model}"));
        let details = describe(&adapter) + &elsewhere.unwrap_or_default();
        let (name, ids) = (adapter.name, StoredValue::new(id));
        let old = StoredValue::new(name.clone());
        let rename = move |event| {
            let (field, id, old): (HtmlInputElement, _, _) =
                (event_target(&event), ids.get_value(), old.get_value());
            spawn_local(async move {
                let new = field.value().trim().to_owned();
                let renamed =
                    if new == old { Ok(()) } else { adapters::rename(engine, &id, &new).await };
                match renamed {
                    Ok(()) => repoint(state, &old, Some(new)),
                    Err(_) => field.set_value(&old),
                }
                report("rename", renamed);
            })
        };
        let remove = move |_| {
            let (id, old) = (ids.get_value(), old.get_value());
            spawn_local(async move {
                report("remove", adapters::remove(engine, &id).await);
                repoint(state, &old, None);
            })
        };
        view! {
            <li class="own">
                <input type="text" aria-label=format!("Name of {name}") title="Type to rename it" spellcheck="false" prop:value=name.clone() on:change=rename />
                <button class="small remove" aria-label=format!("Remove {name}") on:click=remove>"Remove"</button>
                <span class="source">{details}</span>
            </li>
        }
    };
    let published = move || {
        let shown = engine.site.get().adapters.into_iter().filter(SiteAdapter::is_published);
        shown.map(|own| view! { <li><b>{own.name.clone()}</b> " " <span class="source">{describe(&own)}</span></li> }).collect_view()
    };
    view! {
        <section class="card form">
            <h2>"Adapters"</h2>
            <ul id="adapters">{published} {move || engine.own_adapters.get().into_iter().map(own_row).collect_view()}</ul>
            <FileDrop id="adapter-files" invitation="Drop a PEFT folder here, or choose its files" multiple=true take />
            <label class="folder">
                "Choose a folder…"
                {view! { <input id="adapter-folder" class="unseen" type="file" on:change=move |event| take(Given::chosen_in(&event_target(&event))) /> }.attr("webkitdirectory", "")}
            </label>
            <p id="adapter-outcome" role="status">{outcome}</p>
            <p class="source">"It needs adapter_config.json and adapter_model.safetensors, and takes anyorder.json too. It is not uploaded. This browser keeps it for the current model until you remove it."</p>
        </section>
    }
}

fn describe(adapter: &SiteAdapter) -> String {
    let bytes = adapter.weights.parts.iter().map(|part| part.bytes).sum();
    let layout =
        adapter.manifest.as_ref().map(|manifest| format!(", trained for {}", manifest.method));
    megabytes(bytes) + &layout.unwrap_or_default()
}

/// Has all that used the adapter `old` use its new name. If it has none, its panels go.
fn repoint(state: State, old: &str, new: Option<String>) {
    let follow = |name: &mut Option<String>| {
        if name.as_deref() == Some(old) {
            name.clone_from(&new);
        }
    };
    state.methods.update(|methods| {
        methods.retain(|choice| new.is_some() || choice.adapter.as_deref() != Some(old));
        methods.iter_mut().for_each(|choice| follow(&mut choice.adapter));
        if methods.is_empty() {
            *methods = MethodChoice::defaults(&state.engine.site.read_untracked());
        }
    });
    state.free_text.update(|text| follow(&mut text.adapter));
    state
        .opened_quiz()
        .into_iter()
        .for_each(|check| check.choice.update(|own| follow(&mut own.adapter)));
}

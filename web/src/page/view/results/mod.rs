//! The site's evaluations, and two ways to check them.

mod figures;
mod scores;

use anyorder_shared::site::{Published, SiteResults};
use anyorder_web::browser::{Result, fetch_json};
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::state::State;
use crate::state::engine::Engine;
use figures::FigureCheck;
use scores::Recompute;

/// What a check says in place of a failure that may only be due to a new publication.
const CHANGED: &str =
    "The site has changed since this page opened, so nothing was compared. Reload it.";

pub fn view(state: State) -> AnyView {
    let engine = state.engine;
    let all = engine.published_site.read_value().results.clone();
    let names = all
        .iter()
        .enumerate()
        .map(|(index, results)| view! { <option value=index>{results.name.clone()}</option> });
    let (names, is_only, chosen) = (names.collect_view(), all.len() <= 1, RwSignal::new(0));
    let content = move || {
        match all.get(chosen.get()).cloned() {
        None => view! { <p class="card">"This site has no results. `anyorder share --results` adds them."</p> }.into_any(),
        Some(results) => view! { <Evaluation engine results /> }.into_any(),
    }
    };
    view! {
        <select id="evaluation" aria-label="Evaluation" hidden=is_only on:change=move |event| chosen.set(event_target_value(&event).parse().unwrap_or(0))>{names}</select>
        {content}
    }
    .into_any()
}

#[component]
fn Evaluation(engine: Engine, results: SiteResults) -> impl IntoView {
    let (published, url) = (RwSignal::new(None::<Result<Published>>), results.published);
    spawn_local(async move {
        let fetched = fetch_json(&url).await;
        if fetched.is_err() {
            engine.edition.check().await;
        }
        published.try_set(Some(fetched));
    });
    let provenance = move || match &*published.read() {
        Some(Ok(published)) => published.provenance.clone(),
        Some(Err(_)) if engine.edition.has_changed.get() => CHANGED.into(),
        Some(Err(cause)) => format!("Cannot read the published scores: {cause}."),
        None => String::new(),
    };
    // Recomputing scores vouches for the records, and so has the figures checked against those too.
    let wants_figures = RwSignal::new(false);
    view! {
        <div class="split">
            <section class="card form">
                <h2>"Check these results"</h2>
                <p id="provenance" class="source">{provenance}</p>
                <Recompute engine published wants_figures />
                <FigureCheck engine published report=results.report.clone() is_wanted=wants_figures />
            </section>
            <iframe id="report" title="Evaluation report" sandbox="allow-same-origin" src=results.report />
        </div>
    }
}

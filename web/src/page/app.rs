//! The frame around the tabs.

use anyorder_shared::site::Site;
use anyorder_web::browser::Result;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::lazy::{self, TabView};
use crate::part::status::{EngineBar, Notices};
use crate::state::{Place, State, Tab, history};

/// `bytes` are those of `site.json`.
#[component]
pub fn App(site: Site, bytes: Vec<u8>) -> impl IntoView {
    let state = State::new(site, bytes);
    let engine = state.engine;
    history::follow(state);
    engine.open();

    let tab = Memo::new(move |_| state.place.get().tab);
    let has_results = !engine.published_site.read_value().results.is_empty();
    let buttons = Tab::ALL.into_iter().filter(|&own| own != Tab::Results || has_results).map(|own| {
        let current = move || (tab.get() == own).then_some("page");
        let go = move |_| state.go(Place { tab: own, ..state.place.get_untracked() });
        view! { <button id=format!("to-{}", own.name()) aria-current=current on:click=go>{own.title()}</button> }
    });

    let fetched = RwSignal::new(None::<(Tab, Result<TabView>)>);
    let fetch = move |wanted: Tab| {
        spawn_local(async move {
            let view = lazy::view(wanted).await;
            if view.is_err() {
                engine.edition.check().await;
            }
            if tab.get_untracked() == wanted {
                fetched.set(Some((wanted, view)));
            }
        })
    };
    Effect::new(move || fetch(tab.get()));
    let content = move || {
        match fetched.get().filter(|(own, _)| *own == tab.get()) {
        Some((_, Ok(view))) => untrack(|| view(state)),
        Some((own, Err(cause))) => view! {
            <p id="unfetched" class="card">"Cannot open this tab: " {cause} ". " <button on:click=move |_| fetch(own)>"Try again"</button></p>
        }
        .into_any(),
        None => view! { <p class="pending source">"Opening…"</p> }.into_any(),
    }
    };
    view! {
        <header>
            <h1><img src="icon.svg" alt="" width="22" height="22" />"anyorder"</h1>
            <nav aria-label="Sections">{buttons.collect_view()}</nav>
            <EngineBar engine />
        </header>
        <main>
            <Notices engine />
            {content}
        </main>
        <footer>"The model runs in this browser, and nothing that you type leaves it."</footer>
    }
}

//! The frame around the tabs.

use anyorder_shared::site::Site;
use leptos::prelude::*;

use crate::part::status::{EngineBar, Notices};
use crate::state::{State, Tab, address, templates};
use crate::view::{lesson::Lesson, models::Models, playground::Playground};
use crate::view::{quiz::QuizTab, results::Results};

#[component]
pub fn App(site: Site) -> impl IntoView {
    let state = State::new(site);
    address::follow(state);
    templates::follow(state);
    state.engine.open();

    let has_results = !state.engine.published_site.read_value().results.is_empty();
    let tabs = Tab::ALL.into_iter().filter(|&tab| tab != Tab::Results || has_results).map(|tab| {
        let current = move || (state.tab.get() == tab).then_some("page");
        view! {
            <button id=format!("to-{}", tab.name()) aria-current=current on:click=move |_| state.tab.set(tab)>
                {tab.title()}
            </button>
        }
    });
    let tab = Memo::new(move |_| state.tab.get());
    let content = move || match tab.get() {
        Tab::Lesson => view! { <Lesson state /> }.into_any(),
        Tab::Playground => view! { <Playground state /> }.into_any(),
        Tab::Quiz => view! { <QuizTab state /> }.into_any(),
        Tab::Results => view! { <Results state /> }.into_any(),
        Tab::Models => view! { <Models state /> }.into_any(),
    };
    view! {
        <header>
            <h1><img src="icon.svg" alt="" width="22" height="22" />"anyorder"</h1>
            <nav aria-label="Sections">{tabs.collect_view()}</nav>
            <EngineBar engine=state.engine />
        </header>
        <main>
            <Notices engine=state.engine />
            {content}
        </main>
        <footer>"The model runs in this browser, and nothing that you type leaves it."</footer>
    }
}

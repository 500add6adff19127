//! Any question under any methods, side by side.

mod card;
pub mod details;
mod offers;
pub mod tools;

use leptos::prelude::*;

use crate::lazy;
use crate::part::editor::Editor;
use crate::state::State;
use card::MethodCard;
use offers::{CarriedFlip, Remedies};

pub fn view(state: State) -> AnyView {
    let specs = Memo::new(move |_| {
        Vec::from_iter(state.methods.read().iter().flat_map(|choice| state.spec(choice)))
    });
    state.schedule(specs);
    let count = Memo::new(move |_| state.methods.read().len());
    view! {
        <h2 class="unseen">"Playground"</h2>
        <CarriedFlip state />
        <div class="playground">
            <div class="side">
                <Editor state specs />
                {lazy::later(state.engine, move |rest| (rest.playground_tools)(state))}
            </div>
            <div class="columns">
                <For each=move || 0..count.get() key=|&index| index let:index>
                    <MethodCard state index specs />
                </For>
                <Remedies state />
            </div>
        </div>
    }
    .into_any()
}

//! Typing and reordering the question.

use leptos::prelude::*;
use web_sys::DragEvent;

use super::draft::{Draft, Entry};

#[component]
pub fn Editor(draft: Draft, keep_order: RwSignal<bool>) -> impl IntoView {
    let dragged = RwSignal::new(None);
    view! {
        <section class="card editor">
            <h2>
                <label for="question">"Your question"</label>
            </h2>
            <textarea id="question" rows="3" bind:value=draft.text on:input=move |_| draft.note_keystroke() />
            <ol class="entries">
                <For each=move || draft.options.get() key=|entry| entry.key let:entry>
                    <OptionRow draft entry dragged />
                </For>
            </ol>
            <div class="actions">
                <button id="shuffle" class="primary" on:click=move |_| draft.shuffle()>"Shuffle"</button>
                <button id="reverse" on:click=move |_| draft.reverse()>"Reverse"</button>
                <button id="add" on:click=move |_| draft.add("")>"Add an option"</button>
            </div>
            <label class="switch">
                <input id="keep-order" type="checkbox" bind:checked=keep_order />
                <span>
                    "Keep my order. Set-Based Prompting sorts the options only to cancel rounding; "
                    "without that, its scores still agree to about four decimals."
                </span>
            </label>
        </section>
    }
}

#[component]
fn OptionRow(draft: Draft, entry: Entry, dragged: RwSignal<Option<u32>>) -> impl IntoView {
    let (key, text) = (entry.key, RwSignal::from(entry.text));
    let slot = move || draft.slot(key).unwrap_or(0);
    let label = move |action: &'static str| move || format!("{action} option {}", slot() + 1);
    let start_drag = move |event: DragEvent| {
        // Firefox starts no drag that carries no data.
        event.data_transfer().map(|transfer| transfer.set_data("application/x-option", "moving"));
        dragged.set(Some(key));
    };
    let allow_drop = move |event: DragEvent| {
        if dragged.get().is_some() {
            event.prevent_default();
        }
    };
    let drop_here = move |event: DragEvent| {
        if let Some(moved) = dragged.get() {
            event.prevent_default();
            draft.move_to(moved, slot());
        }
    };
    view! {
        <li class:dragged=move || dragged.get() == Some(key) on:dragover=allow_drop on:drop=drop_here>
            <span class="handle" title="Drag to reorder" aria-hidden="true" draggable="true" on:dragstart=start_drag on:dragend=move |_| dragged.set(None)>"⠿"</span>
            <input type="text" aria-label=label("Text of") placeholder="Type an option" bind:value=text on:input=move |_| draft.note_keystroke() />
            <button class="icon up" aria-label=label("Raise") disabled=move || slot() == 0 on:click=move |_| draft.move_to(key, slot().saturating_sub(1))>"↑"</button>
            <button class="icon down" aria-label=label("Lower") disabled=move || slot() + 1 == draft.options.read().len() on:click=move |_| draft.move_to(key, slot() + 1)>"↓"</button>
            <button class="icon remove" aria-label=label("Remove") on:click=move |_| draft.remove(key)>"×"</button>
        </li>
    }
}

//! Typing and reordering the question.

use anyorder_shared::{Question, RunSpec};
use leptos::ev;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, PointerEvent};

use super::columns::ColumnFields;
use super::focus;
use super::marks::Marks;
use crate::state::State;
use crate::state::draft::{Draft, DraftOption, Field};
use crate::state::editor::EditorState;

#[derive(Clone, Copy)]
struct Drag {
    slot: usize,
    has_moved: bool,
}

/// `specs` are those that the question is asked under, whose templates may need columns.
#[component]
pub fn Editor(state: State, specs: Memo<Vec<RunSpec>>) -> impl IntoView {
    let editor = state.editor;
    let drag = RwSignal::new(None);
    let listeners = [
        window_event_listener(ev::pointermove, move |event| drag_to(editor, drag, &event)),
        window_event_listener(ev::pointerup, move |_| drag.set(None)),
        window_event_listener(ev::pointercancel, move |_| drag.set(None)),
    ];
    on_cleanup(move || listeners.into_iter().for_each(WindowListenerHandle::remove));
    let count = Memo::new(move |_| editor.draft.read().options.len());
    let add = move |_| {
        editor.change(|draft| draft.options.push(DraftOption::default()));
        request_animation_frame(|| focus("#options li:last-child textarea"));
    };
    let start_anew = move |_| {
        editor.change(|draft| *draft = Draft::blank());
        focus("#question");
    };
    let has_nothing_to_pin =
        move || !editor.question.read().as_ref().is_ok_and(Question::has_unpinned_catch_all);
    let pin_catch_alls = move |_| {
        if let Ok(question) = editor.question.get_untracked() {
            editor.change(|draft| draft.arrange_as(&question.pinning_positional()));
            // The offer is about to be hidden, and would take the keyboard's focus with it.
            focus("#shuffle");
        }
    };
    view! {
        <section class="card editor" aria-label="Question and options" on:focusout=move |_| editor.end_typing()>
            <div class="heading">
                <label for="question">"Question"</label>
                <Examples state />
                <button id="new-question" class="small" on:click=start_anew>"New question"</button>
            </div>
            <textarea
                id="passage"
                rows="1"
                aria-label="Passage"
                placeholder="A passage to read first, if any"
                prop:value=move || editor.draft.read().context.clone()
                on:input=move |event| editor.type_in(Field::Passage, event_target_value(&event))
            />
            <textarea
                id="question"
                rows="2"
                placeholder="Type a question"
                prop:value=move || editor.draft.read().text.clone()
                on:input=move |event| editor.type_in(Field::Question, event_target_value(&event))
            />
            <ol id="options">
                <For each=move || 0..count.get() key=|&slot| slot let:slot>
                    {option_row(editor, slot, drag)}
                </For>
            </ol>
            <button id="pin-offer" class="small" hidden=has_nothing_to_pin on:click=pin_catch_alls>"Pin “None of the above” and its kind"</button>
            <ColumnFields editor specs />
            <div class="actions">
                <button id="shuffle" class="primary" on:click=move |_| editor.change(Draft::shuffle)>"Shuffle"</button>
                <button id="reverse" on:click=move |_| editor.change(Draft::reverse)>"Reverse"</button>
                <button id="undo" disabled=move || !editor.can_undo() on:click=move |_| editor.undo()>"Undo"</button>
                <button id="add" aria-label="Add an option" on:click=add>"Add"</button>
            </div>
        </section>
    }
}

#[component]
fn Examples(state: State) -> impl IntoView {
    let examples = move || state.engine.published_site.read_value().examples.clone();
    // An example that was changed is no longer the chosen one, so that it can be chosen again.
    let current = Memo::new(move |_| {
        let draft = state.editor.draft.read();
        examples().iter().position(|example| Draft::of_example(example).looks_like(&draft))
    });
    let placeholder = move || {
        let text = state.editor.draft.read().text.clone();
        let source = examples().into_iter().find(|example| example.question.text() == text);
        let source = source.filter(|_| current.get().is_none());
        source.map_or("Examples…".into(), |example| format!("{}, changed", example.title))
    };
    let choose = move |event| {
        let index = event_target_value(&event).parse().unwrap_or(usize::MAX);
        examples()
            .get(index)
            .into_iter()
            .for_each(|example| state.editor.change(|draft| *draft = Draft::of_example(example)));
    };
    let options = examples().into_iter().enumerate().map(|(index, example)| {
        view! { <option value=index prop:selected=move || current.get() == Some(index)>{example.title}</option> }
    });
    view! {
        <select id="examples" aria-label="Example" on:change=choose>
            <option value="" disabled prop:selected=move || current.get().is_none()>{placeholder}</option>
            {options.collect_view()}
        </select>
    }
}

/// Rows stay where they are and options move through them, so no element loses a pointer.
fn option_row(editor: EditorState, slot: usize, drag: RwSignal<Option<Drag>>) -> impl IntoView {
    let entry =
        Memo::new(move |_| editor.draft.read().options.get(slot).cloned().unwrap_or_default());
    let mark = move || {
        Marks::of(editor.draft.read().options.iter().map(|option| &option.text))
            .view(&entry.read().text)
    };
    let label = |action| format!("{action} option {}", slot + 1);
    let is_pinned = move || entry.read().is_pinned;
    let step = move |button: &'static str| {
        let to = editor.draft.read_untracked().neighbour(slot, button == "up");
        if let Some(to) = to {
            editor.change(|draft| draft.move_option(slot, to));
            focus(&format!("#options li:nth-child({}) .{button}", to + 1));
        }
    };
    let grab = move |event: PointerEvent| {
        if event.button() == 0 && !entry.read_untracked().is_pinned {
            event.prevent_default();
            drag.set(Some(Drag { slot, has_moved: false }));
        }
    };
    let mark_right = move |_| editor.change(|draft| draft.toggle_right(slot));
    let pin = move |_| {
        editor.change(|draft| {
            if let Some(option) = draft.options.get_mut(slot) {
                option.is_pinned = !option.is_pinned;
            }
        })
    };
    let type_in = move |event| editor.type_in(Field::Option(slot), event_target_value(&event));
    let remove = move |_| {
        editor.change(|draft| drop(draft.options.drain(slot..draft.options.len().min(slot + 1))));
        if slot >= editor.draft.read_untracked().options.len() {
            focus("#add");
        }
    };
    view! {
        <li class:dragged=move || drag.get().is_some_and(|drag| drag.slot == slot) class:pinned=is_pinned>
            <span class="handle" title="Drag to reorder" on:pointerdown=grab>{mark}</span>
            <textarea
                rows=move || 1 + entry.read().text.len() / 28
                aria-label=label("Text of")
                placeholder="Type an option"
                prop:value=move || entry.get().text
                on:input=type_in
            />
            <button class="icon right" title="This is the right answer" aria-label=label("Right answer:") aria-pressed=move || entry.read().is_right.to_string() on:click=mark_right>"✓"</button>
            <button class="icon pin" title="Keep it in this place in every order" aria-label=label("Pin") aria-pressed=move || is_pinned().to_string() on:click=pin></button>
            <button class="icon up" title="Move up" aria-label=label("Raise") disabled=is_pinned on:click=move |_| step("up")>"↑"</button>
            <button class="icon down" title="Move down" aria-label=label("Lower") disabled=is_pinned on:click=move |_| step("down")>"↓"</button>
            <button class="icon remove" title="Remove" aria-label=label("Remove") on:click=remove>"×"</button>
        </li>
    }
}

/// Moves the dragged option to the pointer. A whole drag is one step of the undo history.
fn drag_to(editor: EditorState, drag: RwSignal<Option<Drag>>, event: &PointerEvent) {
    let Some(Drag { slot: from, has_moved }) = drag.get_untracked() else { return };
    let Ok(rows) = document().query_selector_all("#options li") else { return };
    let row = |slot: usize| {
        Some(rows.get(slot as u32)?.unchecked_into::<Element>().get_bounding_client_rect())
    };
    let (Some(dragged), y) = (row(from), f64::from(event.client_y())) else { return };
    let is_movable = |&slot: &usize| editor.draft.read_untracked().is_movable(slot);
    // The pointer must be where this option would come to lie, or rows of unequal height would flicker.
    let raised = (0..from).filter(is_movable).find(|&slot| {
        row(slot).is_some_and(|row| y < row.top() + dragged.height().min(row.height()))
    });
    let lowered = (from + 1..rows.length() as usize).filter(is_movable).rfind(|&slot| {
        row(slot).is_some_and(|row| y > row.bottom() - dragged.height().min(row.height()))
    });
    if let Some(to) = raised.or(lowered) {
        match has_moved {
            true => editor.draft.write().move_option(from, to),
            false => editor.change(|draft| draft.move_option(from, to)),
        }
        drag.set(Some(Drag { slot: to, has_moved: true }));
    }
}

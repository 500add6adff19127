//! Any question under any methods, side by side.

use anyorder_shared::Method;
use anyorder_shared::site;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::export::figure::{self, Plate};
use crate::export::{self, command};
use crate::part::editor::Editor;
use crate::part::grid::Grid;
use crate::part::panel::{Bars, Subject};
use crate::part::picker::Picker;
use crate::state::column::{Column, conditions};
use crate::state::survey::Survey;
use crate::state::{State, address};

#[component]
pub fn Playground(state: State) -> impl IntoView {
    let (engine, desk) = (state.engine, state.desk);
    let settings = Memo::new(move |_| {
        Vec::from_iter(state.columns.read().iter().flat_map(|own| state.setting(own)))
    });
    state.pursue(move || settings.get());
    let ember_order = Memo::new(move |_| {
        let ember = settings.get().into_iter().find(|setting| setting.method == Method::Ember)?;
        engine.answers(&ember, &[desk.question.get().ok()?])?.ok()?.pop()?.chosen_order()
    });
    let plates = move || -> Option<Vec<Plate>> {
        let question = desk.question.get().ok()?;
        let plate = |setting| {
            let answer = engine.answers(&setting, std::slice::from_ref(&question))?.ok()?.pop()?;
            let survey = Survey(engine.answers(&setting, &site::orders(&question))?.ok()?);
            Some(Plate { setting, answer, survey })
        };
        settings
            .get()
            .into_iter()
            .map(plate)
            .collect::<Option<Vec<_>>>()
            .filter(|all| !all.is_empty())
    };
    let save = move |_| {
        untrack(|| {
            let model = &engine.site.read().model;
            let name = format!("{}{}", model.name, if model.is_eight_bit { ", 8-bit" } else { "" });
            let drawing =
                figure::draw(&name, &plates().unwrap_or_default(), desk.right.get().as_deref());
            export::save("anyorder.svg", "image/svg+xml", &drawing)
                .unwrap_or_else(|cause| engine.notify(cause));
        })
    };
    let link = Memo::new(move |_| address::link(state));
    // Whether the clipboard took it, and which link that was.
    let copied = RwSignal::new(None);
    let copy = move |_| {
        let link = link.get_untracked();
        spawn_local(async move {
            drop(copied.try_set(Some((export::copy(&link).await.is_ok(), link))))
        });
    };
    let shown_link = move || {
        let (is_copied, link) = copied.get().filter(|(_, own)| *own == *link.read())?;
        Some(view! {
            <label class="source">
                {if is_copied { "Copied:" } else { "Copy it from here:" }}
                <input id="link" type="text" readonly value=link />
            </label>
        })
    };
    let count = Memo::new(move |_| state.columns.read().len());
    view! {
        <h2 class="unseen">"Playground"</h2>
        <div class="playground">
            <div class="side">
                <Editor state />
                <section class="card tools" aria-label="Settings and export">
                    <label class="switch">
                        <input id="keep-order" type="checkbox" bind:checked=state.keep_order />
                        <span>
                            <b>"Turn off sorting. "</b>
                            "Steady methods sort the options only to cancel rounding. Without it, what holds them steady is the model."
                        </span>
                    </label>
                    <div class="actions">
                        <button id="add-method" on:click=move |_| state.columns.write().push(Column::plain(Method::Vote))>"Add method"</button>
                        <button id="copy-link" on:click=copy>"Copy link"</button>
                        <button id="save-figure" disabled=move || plates().is_none() on:click=save>"Save as SVG"</button>
                    </div>
                    <div role="status">{shown_link}</div>
                </section>
            </div>
            <div class="columns">
                <For each=move || 0..count.get() key=|&index| index let:index>
                    <MethodCard state index ember_order />
                </For>
            </div>
        </div>
    }
}

#[component]
fn MethodCard(state: State, index: usize, ember_order: Memo<Option<Vec<String>>>) -> impl IntoView {
    let column = Memo::new(move |_| {
        state.columns.read().get(index).cloned().unwrap_or(Column::plain(Method::Standard))
    });
    let subject = Subject::new(state, move || state.setting(&column.read()));
    let set = move |column: Column| {
        state.columns.write().get_mut(index).into_iter().for_each(|own| *own = column.clone())
    };
    let command = move || {
        let (setting, question) = (subject.setting.get().ok()?, state.desk.question.get().ok()?);
        Some(command::score(&state.engine.site.read().model, &setting, &question))
    };
    let under = move || subject.setting.get().ok().map(|setting| conditions(&setting));
    let remove = move |_| drop(state.columns.write().drain(index..=index));
    view! {
        <section class="card panel" aria-label=format!("Method {}", index + 1)>
            <Picker engine=state.engine column set />
            <button class="icon close" aria-label=format!("Remove method {}", index + 1) disabled=move || state.columns.read().len() == 1 on:click=remove>"×"</button>
            <p class="conditions" title=under>{under}</p>
            <Bars subject />
            <Grid subject ember_order />
            <details>
                <summary>"Command line"</summary>
                <code class="command">{command}</code>
            </details>
        </section>
    }
}

//! A tagged prompt, continued in two orders and under SBP.

use anyorder_shared::site::Writing;
use anyorder_web::message::json;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::part::remark;
use crate::state::State;
use crate::state::free_text::{FreeText, MAX_TOKENS, Texts};

/// The texts of the fine-tuning paper's summary experiment, as `examples/summary` has them.
const SUMMARIES: [(&str, &str); 3] = [
    ("Summarise: an island", include_str!("../../../../examples/summary/island.txt")),
    ("Summarise: a town", include_str!("../../../../examples/summary/town.txt")),
    ("Summarise: a valley", include_str!("../../../../examples/summary/valley.txt")),
];
const SUMMARY_TOKENS: usize = 96;
/// The title and the subtitle of each of [`FreeText::writings`].
const COLUMNS: [(&str, &str); 3] = [
    ("As written", "Standard prompting"),
    ("Reversed", "Standard prompting, with each set from last to first"),
    ("Set-Based Prompting", "The same text for every order"),
];

pub fn view(state: State) -> AnyView {
    let (engine, form) = (state.engine, state.free_text);
    engine.interrupt();
    let writings = Memo::new(move |_| form.read().writings(&engine.site.read()));
    let key = Memo::new(move |_| {
        let site = engine.site.read();
        json(&(writings.get(), &site.model, &site.adapters, engine.is_fast()))
    });
    // The key of the writings that the worker is at.
    let running = RwSignal::new(None::<String>);
    let is_running = move || running.read().is_some();
    Effect::new(move || {
        if running.get().is_some_and(|own| own != key.get()) {
            engine.interrupt();
        }
    });
    on_cleanup(move || {
        if running.try_get_untracked().flatten().is_some() {
            engine.interrupt();
        }
    });
    let write = move |writings: [Writing; 3], own: String| async move {
        state.texts.set(Texts { key: own.clone(), done: Vec::new() });
        running.set(Some(own.clone()));
        for writing in &writings {
            let text = engine.write(writing).await;
            let goes_on = text.is_ok() && key.try_get_untracked().as_ref() == Some(&own);
            state.texts.update(|texts| texts.done.extend((texts.key == own).then_some(text)));
            if !goes_on {
                break;
            }
        }
        running.try_set(None);
    };
    let act = move |_| match (untrack(is_running), writings.get_untracked()) {
        (false, Ok(writings)) => spawn_local(write(writings, key.get_untracked())),
        _ => engine.interrupt(),
    };
    let done = Memo::new(move |_| {
        let texts = state.texts.get();
        if texts.key == key.get() { texts.done } else { Vec::new() }
    });
    let column = move |(index, (title, subtitle)): (usize, (&'static str, &'static str))| {
        let is_current = move || running.get() == Some(key.get()) && done.read().len() == index;
        let text = move || match done.read().get(index) {
            Some(Ok(text)) => text.clone(),
            Some(Err(cause)) => format!("No text: {cause}."),
            None if is_current() => engine.written.get() + "…",
            None => String::new(),
        };
        let progress = move || {
            done.read()
                .get(index)
                .map_or("waiting", |text| if text.is_ok() { "done" } else { "refused" })
        };
        view! {
            <section class="card">
                <h3>{title}</h3>
                <p class="conditions">{subtitle}</p>
                <p class="written" data-state=progress>{text}</p>
            </section>
        }
    };
    let verdict = move || match (writings.get(), &done.read()[..]) {
        (Err(cause), _) => Some(format!("Cannot continue this: {cause}.")),
        (_, [Ok(given), Ok(reversed), ..]) if given == reversed => {
            Some("The two orders give the same text here.".into())
        }
        (_, [Ok(_), Ok(_), ..]) => Some("The two orders give different texts.".into()),
        _ => (!engine.is_ready()).then(|| format!("Writing {}", engine.wait_reason())),
    };
    let cannot_start = move || !is_running() && (writings.read().is_err() || !engine.is_ready());
    view! {
        <div class="split">
            <section class="card form">
                <Form state />
                <div class="actions">
                    <button id="write" class="primary" disabled=cannot_start on:click=act>{move || if is_running() { "Stop" } else { "Write" }}</button>
                </div>
                <div id="text-verdict" role="status">{remark("", verdict)}</div>
            </section>
            <div class="columns">{COLUMNS.into_iter().enumerate().map(column).collect_view()}</div>
        </div>
    }
    .into_any()
}

#[component]
fn Form(state: State) -> impl IntoView {
    let (site, form) = (state.engine.site, state.free_text);
    let has_chat = move || site.read().model.chat.is_some();
    let example =
        move |index: usize| match index.checked_sub(1).and_then(|index| SUMMARIES.get(index)) {
            Some((_, text)) => FreeText {
                prompt: text.trim_end_matches('\n').into(),
                is_chat: untrack(has_chat),
                max_tokens: SUMMARY_TOKENS,
                adapter: None,
            },
            None => FreeText::default(),
        };
    let titles = ["Soup or pizza"].into_iter().chain(SUMMARIES.map(|(title, _)| title));
    let current = Memo::new(move |_| {
        (0..=SUMMARIES.len()).find(|&index| example(index).prompt == form.read().prompt)
    });
    let examples = titles.enumerate().map(|(index, title)| {
        view! { <option value=index prop:selected=move || current.get() == Some(index)>{title}</option> }
    });
    let choose = move |event| {
        let chosen = example(event_target_value(&event).parse().unwrap_or(0));
        form.update(|form| *form = FreeText { adapter: form.adapter.take(), ..chosen });
    };
    let adapters = move || {
        let names =
            [None].into_iter().chain(site.get().adapters.into_iter().map(|own| Some(own.name)));
        let option = |name: Option<String>| {
            let is_chosen = form.read().adapter == name;
            view! { <option value=name.clone().unwrap_or_default() prop:selected=is_chosen>{name.clone().unwrap_or("no adapter".into())}</option> }
        };
        names.map(option).collect_view()
    };
    let set_length = move |event| {
        let length = event_target_value(&event).parse().unwrap_or(1);
        form.write().max_tokens = usize::clamp(length, 1, MAX_TOKENS);
    };
    view! {
        <div class="heading">
            <h2>"Free text"</h2>
            <select id="text-examples" aria-label="Example" on:change=choose>
                <option value="" disabled prop:selected=move || current.get().is_none()>"Examples…"</option>
                {examples.collect_view()}
            </select>
        </div>
        <label for="text">"The model continues this prompt. In it, " <code>"<|start_2d|>a<|split_2d|>b<|end_2d|>"</code> " marks a set of texts that have no order."</label>
        <textarea id="text" rows="9" spellcheck="false" prop:value=move || form.get().prompt on:input=move |event| form.write().prompt = event_target_value(&event) />
        <div class="fields">
            <label for="text-adapter">"Adapter"</label>
            <select id="text-adapter" on:change=move |event| form.write().adapter = Some(event_target_value(&event)).filter(|name| !name.is_empty())>{adapters}</select>
            <label for="text-tokens">"Most tokens"</label>
            <input id="text-tokens" type="number" min="1" max=MAX_TOKENS prop:value=move || form.read().max_tokens.to_string() on:change=set_length />
        </div>
        <label class="switch" hidden=move || !has_chat() && !form.read().is_chat>
            <input id="text-chat" type="checkbox" prop:checked=move || form.read().is_chat on:change=move |event| form.write().is_chat = event_target_checked(&event) />
            <span><b>"Ask it in a chat. "</b>"The prompt becomes a user's message, as an instruction should."</span>
        </label>
    }
}

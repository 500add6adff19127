//! Links. The fragment holds the question and the settings, and no server ever sees it.
//!
//! Links that people have kept must go on working: docs/web.md has the format.

use anyorder_web::browser::{Result, cause};
use js_sys::Array;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::prelude::*;
use web_sys::UrlSearchParams;

use super::column::Column;
use super::draft::Draft;
use super::{State, Tab, hub};
use crate::view::lesson::STEPS;

const VERSION: &str = "1";
/// How the notices begin that the next link outdates.
const THIS_LINK: &str = "This link";

#[derive(Default)]
struct Link {
    tab: Tab,
    step: usize,
    draft: Option<Draft>,
    columns: Vec<Column>,
    keep_order: bool,
    model: Option<String>,
}

/// Takes the state from the address, and keeps each in step with the other.
pub fn follow(state: State) {
    read(state, State::show);
    window_event_listener(leptos::ev::hashchange, move |_| read(state, State::show_next));
    // The address stays as it came until the visitor changes something.
    let fragment = Memo::new(move |last: Option<&String>| match last {
        Some(last) if state.desk.is_being_typed() => last.clone(),
        _ => encode(state),
    });
    let write = move |fragment: &String, _: Option<&String>, _: Option<()>| {
        // Some browsers limit how often this may be done. Copying a link does not rely on it.
        let _ = window().history().and_then(|history| {
            history.replace_state_with_url(&JsValue::NULL, "", Some(&format!("#{fragment}")))
        });
    };
    Effect::watch(move || fragment.get(), write, false);
}

pub fn link(state: State) -> String {
    let address = location().href().unwrap_or_default();
    format!("{}#{}", address.split('#').next().unwrap_or_default(), encode(state))
}

fn encode(state: State) -> String {
    let Ok(fields) = UrlSearchParams::new() else { return String::new() };
    let add =
        |name, value: Option<&str>| value.into_iter().for_each(|own| fields.append(name, own));
    let (draft, tab) = (state.desk.draft.read(), state.tab.get());
    add("v", Some(VERSION));
    add("view", Some(tab.name()));
    add("step", (tab == Tab::Lesson).then(|| (state.step.get() + 1).to_string()).as_deref());
    add("q", Some(&draft.text));
    draft.options.iter().for_each(|entry| add("o", Some(&entry.text)));
    let answer = draft.options.iter().position(|entry| entry.is_right);
    add("answer", answer.map(|slot| slot.to_string()).as_deref());
    for column in state.columns.read().iter() {
        add("method", Some(column.method.name()));
        add("adapter", column.adapter.as_deref());
        add("fitted", column.fitted.as_deref());
        add("template", column.template.map(|template| template.name()));
    }
    add("keep-order", state.keep_order.get().then_some("1"));
    let model = state.engine.site.read().model.name.clone();
    add("model", Some(&*model).filter(|_| !state.engine.has_own_model()));
    fields.to_string().into()
}

fn read(state: State, show: fn(State, Tab, usize)) {
    let fragment = location().hash().unwrap_or_default();
    let fragment = fragment.trim_start_matches('#');
    if fragment.is_empty() {
        return;
    }
    let engine = state.engine;
    engine.notices.write().retain(|notice| !notice.starts_with(THIS_LINK));
    let link = match decode(fragment) {
        Ok(link) => link,
        Err(cause) => return engine.notify(format!("{THIS_LINK} cannot be opened: {cause}.")),
    };
    state.keep_order.set(link.keep_order);
    link.draft.into_iter().for_each(|linked| state.desk.change(|draft| *draft = linked));
    if !link.columns.is_empty() {
        state.columns.set(link.columns);
    }
    show(state, link.tab, link.step);
    let (own, current) = (engine.own_site.get_value(), engine.site.get_untracked().model.name);
    // The site's own may have the same name, and be rounded.
    let is_own = untrack(|| engine.has_own_model());
    match link.model {
        Some(id) if is_own || id != current => spawn_local(async move {
            match hub::look_up(&own.hub, &id).await {
                Ok(model) => engine.use_model(Some(model)),
                Err(cause) => engine.notify(format!(
                    "{THIS_LINK} is for {id}, which cannot be used: {cause}. The results are of {current}."
                )),
            }
        }),
        None if !is_own => engine.use_model(None),
        _ => {}
    }
}

fn decode(fragment: &str) -> Result<Link> {
    let fields = UrlSearchParams::new_with_str(fragment).map_err(cause)?;
    if let Some(version) = fields.get("v").filter(|version| version != VERSION) {
        return Err(format!("it has format {version}, which needs a newer anyorder"));
    }
    let (mut link, mut options, mut answer) = (Link::default(), Vec::new(), None);
    for pair in Array::from(&fields) {
        let [name, value] =
            [0, 1].map(|index| Array::from(&pair).get(index).as_string().unwrap_or_default());
        let unknown = || format!("there is no {name} `{value}`");
        match (name.as_str(), link.columns.last_mut()) {
            ("view", _) => {
                link.tab =
                    Tab::ALL.into_iter().find(|tab| tab.name() == value).ok_or_else(unknown)?
            }
            ("step", _) => {
                let step = value.parse().ok().filter(|step| (1..=STEPS.len()).contains(step));
                link.step = step.ok_or_else(unknown)? - 1;
            }
            ("o", _) => options.push(value),
            ("answer", _) => answer = Some(value.parse().map_err(|_| unknown())?),
            ("method", _) => {
                link.columns.push(Column::plain(value.parse().map_err(|_| unknown())?))
            }
            ("adapter", Some(column)) => column.adapter = Some(value),
            ("fitted", Some(column)) => column.fitted = Some(value),
            ("template", Some(column)) => {
                column.template = Some(value.parse().map_err(|_| unknown())?)
            }
            ("adapter" | "fitted" | "template", None) => {
                return Err(format!("its {name} follows no method"));
            }
            ("keep-order", _) => link.keep_order = value == "1",
            ("model", _) => link.model = Some(value),
            _ => {}
        }
    }
    if answer.is_some_and(|answer: usize| answer >= options.len()) {
        return Err("its answer is none of its options".into());
    }
    link.draft = fields.get("q").map(|text| Draft::new(&text, &options, answer));
    Ok(link)
}

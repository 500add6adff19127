//! Links. The fragment holds the question and the settings, and no server ever sees it.
//!
//! Links that people have kept must go on working: docs/web.md has the format.

use anyorder_shared::TemplateChoice;
use anyorder_web::browser::{Result, cause};
use js_sys::Array;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::prelude::*;
use web_sys::UrlSearchParams;

use super::choice::MethodChoice;
use super::draft::{Draft, DraftOption};
use super::{State, Tab, hub};
use crate::view::lesson::STEPS;

const VERSION: &str = "1";
/// Begins the name of a field that holds one of the question's columns.
const COLUMN: &str = "column.";
/// Notices about a link begin with this, so that opening the next link can remove them.
const THIS_LINK: &str = "This link";

/// The state that a link's fragment holds.
#[derive(Default)]
struct Link {
    tab: Tab,
    step: usize,
    draft: Option<Draft>,
    methods: Vec<MethodChoice>,
    keep_order: bool,
    model: Option<String>,
}

/// Reads the state from the address, and from then on keeps the two in step.
pub fn follow(state: State) {
    read(state, State::show);
    window_event_listener(leptos::ev::hashchange, move |_| read(state, State::show_next));
    // The address stays as it came until the visitor changes something.
    let fragment = Memo::new(move |last: Option<&String>| match last {
        Some(last) if state.editor.is_being_typed() => last.clone(),
        _ => encode(state),
    });
    let write = move |fragment: &String, _: Option<&String>, _: Option<()>| {
        // Some browsers limit how often the history may be replaced, so copying a link does not
        // rely on it.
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
    let add = |name: &str, value: Option<&str>| {
        value.into_iter().for_each(|value| fields.append(name, value))
    };
    let (draft, tab) = (state.editor.draft.read(), state.tab.get());
    add("v", Some(VERSION));
    add("view", Some(tab.name()));
    add("step", (tab == Tab::Lesson).then(|| (state.step.get() + 1).to_string()).as_deref());
    add("q", Some(&draft.text));
    draft.options.iter().for_each(|entry| add("o", Some(&entry.text)));
    let answer = draft.options.iter().position(|entry| entry.is_right);
    add("answer", answer.map(|slot| slot.to_string()).as_deref());
    for (slot, _) in draft.options.iter().enumerate().filter(|(_, entry)| entry.is_pinned) {
        add("pin", Some(&slot.to_string()));
    }
    add("context", Some(&*draft.context).filter(|context| !context.is_empty()));
    for (name, value) in &draft.columns {
        add(&format!("{COLUMN}{name}"), Some(value));
    }
    for choice in state.methods.read().iter() {
        add("method", Some(choice.method.name()));
        add("adapter", choice.adapter.as_deref());
        add("fitted", choice.fitted.as_deref());
        add("template", choice.template.as_ref().map(encode_template).as_deref());
    }
    add("keep-order", state.keep_order.get().then_some("1"));
    let model = state.engine.site.read().model.name.clone();
    add("model", Some(&*model).filter(|_| !state.engine.has_site_model()));
    fields.to_string().into()
}

/// A custom template travels as JSON, which the page can read without waiting for the worker.
fn encode_template(template: &TemplateChoice) -> String {
    match template {
        TemplateChoice::BuiltIn(template) => template.name().into(),
        TemplateChoice::Custom(custom) => serde_json::to_string(&**custom).unwrap_or_default(),
    }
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
    link.draft.into_iter().for_each(|linked| state.editor.change(|draft| *draft = linked));
    for choice in &link.methods {
        if let Some(TemplateChoice::Custom(template)) = &choice.template {
            state.templates.add_linked(template);
        }
    }
    if !link.methods.is_empty() {
        state.methods.set(link.methods);
    }
    show(state, link.tab, link.step);
    let (site, current) =
        (engine.published_site.get_value(), engine.site.get_untracked().model.name);
    // The site's model may have the linked name and yet be an 8-bit copy, so names are not enough.
    let is_site_model = untrack(|| engine.has_site_model());
    match link.model {
        Some(id) if is_site_model || id != current => spawn_local(async move {
            match hub::look_up(&site.hub, &id).await {
                Ok(model) => engine.use_model(Some(model)),
                Err(cause) => engine.notify(format!(
                    "{THIS_LINK} is for {id}, which cannot be used: {cause}. The results are of {current}."
                )),
            }
        }),
        None if !is_site_model => engine.use_model(None),
        _ => {}
    }
}

fn decode(fragment: &str) -> Result<Link> {
    let fields = UrlSearchParams::new_with_str(fragment).map_err(cause)?;
    if let Some(version) = fields.get("v").filter(|version| version != VERSION) {
        return Err(format!("it has format {version}, which needs a newer anyorder"));
    }
    let (mut link, mut options, mut answer) = (Link::default(), Vec::new(), None);
    let (mut draft, mut pinned) = (Draft::default(), Vec::<usize>::new());
    for pair in Array::from(&fields) {
        let [name, value] =
            [0, 1].map(|index| Array::from(&pair).get(index).as_string().unwrap_or_default());
        let unknown = || format!("there is no {name} `{value}`");
        match (name.as_str(), link.methods.last_mut()) {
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
            ("pin", _) => pinned.push(value.parse().map_err(|_| unknown())?),
            ("context", _) => draft.context = value,
            ("method", _) => {
                link.methods.push(MethodChoice::plain(value.parse().map_err(|_| unknown())?))
            }
            ("adapter", Some(choice)) => choice.adapter = Some(value),
            ("fitted", Some(choice)) => choice.fitted = Some(value),
            ("template", Some(choice)) if value.starts_with('{') => {
                let custom = serde_json::from_slice(value.as_bytes())
                    .map_err(|error| format!("its template is damaged ({error})"))?;
                choice.template = Some(TemplateChoice::Custom(custom));
            }
            ("template", Some(choice)) => {
                let built_in = value.parse().map_err(|_| unknown())?;
                choice.template = Some(TemplateChoice::BuiltIn(built_in));
            }
            ("adapter" | "fitted" | "template", None) => {
                return Err(format!("its {name} follows no method"));
            }
            ("keep-order", _) => link.keep_order = value == "1",
            ("model", _) => link.model = Some(value),
            (other, _) => {
                if let Some(column) = other.strip_prefix(COLUMN) {
                    draft.columns.insert(column.into(), value);
                }
            }
        }
    }
    if pinned.iter().any(|&slot| slot >= options.len()) {
        return Err("one of its pins is on none of its options".into());
    }
    if answer.is_some_and(|answer: usize| answer >= options.len()) {
        return Err("its answer is none of its options".into());
    }
    draft.options = DraftOption::list(&options, answer, &pinned);
    link.draft = fields.get("q").map(|text| Draft { text, ..draft });
    Ok(link)
}

//! Links. The fragment holds the question and the settings, and no server ever sees it.
//!
//! Links that people have kept must go on working: docs/web.md has the format.

use anyorder_shared::TemplateChoice;
use anyorder_shared::site::Site;
use anyorder_web::browser::{Result, cause};
use js_sys::Array;
use leptos::prelude::*;
use web_sys::UrlSearchParams;

use super::choice::MethodChoice;
use super::draft::{Draft, DraftOption};
use super::free_text::{FreeText, MAX_TOKENS};
use super::{Place, STEP_LABELS, State, Tab};

const VERSION: &str = "1";
/// Begins the name of a field that holds one of the question's columns.
const COLUMN: &str = "column.";

/// Today's name of the first release's adapter, which sites keep for the sake of old links.
pub const FIRST_ADAPTER: &str = "bundled-arc";

/// The state that a link's fragment holds.
#[derive(Default)]
pub struct Link {
    pub place: Place,
    pub draft: Option<Draft>,
    pub methods: Vec<MethodChoice>,
    pub keep_order: bool,
    pub free_text: Option<FreeText>,
    pub model: Option<String>,
}

impl Link {
    /// The first release's sites called their adapter `bundled`, and its links still mean that one.
    pub fn migrated_to(mut self, site: &Site) -> Self {
        let (then, now) = ("bundled", FIRST_ADAPTER);
        if site.adapter(then).is_none() && site.adapter(now).is_some() {
            let in_text = self.free_text.iter_mut().flat_map(|text| &mut text.adapter);
            let names = self.methods.iter_mut().flat_map(|choice| &mut choice.adapter);
            names.chain(in_text).filter(|name| *name == then).for_each(|name| *name = now.into());
        }
        self
    }
}

/// The whole address of what is on the screen.
pub fn address(state: State) -> String {
    let address = location().href().unwrap_or_default();
    format!("{}#{}", address.split('#').next().unwrap_or_default(), encode(state))
}

pub fn encode(state: State) -> String {
    let Ok(fields) = UrlSearchParams::new() else { return String::new() };
    let add = |name: &str, value: Option<&str>| {
        value.into_iter().for_each(|value| fields.append(name, value))
    };
    let (draft, Place { tab, step, is_presenting }) =
        (state.editor.draft.read(), state.place.get().visible());
    add("v", Some(VERSION));
    add("view", Some(tab.name()));
    add("step", (tab == Tab::Lesson).then(|| (step + 1).to_string()).as_deref());
    add("present", is_presenting.then_some("1"));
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
    if tab == Tab::Text {
        let FreeText { prompt, adapter, is_chat, max_tokens } = state.free_text.get();
        add("text", Some(&prompt));
        add("text-adapter", adapter.as_deref());
        add("text-chat", is_chat.then_some("1"));
        add("text-tokens", Some(&max_tokens.to_string()));
    }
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

fn decode_template(text: &str) -> Result<TemplateChoice> {
    match text.starts_with('{') {
        true => (serde_json::from_slice(text.as_bytes()).map(TemplateChoice::Custom))
            .map_err(|error| format!("its template is damaged ({error})")),
        false => (text.parse().map(TemplateChoice::BuiltIn))
            .map_err(|_| format!("there is no template `{text}`")),
    }
}

/// Has serde write a template as a link does.
pub mod template_field {
    use anyorder_shared::TemplateChoice;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn serialize<S: Serializer>(
        template: &Option<TemplateChoice>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        template.as_ref().map(super::encode_template).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<TemplateChoice>, D::Error> {
        let text = Option::<String>::deserialize(from)?;
        text.as_deref().map(super::decode_template).transpose().map_err(de::Error::custom)
    }
}

pub fn decode(fragment: &str) -> Result<Link> {
    let fields = UrlSearchParams::new_with_str(fragment).map_err(cause)?;
    if let Some(version) = fields.get("v").filter(|version| version != VERSION) {
        return Err(format!("it has format {version}, which needs a newer anyorder"));
    }
    let (mut link, mut options, mut answer) = (Link::default(), Vec::new(), None);
    let (mut draft, mut pinned) = (Draft::default(), Vec::<usize>::new());
    let mut text = FreeText::default();
    for pair in Array::from(&fields) {
        let [name, value] =
            [0, 1].map(|index| Array::from(&pair).get(index).as_string().unwrap_or_default());
        let unknown = || format!("there is no {name} `{value}`");
        match (name.as_str(), link.methods.last_mut()) {
            ("view", _) => {
                link.place.tab =
                    Tab::ALL.into_iter().find(|tab| tab.name() == value).ok_or_else(unknown)?
            }
            ("step", _) => {
                let step = value.parse().ok().filter(|step| (1..=STEP_LABELS.len()).contains(step));
                link.place.step = step.ok_or_else(unknown)? - 1;
            }
            ("present", _) => link.place.is_presenting = value == "1",
            ("o", _) => options.push(value),
            ("answer", _) => answer = Some(value.parse().map_err(|_| unknown())?),
            ("pin", _) => pinned.push(value.parse().map_err(|_| unknown())?),
            ("context", _) => draft.context = value,
            ("method", _) => {
                link.methods.push(MethodChoice::plain(value.parse().map_err(|_| unknown())?))
            }
            ("adapter", Some(choice)) => choice.adapter = Some(value),
            ("fitted", Some(choice)) => choice.fitted = Some(value),
            ("template", Some(choice)) => choice.template = Some(decode_template(&value)?),
            ("adapter" | "fitted" | "template", None) => {
                return Err(format!("its {name} follows no method"));
            }
            ("keep-order", _) => link.keep_order = value == "1",
            ("text-adapter", _) => text.adapter = Some(value),
            ("text-chat", _) => text.is_chat = value == "1",
            ("text-tokens", _) => {
                let count = value.parse().ok().filter(|count| (1..=MAX_TOKENS).contains(count));
                text.max_tokens =
                    count.ok_or(format!("its text-tokens are not 1 to {MAX_TOKENS}"))?;
            }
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
    link.draft = fields.get("q").map(|text| Draft { text, has_borrowed_key: true, ..draft });
    link.free_text = fields.get("text").map(|prompt| FreeText { prompt, ..text });
    Ok(link)
}

//! Keeping the address and the page in step. A new tab or step adds an entry to the browser's
//! history, and any other change rewrites the current entry.

use anyorder_shared::TemplateChoice;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::prelude::*;

use super::choice::MethodChoice;
use super::draft::Draft;
use super::link::{self, Link};
use super::{Place, STEP_LABELS, State, Tab};
use crate::lazy;

/// Notices about a link begin with this, so that opening the next link can remove them.
const THIS_LINK: &str = "This link";

/// Reads the state from the address, and from then on keeps the two in step.
pub fn follow(state: State) {
    let (untouched, site_title) = (untrack(|| link::encode(state)), document().title());
    read(state).into_iter().for_each(|place| state.place.set(place));

    // While the page is on its way to an address, its state is no address of its own.
    let arrivals = RwSignal::new(0);
    window_event_listener(leptos::ev::hashchange, move |_| {
        let Some(place) = read(state) else { return };
        *arrivals.write() += 1;
        state.afterwards(move || {
            state.place.set(place);
            *arrivals.write() -= 1;
        });
    });
    let wanted = Memo::new(move |last: Option<&(Place, String)>| {
        let place = state.place.get().visible();
        match last {
            Some(last) if arrivals.get() > 0 => last.clone(),
            Some(last) if state.editor.is_being_typed() && last.0 == place => last.clone(),
            _ => (place, link::encode(state)),
        }
    });
    // The address stays as it came until the visitor changes something.
    Effect::new(move |shown: Option<()>| {
        let (place, encoded) = wanted.get();
        if shown.is_some() && !(fragment().is_empty() && encoded == untouched) {
            write(place, &encoded);
        }
        document().set_title(&title(place).unwrap_or_else(|| site_title.clone()));
    });
}

fn fragment() -> String {
    location().hash().unwrap_or_default().trim_start_matches('#').into()
}

/// The history lists its entries by title. The first step keeps the site's own.
fn title(place: Place) -> Option<String> {
    let name = match place {
        Place { tab: Tab::Lesson, step: 0, .. } => return None,
        Place { tab: Tab::Lesson, step, .. } => format!("Step {}: {}", step + 1, STEP_LABELS[step]),
        Place { tab, .. } => tab.title().into(),
    };
    Some(format!("{name} · anyorder"))
}

fn write(place: Place, encoded: &str) {
    let has_moved = link::decode(&fragment()).is_ok_and(|link| link.place.visible() != place);
    let url = format!("#{encoded}");
    // Some browsers limit how often the history may change, so copying a link does not rely on it.
    let _ = window().history().and_then(|history| match has_moved {
        true => history.push_state_with_url(&JsValue::NULL, "", Some(&url)),
        false => history.replace_state_with_url(&JsValue::NULL, "", Some(&url)),
    });
}

/// Takes all that the address holds but the place, which it returns. The bare address holds the
/// page as it first opens.
fn read(state: State) -> Option<Place> {
    let engine = state.engine;
    engine.notices.write().retain(|notice| !notice.starts_with(THIS_LINK));
    let link = match fragment().as_str() {
        "" => Link {
            draft: Some(Draft::first_of(&engine.published_site.read_value())),
            methods: MethodChoice::defaults(&engine.published_site.read_value()),
            ..Link::default()
        },
        fragment => link::decode(fragment)
            .map_err(|cause| engine.notify(format!("{THIS_LINK} cannot be opened: {cause}.")))
            .ok()?
            .migrated_to(&engine.published_site.read_value()),
    };
    state.keep_order.set(link.keep_order);
    if let Some(linked) =
        link.draft.filter(|own| !own.looks_like(&state.editor.draft.read_untracked()))
    {
        state.editor.change(|draft| *draft = linked);
    }
    for choice in &link.methods {
        if let Some(TemplateChoice::Custom(template)) = &choice.template {
            state.templates.add_linked(template);
        }
    }
    if !link.methods.is_empty() {
        state.methods.set(link.methods);
    }
    link.free_text.into_iter().for_each(|text| state.free_text.set(text));
    use_model(state, link.model);
    Some(match link.place.tab {
        Tab::Lesson => link.place,
        tab => Place { tab, ..state.place.get_untracked() },
    })
}

fn use_model(state: State, wanted: Option<String>) {
    let engine = state.engine;
    let current = engine.site.get_untracked().model.name;
    // The site's model may have the linked name and yet be an 8-bit copy, so names are not enough.
    let is_site_model = untrack(|| engine.has_site_model());
    match wanted {
        Some(id) if is_site_model || id != current => spawn_local(async move {
            let hub = engine.published_site.read_value().hub.clone();
            match async { (lazy::rest().await?.look_up_model)(hub, id.clone()).await }.await {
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

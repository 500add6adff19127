//! Choosing a method, an adapter and a template.

use anyorder_shared::{Method, Template};
use leptos::prelude::*;

use crate::state::choice::MethodChoice;
use crate::state::engine::Engine;

#[component]
pub fn Picker(
    engine: Engine,
    #[prop(into)] choice: Signal<MethodChoice>,
    #[prop(into)] set: Callback<(MethodChoice,)>,
) -> impl IntoView {
    let methods = move || {
        let current = choice.get();
        let plain = Method::ALL.iter().filter(|method| !method.is_fitted()).map(|&method| {
            (method.title().into(), MethodChoice { method, fitted: None, ..current.clone() })
        });
        let site = engine.site.read();
        let fitted = site.fitted.iter().map(|fitted| {
            let name = fitted.spec.fitted.as_deref().unwrap_or_default();
            (
                format!("{} ({name})", fitted.spec.method.title()),
                MethodChoice::of_fitted(&fitted.spec),
            )
        });
        plain.chain(fitted).collect()
    };
    let adapters = move || {
        let with = |adapter| MethodChoice { adapter, ..choice.get() };
        let names =
            Vec::from_iter(engine.site.read().adapters.iter().map(|adapter| adapter.name.clone()));
        let named = names.into_iter().map(|name| (name.clone(), with(Some(name))));
        [("no adapter".into(), with(None))].into_iter().chain(named).collect()
    };
    let templates = move || {
        let with = |template| MethodChoice { template, ..choice.get() };
        let named = Template::ALL
            .iter()
            .map(|&template| (format!("{template} template"), with(Some(template))));
        [("own template".into(), with(None))].into_iter().chain(named).collect()
    };
    let is_fitted = Signal::derive(move || choice.read().method.is_fitted());
    view! {
        <div class="picker">
            <Dropdown name="Method" items=Signal::derive(methods) choice set is_fixed=false />
            <Dropdown name="Adapter" items=Signal::derive(adapters) choice set is_fixed=is_fitted />
            <Dropdown name="Template" items=Signal::derive(templates) choice set is_fixed=is_fitted />
        </div>
    }
}

/// A `<select>` whose items each have a label and the method choice that they lead to.
#[component]
fn Dropdown(
    name: &'static str,
    items: Signal<Vec<(String, MethodChoice)>>,
    choice: Signal<MethodChoice>,
    set: Callback<(MethodChoice,)>,
    #[prop(into)] is_fixed: Signal<bool>,
) -> impl IntoView {
    let options = move || {
        let (items, current) = (items.get(), choice.get());
        let is_known = items.iter().any(|(_, item)| *item == current);
        let placeholder =
            if is_fixed.get() { Some("as fitted") } else { (!is_known).then_some("missing") };
        let option = |(index, (label, item)): (usize, (String, MethodChoice))| {
            view! { <option value=index prop:selected={placeholder.is_none() && item == current}>{label}</option> }
        };
        view! {
            {items.into_iter().enumerate().map(option).collect_view()}
            {placeholder.map(|label| view! { <option disabled prop:selected=true>{label}</option> })}
        }
    };
    let choose = move |event| {
        let index = event_target_value(&event).parse().unwrap_or(usize::MAX);
        items
            .get_untracked()
            .into_iter()
            .nth(index)
            .into_iter()
            .for_each(|(_, item)| set.run((item,)));
    };
    view! { <select class=name.to_lowercase() aria-label=name disabled=is_fixed on:change=choose>{options}</select> }
}

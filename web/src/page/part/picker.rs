//! Choosing a method, an adapter and a template.

use anyorder_shared::{Method, Template, TemplateChoice};
use leptos::prelude::*;

use crate::state::State;
use crate::state::choice::MethodChoice;

#[component]
pub fn Picker(
    state: State,
    #[prop(into)] choice: Signal<MethodChoice>,
    #[prop(into)] set: Callback<(MethodChoice,)>,
) -> impl IntoView {
    let engine = state.engine;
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
    // The name of the custom template that the adapter or the fitted method brings, if any.
    let own_name = move || -> Option<String> {
        let own = MethodChoice { template: None, ..choice.get() };
        let spec = own.spec(&engine.site.read(), false).ok()?;
        spec.framing.template.map(|custom| custom.name().to_owned())
    };
    let templates = move || {
        let with = |template| MethodChoice { template, ..choice.get() };
        let built_in = Template::ALL.iter().map(|&template| TemplateChoice::BuiltIn(template));
        let offered = state.templates.offered().into_iter();
        let named = (built_in.chain(offered.map(Box::new).map(TemplateChoice::Custom)))
            .map(|template| (format!("{template} template"), with(Some(template))));
        let own =
            own_name().map_or("default template".into(), |name| format!("as trained: {name}"));
        [(own, with(None))].into_iter().chain(named).collect()
    };
    let as_fitted = move |name: Option<String>| {
        let label = name.map_or("as fitted".into(), |name| format!("as fitted: {name}"));
        choice.read().method.is_fitted().then_some(label)
    };
    let never: Signal<Option<String>> = Signal::derive(|| None);
    let fixed_adapter = Signal::derive(move || as_fitted(None));
    let fixed_template = Signal::derive(move || as_fitted(own_name()));
    view! {
        <div class="picker">
            <Dropdown name="Method" items=Signal::derive(methods) choice set fixed=never />
            <Dropdown name="Adapter" items=Signal::derive(adapters) choice set fixed=fixed_adapter />
            <Dropdown name="Template" items=Signal::derive(templates) choice set fixed=fixed_template />
        </div>
    }
}

/// A `<select>` whose items each have a label and the method choice that they lead to.
/// While `fixed` has a label, it shows that and cannot be changed.
#[component]
fn Dropdown(
    name: &'static str,
    items: Signal<Vec<(String, MethodChoice)>>,
    choice: Signal<MethodChoice>,
    set: Callback<(MethodChoice,)>,
    fixed: Signal<Option<String>>,
) -> impl IntoView {
    let options = move || {
        let (items, current) = (items.get(), choice.get());
        let is_known = items.iter().any(|(_, item)| *item == current);
        let placeholder = fixed.get().or_else(|| (!is_known).then(|| "missing".to_owned()));
        let has_placeholder = placeholder.is_some();
        let option = |(index, (label, item)): (usize, (String, MethodChoice))| {
            view! { <option value=index prop:selected={!has_placeholder && item == current}>{label}</option> }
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
    view! { <select class=name.to_lowercase() aria-label=name disabled=move || fixed.read().is_some() on:change=choose>{options}</select> }
}

//! Choosing a method, an adapter and a template.

use anyorder_shared::{Method, Template};
use leptos::prelude::*;

use crate::state::column::{Column, method_title};
use crate::state::engine::Engine;

#[component]
pub fn Picker(
    engine: Engine,
    #[prop(into)] column: Signal<Column>,
    #[prop(into)] set: Callback<(Column,)>,
) -> impl IntoView {
    let methods = move || {
        let own = column.get();
        let plain = Method::ALL.iter().filter(|method| !method.is_fitted()).map(|&method| {
            (method_title(method).into(), Column { method, fitted: None, ..own.clone() })
        });
        let site = engine.site.read();
        let fitted = site.fitted.iter().map(|fitted| {
            let name = fitted.setting.fitted.as_deref().unwrap_or_default();
            (
                format!("{} ({name})", method_title(fitted.setting.method)),
                Column::of_fitted(&fitted.setting),
            )
        });
        plain.chain(fitted).collect()
    };
    let adapters = move || {
        let with = |adapter| Column { adapter, ..column.get() };
        let names = Vec::from_iter(engine.site.read().adapters.iter().map(|own| own.name.clone()));
        let named = names.into_iter().map(|name| (name.clone(), with(Some(name))));
        [("no adapter".into(), with(None))].into_iter().chain(named).collect()
    };
    let templates = move || {
        let with = |template| Column { template, ..column.get() };
        let named = Template::ALL.iter().map(|&own| (format!("{own} template"), with(Some(own))));
        [("own template".into(), with(None))].into_iter().chain(named).collect()
    };
    let is_fitted = Signal::derive(move || column.read().method.is_fitted());
    view! {
        <div class="picker">
            <Choice name="Method" choices=Signal::derive(methods) column set is_fixed=false />
            <Choice name="Adapter" choices=Signal::derive(adapters) column set is_fixed=is_fitted />
            <Choice name="Template" choices=Signal::derive(templates) column set is_fixed=is_fitted />
        </div>
    }
}

/// Each choice is a label, and the column that it leads to.
#[component]
fn Choice(
    name: &'static str,
    choices: Signal<Vec<(String, Column)>>,
    column: Signal<Column>,
    set: Callback<(Column,)>,
    #[prop(into)] is_fixed: Signal<bool>,
) -> impl IntoView {
    let options = move || {
        let (choices, current) = (choices.get(), column.get());
        let is_known = choices.iter().any(|(_, own)| *own == current);
        let odd = if is_fixed.get() { Some("as fitted") } else { (!is_known).then_some("missing") };
        let option = |(index, (label, own)): (usize, (String, Column))| {
            view! { <option value=index prop:selected={odd.is_none() && own == current}>{label}</option> }
        };
        view! {
            {choices.into_iter().enumerate().map(option).collect_view()}
            {odd.map(|label| view! { <option disabled prop:selected=true>{label}</option> })}
        }
    };
    let choose = move |event| {
        let index = event_target_value(&event).parse().unwrap_or(usize::MAX);
        choices
            .get_untracked()
            .into_iter()
            .nth(index)
            .into_iter()
            .for_each(|(_, own)| set.run((own,)));
    };
    view! { <select class=name.to_lowercase() aria-label=name disabled=is_fixed on:change=choose>{options}</select> }
}

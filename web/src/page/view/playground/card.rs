//! One method's panel in the playground.

use anyorder_shared::{Method, RunSpec};
use anyorder_web::browser::Result;
use leptos::prelude::*;

use crate::lazy;
use crate::part::grid::Grid;
use crate::part::panel::{Bars, MethodResult};
use crate::part::picker::Picker;
use crate::part::remark;
use crate::state::State;
use crate::state::choice::{MethodChoice, conditions, contrast, mismatch, parity};

/// What else than its method sets the panel at `index` apart from the first.
pub fn contrast_note(state: State, index: usize) -> Option<String> {
    contrast(&state.engine.site.read(), &panel_specs(state), index)
}

fn panel_specs(state: State) -> Vec<Result<RunSpec>> {
    state.methods.read().iter().map(|choice| state.spec(choice)).collect()
}

pub fn mismatch_note(state: State, spec: &RunSpec) -> Option<String> {
    mismatch(spec, &state.engine.site.read()).map(|notice| format!("Note: {notice}."))
}

#[component]
pub fn MethodCard(state: State, index: usize, specs: Memo<Vec<RunSpec>>) -> impl IntoView {
    let choice = Memo::new(move |_| {
        state.methods.read().get(index).cloned().unwrap_or(MethodChoice::plain(Method::Standard))
    });
    let result = MethodResult::new(state, move || state.spec(&choice.read()));
    let set = move |choice: MethodChoice| {
        state.methods.write().get_mut(index).into_iter().for_each(|stored| *stored = choice.clone())
    };
    let subtitle = move || result.spec.get().ok().map(|spec| conditions(&spec));
    let remove = move |_| drop(state.methods.write().drain(index..=index));
    view! {
        <section class="card panel" aria-label=format!("Method {}", index + 1)>
            <Picker state choice set />
            <button class="icon close" aria-label=format!("Remove method {}", index + 1) disabled=move || state.methods.read().len() == 1 on:click=remove>"×"</button>
            <p class="conditions" data-number=index + 1>{subtitle}</p>
            <Bars result />
            {remark("contrast caution", move || contrast_note(state, index))}
            {remark("parity source", move || parity(&state.engine.site.read(), &panel_specs(state), index))}
            {remark("mismatch caution", move || mismatch_note(state, &result.spec.get().ok()?))}
            <Grid result specs />
            {lazy::later(state.engine, move |rest| (rest.panel_details)(result))}
        </section>
    }
}

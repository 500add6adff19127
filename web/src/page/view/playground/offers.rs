//! What the playground offers with one click: the site's remedies, and a flip from the quiz.

use anyorder_shared::Method;
use anyorder_shared::site::{Site, SiteAdapter};
use leptos::prelude::*;

use crate::state::State;
use crate::state::choice::MethodChoice;
use crate::state::link::FIRST_ADAPTER;

/// A button for each adapter and fitted method that no panel has yet.
#[component]
pub fn Remedies(state: State) -> impl IntoView {
    let buttons = move || {
        let is_shown = |choice: &MethodChoice| state.methods.read().contains(choice);
        let mut offers = remedies(&state.engine.site.read());
        offers.retain(|(_, choices)| !choices.last().is_some_and(is_shown));
        let button = |(label, choices): (String, Vec<MethodChoice>)| {
            let add = move |_| {
                let shown = untrack(|| {
                    Vec::from_iter(state.methods.get().iter().map(|own| state.spec(own)))
                });
                let is_new =
                    |choice: &&MethodChoice| !shown.contains(&untrack(|| state.spec(choice)));
                let new = Vec::from_iter(choices.iter().filter(is_new).cloned());
                state.methods.write().extend(new);
            };
            view! { <button on:click=add>"+ " {label}</button> }
        };
        offers.into_iter().map(button).collect_view()
    };
    view! {
        <section id="remedies" class="card form" aria-label="More panels">
            <h3>"Add a panel"</h3>
            {buttons}
            <button id="add-method" on:click=move |_| state.methods.write().push(MethodChoice::plain(Method::Vote))>"+ Another method"</button>
        </section>
    }
}

/// A fitted method comes after standard prompting under its own adapter and template, which is
/// what it should be compared with. EMBER's control is left to the list of methods.
fn remedies(site: &Site) -> Vec<(String, Vec<MethodChoice>)> {
    let is_superseded =
        |own: &SiteAdapter| own.name == FIRST_ADAPTER && site.adapters[0].name != own.name;
    let adapters = site.adapters.iter().filter(|own| !is_superseded(own)).map(|adapter| {
        let choice = MethodChoice::of_adapter(adapter);
        (format!("{} with the adapter {}", choice.method.title(), adapter.name), vec![choice])
    });
    let fitted = site.fitted.iter().filter(|own| own.spec.method != Method::Direct).map(|fitted| {
        let spec = &fitted.spec;
        let baseline = MethodChoice {
            adapter: spec.adapter.clone(),
            template: Some(spec.template_choice()),
            ..MethodChoice::plain(Method::Standard)
        };
        let name = spec.fitted.as_deref().unwrap_or_default();
        let label =
            format!("{} ({name}), beside standard prompting in its template", spec.method.title());
        (label, vec![baseline, MethodChoice::of_fitted(spec)])
    });
    // Tuning hides most flips, so the untuned model is a click away where the first panels are tuned.
    let untuned = MethodChoice::untuned();
    let untuned = (MethodChoice::defaults(site) != untuned)
        .then(|| ("Both methods without an adapter".into(), untuned.into()));
    untuned.into_iter().chain(adapters).chain(fitted).collect()
}

/// The smallest change of a question that was opened from the quiz, for as long as the question is
/// in one of its two orders.
#[component]
pub fn CarriedFlip(state: State) -> impl IntoView {
    // The other of the two orders, the words for the change, and whether it has been made.
    let offer = Memo::new(move |_| {
        let ((given, flip), current) =
            (state.carried_flip.get()?, state.editor.question.get().ok()?);
        let words = format!("The quiz's smallest change: {} → {}", flip.instruction(), flip.answer);
        match current == flip.shown {
            true => Some((given, words, true)),
            false => (current == given).then_some((flip.shown, words, false)),
        }
    });
    let switch = move |_| {
        if let Some((other, ..)) = offer.get_untracked() {
            state.editor.change(|draft| draft.arrange_as(&other));
        }
    };
    let label = move || {
        if matches!(offer.get(), Some((.., true))) {
            "Back to the quiz's order"
        } else {
            "Show the flip"
        }
    };
    view! {
        <p id="carried" class="banner" hidden=move || offer.read().is_none()>
            <span>{move || offer.get().map(|(_, words, _)| words)}</span>
            <button id="show-flip" class="small primary" on:click=switch>{label}</button>
        </p>
    }
}

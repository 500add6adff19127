//! The guided lesson, which works on the current question.

use anyorder_shared::Method;
use anyorder_shared::metrics::Answered;
use anyorder_shared::site::Site;
use leptos::prelude::*;

use crate::export::{self, diagram};
use crate::part::bar;
use crate::part::editor::Editor;
use crate::part::grid::Grid;
use crate::part::marks::Marks;
use crate::part::panel::{Bars, MethodResult, Panel};
use crate::state::choice::MethodChoice;
use crate::state::{State, Tab};

/// One page of the lesson.
pub struct Step {
    label: &'static str,
    title: &'static str,
    text: &'static str,
    stage: Stage,
    /// The methods that the step shows, or none if the site lacks what it is about.
    methods: fn(&Site) -> Vec<MethodChoice>,
}

/// What a step draws beside the editor.
#[derive(Clone, Copy)]
enum Stage {
    Orders,
    Mask,
    /// A panel for each method, or this text if there are none.
    Panels(&'static str),
    Costs,
}

pub const STEPS: [Step; 6] = [
    Step {
        label: "The flip",
        title: "Same question, new answer",
        text: "Drag an option to another place, and watch the model's answer. The question means what it meant before, so the answer should not change.",
        stage: Stage::Orders,
        methods: |_| vec![MethodChoice::plain(Method::Standard)],
    },
    Step {
        label: "Why",
        title: "It reads from left to right",
        text: "Each piece of text, or token, has a position and sees only what came before it. The last option sees all the others, and the first sees none. Move one, and the positions move with it.",
        stage: Stage::Mask,
        methods: |_| vec![MethodChoice::plain(Method::Standard)],
    },
    Step {
        label: "SBP",
        title: "Put the options side by side",
        text: "Set-Based Prompting starts every option at the same position and hides the options from each other. Drag one now: the blocks trade places, but no token's position or view changes.",
        stage: Stage::Mask,
        methods: |_| vec![MethodChoice::plain(Method::Sbp)],
    },
    Step {
        label: "Tuning",
        title: "Steady is not yet right",
        text: "The model never learned to read options side by side, so it may be steadily wrong. A small adapter, trained on this layout, teaches it. Try the other examples too.",
        stage: Stage::Panels(
            "This site has no adapter for SBP. `anyorder train` makes one, and you can add it under Models.",
        ),
        methods: |site| {
            let tuned = MethodChoice::tuned(site);
            if tuned.adapter.is_some() {
                vec![MethodChoice::plain(Method::Sbp), tuned]
            } else {
                Vec::new()
            }
        },
    },
    Step {
        label: "EMBER",
        title: "Or let a network pick the order",
        text: "EMBER leaves the model alone and shows it one order, the same however you arrange the options. But its network has seen answers. The control asks that network alone: where it does as well, the gain is not the model's.",
        stage: Stage::Panels(
            "This site has no selector for this model. `anyorder fit ember` makes one.",
        ),
        methods: |site| {
            let fitted = |wanted| MethodChoice::first_fitted(site, |method| method == wanted);
            [Method::Ember, Method::Direct].into_iter().filter_map(fitted).collect()
        },
    },
    Step {
        label: "Cost",
        title: "What each remedy costs",
        text: "Asking in every order and voting needs no training, but many times the work for each question. SBP and EMBER pay once, beforehand, and then answer in a single pass.",
        stage: Stage::Costs,
        methods: |site| {
            let ember = MethodChoice::first_fitted(site, |method| method == Method::Ember);
            let [standard, vote] = [Method::Standard, Method::Vote].map(MethodChoice::plain);
            [standard, vote, MethodChoice::tuned(site)].into_iter().chain(ember).collect()
        },
    },
];

#[component]
pub fn Lesson(state: State) -> impl IntoView {
    let number = Memo::new(move |_| state.step.get());
    let step = move || &STEPS[number.get()];
    let methods = Memo::new(move |_| (step().methods)(&state.engine.site.read()));
    let spec = move |choice: &MethodChoice| choice.spec(&state.engine.site.read(), false);
    let specs = Memo::new(move |_| Vec::from_iter(methods.read().iter().flat_map(spec)));
    state.schedule(move || specs.get());

    let stage = move || {
        let result = |choice| MethodResult::new(state, move || spec(&choice));
        let results = Vec::from_iter(methods.get().into_iter().map(result));
        match (step().stage, &results[..]) {
            (Stage::Orders, &[result]) => view! {
                <Headline result />
                <Panel result />
                <section class="card"><h3>"Every order"</h3><Grid result ember_order=None /></section>
            }
            .into_any(),
            (Stage::Mask, &[result]) => view! { <Mask result /> }.into_any(),
            (Stage::Panels(absence), []) => view! { <p class="card wide">{absence}</p> }.into_any(),
            (Stage::Costs, _) => view! { <Costs results /> }.into_any(),
            _ => {
                let first = results[0].answer;
                let ember_order = Signal::derive(move || first.get().ok()??.chosen_order());
                let panel = |result| view! { <Panel result><Grid result ember_order /></Panel> };
                results.into_iter().map(panel).collect_view().into_any()
            }
        }
    };
    let tabs = STEPS.iter().enumerate().map(|(index, step)| {
        let current = move || (number.get() == index).then_some("step");
        view! {
            <li><button aria-current=current on:click=move |_| state.step.set(index)><b>{index + 1}</b><span>{step.label}</span></button></li>
        }
    });
    let next = move || STEPS.get(number.get() + 1);
    let advance = move |_| match untrack(next) {
        Some(_) => *state.step.write() += 1,
        None => state.tab.set(Tab::Playground),
    };
    view! {
        <div class="lesson">
            <ol class="steps" aria-label="Steps">{tabs.collect_view()}</ol>
            <div class="story" aria-live="polite">
                <h2>{move || step().title}</h2>
                <p>{move || step().text}</p>
            </div>
            <Editor state specs />
            <div class="stage">{stage}</div>
            <button id="next" on:click=advance>{move || format!("Next: {} →", next().map_or("Playground", |step| step.label))}</button>
        </div>
    }
}

#[component]
fn Headline(result: MethodResult) -> impl IntoView {
    let answer = move || result.answer.get().ok().flatten();
    let choice = move || {
        let answer = answer()?;
        let marks = Marks::of(answer.question.options());
        Some(
            view! { <b class=marks.class(answer.choice())>{marks.view(answer.choice())} " " {answer.choice().to_owned()}</b> },
        )
    };
    let hint = move || {
        let (answer, survey) = (answer()?, result.survey.get().ok()??);
        Some(match survey.move_that_flips(&answer) {
            Some((option, slot)) => format!("Now drag “{option}” to place {}.", slot + 1),
            None if survey.tally().len() > 1 => "Now shuffle the options.".into(),
            None => "The order does not sway it on this question. Try another.".into(),
        })
    };
    view! {
        <section class="card wide headline" aria-label="The answer">
            <p>"The model answers" {move || choice().map_or(view! { <b>"…"</b> }.into_any(), IntoAny::into_any)}</p>
            <p id="hint">{hint}</p>
        </section>
    }
}

#[component]
fn Mask(result: MethodResult) -> impl IntoView {
    let drawing = Memo::new(move |_| {
        let answer = result.answer.get().ok()??;
        Some(diagram::draw(answer.outcome.diagram.as_ref()?, &answer.question))
    });
    let save = move |_| {
        let saved = export::save(
            "attention.svg",
            "image/svg+xml",
            &drawing.get_untracked().unwrap_or_default(),
        );
        saved.unwrap_or_else(|cause| result.state.engine.notify(cause));
    };
    view! {
        <section class="card wide mask">
            <div id="diagram" tabindex="0" role="group" aria-label="Attention mask and positions" inner_html=move || drawing.get().unwrap_or_default() />
            <div class="aside">
                <h3>{move || result.spec.get().ok().map(|spec| spec.method.title())}</h3>
                <Bars result />
                <button id="save-diagram" class="small" disabled=move || drawing.read().is_none() on:click=save>"Save as SVG"</button>
            </div>
        </section>
    }
}

#[component]
fn Costs(results: Vec<MethodResult>) -> impl IntoView {
    let tokens = |result: &MethodResult| Some(result.answer.get().ok()??.outcome.tokens);
    let all = results.clone();
    let most = Memo::new(move |_| all.iter().filter_map(tokens).max().unwrap_or(1));
    let row = move |result: MethodResult| {
        move || {
            let spec = result.spec.get().ok()?;
            let beforehand = match spec.method {
                Method::Ember => "Answers to training questions in every order, then a selector",
                _ if spec.adapter.is_some() => "Training an adapter",
                _ => "Nothing",
            };
            let count = tokens(&result);
            let share = 100.0 * count.unwrap_or(0) as f64 / most.get() as f64;
            let missing =
                || result.answer.get().map_or_else(|refusal| refusal, |_| result.waiting());
            Some(view! {
                <tr>
                    <th scope="row">{spec.method.title()}</th>
                    <td class="tokens">{count.map_or_else(missing, |count| count.to_string())}{bar(share)}</td>
                    <td>{beforehand}</td>
                    <td>{if spec.method.is_invariant() { "Yes" } else { "No" }}</td>
                </tr>
            })
        }
    };
    view! {
        <section class="card wide">
            <table id="costs">
                <thead><tr><th>"Method"</th><th>"Tokens for this question"</th><th>"Beforehand"</th><th>"Same in every order"</th></tr></thead>
                <tbody>{results.into_iter().map(row).collect_view()}</tbody>
            </table>
            <p class="source">"The model's work grows with the tokens that it computes. Orders that begin alike share theirs."</p>
        </section>
    }
}

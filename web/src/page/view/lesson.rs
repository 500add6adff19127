//! The guided lesson, on whichever question is in hand.

use anyorder_shared::Method;
use anyorder_shared::site::Site;
use leptos::prelude::*;

use crate::export::{self, diagram};
use crate::part::bar;
use crate::part::editor::Editor;
use crate::part::grid::Grid;
use crate::part::marks::Marks;
use crate::part::panel::{Bars, Panel, Subject};
use crate::state::column::{Column, method_title};
use crate::state::{State, Tab};

pub struct Step {
    label: &'static str,
    title: &'static str,
    text: &'static str,
    stage: Stage,
    /// Empty if the site lacks what the step is about.
    columns: fn(&Site) -> Vec<Column>,
}

#[derive(Clone, Copy)]
enum Stage {
    Orders,
    Mask,
    /// With what to say if there is nothing to compare.
    Panels(&'static str),
    Costs,
}

pub const STEPS: [Step; 6] = [
    Step {
        label: "The flip",
        title: "Same question, new answer",
        text: "Drag an option to another place, and watch the model's answer. The question means what it meant before, so the answer should not change.",
        stage: Stage::Orders,
        columns: |_| vec![Column::plain(Method::Standard)],
    },
    Step {
        label: "Why",
        title: "It reads from left to right",
        text: "Each piece of text, or token, has a position and sees only what came before it. The last option sees all the others, and the first sees none. Move one, and the positions move with it.",
        stage: Stage::Mask,
        columns: |_| vec![Column::plain(Method::Standard)],
    },
    Step {
        label: "SBP",
        title: "Put the options side by side",
        text: "Set-Based Prompting starts every option at the same position and hides the options from each other. Drag one now: the blocks trade places, but no token's position or view changes.",
        stage: Stage::Mask,
        columns: |_| vec![Column::plain(Method::Sbp)],
    },
    Step {
        label: "Tuning",
        title: "Steady is not yet right",
        text: "The model never learned to read options side by side, so it may be steadily wrong. A small adapter, trained on this layout, teaches it. Try the other examples too.",
        stage: Stage::Panels(
            "This site has no adapter for SBP. `anyorder train` makes one, and you can add it under Models.",
        ),
        columns: |site| {
            let tuned = Column::tuned(site);
            if tuned.adapter.is_some() {
                vec![Column::plain(Method::Sbp), tuned]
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
        columns: |site| {
            let fitted = |wanted| Column::first_fitted(site, |method| method == wanted);
            [Method::Ember, Method::Direct].into_iter().filter_map(fitted).collect()
        },
    },
    Step {
        label: "Cost",
        title: "What each remedy costs",
        text: "Asking in every order and voting needs no training, but many times the work for each question. SBP and EMBER pay once, beforehand, and then answer in a single pass.",
        stage: Stage::Costs,
        columns: |site| {
            let ember = Column::first_fitted(site, |method| method == Method::Ember);
            let [standard, vote] = [Method::Standard, Method::Vote].map(Column::plain);
            [standard, vote, Column::tuned(site)].into_iter().chain(ember).collect()
        },
    },
];

#[component]
pub fn Lesson(state: State) -> impl IntoView {
    let number = Memo::new(move |_| state.step.get());
    let step = move || &STEPS[number.get()];
    let columns = Memo::new(move |_| (step().columns)(&state.engine.site.read()));
    let setting = move |column: &Column| column.setting(&state.engine.site.read(), false);
    state.pursue(move || columns.read().iter().flat_map(setting).collect());

    let stage = move || {
        let subject = |column| Subject::new(state, move || setting(&column));
        let subjects = Vec::from_iter(columns.get().into_iter().map(subject));
        match (step().stage, &subjects[..]) {
            (Stage::Orders, &[subject]) => view! {
                <Headline subject />
                <Panel subject />
                <section class="card"><h3>"Every order"</h3><Grid subject ember_order=None /></section>
            }
            .into_any(),
            (Stage::Mask, &[subject]) => view! { <Mask subject /> }.into_any(),
            (Stage::Panels(absence), []) => view! { <p class="card wide">{absence}</p> }.into_any(),
            (Stage::Costs, _) => view! { <Costs subjects /> }.into_any(),
            _ => {
                let first = subjects[0].answer;
                let ember_order = Signal::derive(move || first.get().ok()??.chosen_order());
                let panel = |subject| view! { <Panel subject><Grid subject ember_order /></Panel> };
                subjects.into_iter().map(panel).collect_view().into_any()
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
            <Editor state />
            <div class="stage">{stage}</div>
            <button id="next" on:click=advance>{move || format!("Next: {} →", next().map_or("Playground", |step| step.label))}</button>
        </div>
    }
}

#[component]
fn Headline(subject: Subject) -> impl IntoView {
    let answer = move || subject.answer.get().ok().flatten();
    let choice = move || {
        let answer = answer()?;
        let marks = Marks::of(answer.question.options());
        Some(
            view! { <b class=marks.class(answer.choice())>{marks.view(answer.choice())} " " {answer.choice().to_owned()}</b> },
        )
    };
    let hint = move || {
        let (answer, survey) = (answer()?, subject.survey.get().ok()??);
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
fn Mask(subject: Subject) -> impl IntoView {
    let drawing = Memo::new(move |_| {
        let answer = subject.answer.get().ok()??;
        Some(diagram::draw(answer.outcome.diagram.as_ref()?, &answer.question))
    });
    let save = move |_| {
        let saved = export::save(
            "attention.svg",
            "image/svg+xml",
            &drawing.get_untracked().unwrap_or_default(),
        );
        saved.unwrap_or_else(|cause| subject.state.engine.notify(cause));
    };
    view! {
        <section class="card wide mask">
            <div id="diagram" tabindex="0" role="group" aria-label="Attention mask and positions" inner_html=move || drawing.get().unwrap_or_default() />
            <div class="aside">
                <h3>{move || subject.setting.get().ok().map(|setting| method_title(setting.method))}</h3>
                <Bars subject />
                <button id="save-diagram" class="small" disabled=move || drawing.read().is_none() on:click=save>"Save as SVG"</button>
            </div>
        </section>
    }
}

#[component]
fn Costs(subjects: Vec<Subject>) -> impl IntoView {
    let tokens = |subject: &Subject| Some(subject.answer.get().ok()??.outcome.tokens);
    let all = subjects.clone();
    let most = Memo::new(move |_| all.iter().filter_map(tokens).max().unwrap_or(1));
    let row = move |subject: Subject| {
        move || {
            let setting = subject.setting.get().ok()?;
            let beforehand = match setting.method {
                Method::Ember => "Answers to training questions in every order, then a selector",
                _ if setting.adapter.is_some() => "Training an adapter",
                _ => "Nothing",
            };
            let count = tokens(&subject);
            let share = 100.0 * count.unwrap_or(0) as f64 / most.get() as f64;
            let missing =
                || subject.answer.get().map_or_else(|refusal| refusal, |_| subject.waiting());
            Some(view! {
                <tr>
                    <th scope="row">{method_title(setting.method)}</th>
                    <td class="tokens">{count.map_or_else(missing, |count| count.to_string())}{bar(share)}</td>
                    <td>{beforehand}</td>
                    <td>{if setting.method.is_invariant() { "Yes" } else { "No" }}</td>
                </tr>
            })
        }
    };
    view! {
        <section class="card wide">
            <table id="costs">
                <thead><tr><th>"Method"</th><th>"Tokens for this question"</th><th>"Beforehand"</th><th>"Same in every order"</th></tr></thead>
                <tbody>{subjects.into_iter().map(row).collect_view()}</tbody>
            </table>
            <p class="source">"The model's work grows with the tokens that it computes. Orders that begin alike share theirs."</p>
        </section>
    }
}

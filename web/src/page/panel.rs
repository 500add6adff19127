//! One method's answer, and how it has held up across the orders tried.

use std::collections::{BTreeMap, BTreeSet};

use anyorder_shared::Permutation;
use leptos::prelude::*;

use super::link::Link;
use crate::message::{Outcome, Query};

#[component]
pub fn Panel(
    link: Link,
    name: &'static str,
    title: &'static str,
    #[prop(into)] explanation: String,
    /// The error is why the draft is no question yet.
    query: Memo<Result<Query, String>>,
    /// What the model is asked with.
    children: Children,
) -> impl IntoView {
    // `Ok(None)` while the answer is on its way.
    let outcome = Memo::new(move |_| query.get().and_then(|query| link.answer(&query).transpose()));
    let body = move || match (query.get(), outcome.get()) {
        (Ok(query), Ok(outcome)) => {
            let verdict = link.answers.with(|answers| verdict(&query, answers));
            let time = outcome.as_ref().map(|outcome| match outcome.passes {
                0 => "No new pass: the model has seen this prompt".into(),
                _ => format!("{:.0} ms", outcome.milliseconds),
            });
            let order =
                outcome.as_ref().and_then(|outcome| outcome.scores.order.as_ref()).map(|order| {
                    Vec::from_iter(
                        order.iter().map(|&option| query.question.options()[option].as_str()),
                    )
                    .join(" · ")
                });
            view! {
                <ol class="results">{rows(&query, outcome.as_ref())}</ol>
                {order.map(|order| view! { <p class="order">"Shown to the model as: " {order}</p> })}
                <p class="verdict" class:unsteady=verdict.is_unsteady>{verdict.text}</p>
                <p class="time">{time}</p>
            }
            .into_any()
        }
        (Err(refusal), _) | (_, Err(refusal)) => {
            view! { <p class="refusal">"Cannot score this: " {refusal}</p> }.into_any()
        }
    };
    view! {
        <section id=name class="card panel" aria-busy=move || (outcome.get() == Ok(None)).to_string()>
            <h2>{title}</h2>
            <p class="explanation">{explanation}</p>
            {children()}
            <div aria-live="polite">{body}</div>
        </section>
    }
}

#[component]
pub fn AdapterChoice(link: Link, wants_adapter: RwSignal<bool>) -> impl IntoView {
    let adapter_option = move || {
        link.adapter_name().map(|name| view! { <option value="adapter" selected=wants_adapter.get_untracked()>{name}</option> })
    };
    view! {
        <label class="adapter">
            "Adapter"
            <select on:change=move |event| wants_adapter.set(event_target_value(&event) != "none")>
                <option value="none">"none"</option>
                {adapter_option}
            </select>
        </label>
    }
}

fn rows(query: &Query, outcome: Option<&Outcome>) -> impl IntoView + use<> {
    let row = |(index, option): (usize, &String)| {
        let scores = outcome.map(|outcome| &outcome.scores);
        let is_choice = scores.is_some_and(|scores| scores.choice == index);
        let score = scores.map(|scores| scores.scores[index]);
        let percent = scores.map(|scores| scores.probabilities[index] * 100.0);
        view! {
            <li class:chosen=is_choice data-score=score>
                <span class="text">{option.clone()}</span>
                {is_choice.then(|| view! { <span class="badge">"answer"</span> })}
                <span class="score" title="Score">{score.map(|score| format!("{score:.3}"))}</span>
                <span class="percent">{percent.map_or_else(|| "…".into(), |percent| format!("{percent:.1}%"))}</span>
                <span class="bar">
                    <span style:width=format!("{}%", percent.unwrap_or(0.0)) />
                </span>
            </li>
        }
    };
    query.question.options().iter().enumerate().map(row).collect_view()
}

struct Verdict {
    text: String,
    is_unsteady: bool,
}

/// Compares the answers to all orders of `query`'s question that have been tried in its setting.
fn verdict(query: &Query, answers: &[(Query, Result<Outcome, String>)]) -> Verdict {
    let sorted =
        |query: &Query| query.question.reordered(&Permutation::sorting(query.question.options()));
    let question = sorted(query);
    let mut orders = 0;
    let mut choices = BTreeSet::new();
    let mut score_ranges: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
    for (asked, answer) in answers
        .iter()
        .filter(|(asked, _)| asked.setting == query.setting && sorted(asked) == question)
    {
        let Ok(Outcome { scores, .. }) = answer else { continue };
        let options = asked.question.options();
        orders += 1;
        choices.insert(&options[scores.choice]);
        for (option, &score) in options.iter().zip(&scores.scores) {
            let (low, high) = score_ranges.entry(option).or_insert((score, score));
            (*low, *high) = (low.min(score), high.max(score));
        }
    }
    let movement = match score_ranges.values().map(|(low, high)| high - low).fold(0.0, f64::max) {
        0.0 => "The scores are identical.".into(),
        largest if largest < 0.01 => format!("Scores moved by up to {largest:.6}."),
        largest => format!("Scores moved by up to {largest:.2}."),
    };
    let text = match (orders, choices.len()) {
        (0, _) => String::new(),
        (1, _) => "Now reorder the options.".into(),
        (_, 1) => format!("The same answer in all {orders} orders tried. {movement}"),
        (_, different) => {
            format!("{different} different answers in {orders} orders tried. {movement}")
        }
    };
    Verdict { text, is_unsteady: choices.len() > 1 }
}

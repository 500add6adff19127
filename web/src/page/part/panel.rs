//! One method's answer to the current question.

use anyorder_shared::Question;
use anyorder_shared::RunSpec;
use anyorder_shared::metrics::surveyed_orders;
use anyorder_web::browser::Result;
use anyorder_web::message::Timing;
use leptos::prelude::*;

use super::bar;
use super::marks::Marks;
use crate::state::State;
use crate::state::answers::Answer;
use crate::state::choice::conditions;
use anyorder_shared::metrics::{Answered, Survey};

/// What is known so far of the current question under one spec.
#[derive(Clone, Copy)]
pub struct MethodResult {
    pub state: State,
    pub spec: Memo<Result<RunSpec>>,
    /// This is `Ok(None)` until the answer arrives, and an error if none ever will.
    pub answer: Memo<Result<Option<Answer>>>,
    pub survey: Memo<Result<Option<Survey<Answer>>>>,
}

impl MethodResult {
    pub fn new(state: State, spec: impl Fn() -> Result<RunSpec> + Send + Sync + 'static) -> Self {
        let spec = Memo::new(move |_| spec());
        let find = move |orders: fn(Question) -> Vec<Question>| {
            state.engine.answers(&spec.get()?, &orders(state.editor.question.get()?)).transpose()
        };
        Self {
            state,
            spec,
            answer: Memo::new(move |_| {
                Ok(find(|question| vec![question])?.and_then(|mut all| all.pop()))
            }),
            survey: Memo::new(
                move |_| Ok(find(|question| surveyed_orders(&question))?.map(Survey)),
            ),
        }
    }

    /// The answer, if it has arrived.
    pub fn arrived(self) -> Option<Answer> {
        self.answer.get().ok().flatten()
    }

    pub fn waiting(self) -> String {
        match self.state.engine {
            engine if engine.is_ready() => "Computing…".into(),
            engine if !engine.has_recordings.get() => "Opening the recorded results…".into(),
            engine => format!("This was not recorded. Scoring it {}", engine.wait_reason()),
        }
    }
}

#[component]
pub fn Panel(result: MethodResult, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    let title = move || result.spec.get().map_or("No result", |spec| spec.method.title());
    let subtitle = move || result.spec.get().ok().map(|spec| conditions(&spec));
    view! {
        <section class="card panel">
            <h3>{title}</h3>
            <p class="conditions">{subtitle}</p>
            <Bars result />
            {children.map(|children| children())}
        </section>
    }
}

#[component]
pub fn Bars(result: MethodResult) -> impl IntoView {
    let editor = result.state.editor;
    let answer = move || result.arrived();
    let is_blank = move || editor.draft.read().text.is_empty() && result.spec.read().is_ok();
    let origin = move || match result.answer.get() {
        Ok(Some(Answer { timing: Some(_), .. })) => "live",
        Ok(Some(_)) => "recorded",
        Ok(None) => "waiting",
        Err(_) if is_blank() => "waiting",
        Err(_) => "refused",
    };
    let source = move || match result.answer.get() {
        Ok(Some(Answer { timing: Some(timing), .. })) => cost(timing),
        Ok(Some(_)) => "Recorded by the native tool".into(),
        Ok(None) => result.waiting(),
        Err(_) if is_blank() => "Type a question and at least two options.".into(),
        Err(refusal) => format!("Cannot score this: {refusal}"),
    };
    let rows = move || {
        let question = editor.question.get().ok().filter(|_| result.answer.read().is_ok())?;
        Some(rows(&question, answer().as_ref(), editor.right.get().as_deref()))
    };
    let order = move || {
        let order = answer()?.chosen_order()?;
        let marks = Marks::of(&order);
        let shown = order.iter().map(|option| marks.view(option)).collect_view();
        Some(
            view! { <p class="order">"EMBER shows them as " {shown} <span class="unseen">{order.join(", ")}</span></p> },
        )
    };
    let announced = move || answer().map(|answer| format!("The answer is {}", answer.choice()));
    view! {
        <div class="bars" data-origin=origin>
            <ol>{rows}</ol>
            <p class="source">{source}</p>
            {order}
            <p class="unseen" aria-live="polite">{announced}</p>
        </div>
    }
}

fn rows(
    question: &Question,
    answer: Option<&Answer>,
    right: Option<&str>,
) -> impl IntoView + use<> {
    let marks = Marks::of(question.options());
    let scores = answer.map(|answer| &answer.outcome.scores);
    let row = |(slot, option): (usize, &String)| {
        let is_choice = scores.is_some_and(|scores| scores.choice == slot);
        let score = scores.map(|scores| scores.scores[slot]);
        let percent = scores.map(|scores| scores.probabilities[slot] * 100.0);
        let badge = match right {
            Some(right) if right == option => "✓ right",
            Some(_) => "✗ wrong",
            None => "answer",
        };
        view! {
            <li class=format!("{} {}", marks.class(option), if is_choice { "chosen" } else { "" }) data-score=score>
                {marks.view(option)}
                <span class="text" title=option.clone()>{option.clone()}</span>
                {is_choice.then(|| view! { <span class="badge">{badge}</span> })}
                <span class="score" title="Mean log-probability">{score.map(|score| format!("{score:.3}"))}</span>
                <span class="percent">{percent.map_or("…".into(), |percent| format!("{percent:.1}%"))}</span>
                {bar(percent.unwrap_or(0.0))}
            </li>
        }
    };
    question.options().iter().enumerate().map(row).collect_view()
}

fn cost(Timing { questions, passes, milliseconds }: Timing) -> String {
    let shared =
        if questions > 1 { format!(", for {questions} orders together") } else { String::new() };
    match passes {
        0 => "Live · no new pass was needed".into(),
        1 => format!("Live · one pass of {milliseconds:.0} ms{shared}"),
        _ => format!("Live · {passes} passes of {:.0} ms{shared}", milliseconds / passes as f64),
    }
}

//! One method's answer to the question in hand.

use anyorder_shared::Question;
use anyorder_shared::site::{self, Setting};
use anyorder_web::browser::Result;
use anyorder_web::message::Timing;
use leptos::prelude::*;

use super::bar;
use super::marks::Marks;
use crate::state::State;
use crate::state::answers::Answer;
use crate::state::column::{conditions, method_title};
use crate::state::survey::Survey;

/// What is known of the question in hand under one setting.
#[derive(Clone, Copy)]
pub struct Subject {
    pub state: State,
    pub setting: Memo<Result<Setting>>,
    /// `Ok(None)` until it is there. The error is why there will be none.
    pub answer: Memo<Result<Option<Answer>>>,
    pub survey: Memo<Result<Option<Survey>>>,
}

impl Subject {
    pub fn new(
        state: State,
        setting: impl Fn() -> Result<Setting> + Send + Sync + 'static,
    ) -> Self {
        let setting = Memo::new(move |_| setting());
        let find = move |orders: fn(Question) -> Vec<Question>| {
            state.engine.answers(&setting.get()?, &orders(state.desk.question.get()?)).transpose()
        };
        Self {
            state,
            setting,
            answer: Memo::new(move |_| Ok(find(|own| vec![own])?.and_then(|mut all| all.pop()))),
            survey: Memo::new(move |_| Ok(find(|own| site::orders(&own))?.map(Survey))),
        }
    }

    pub fn waiting(self) -> String {
        match self.state.engine {
            engine if engine.is_ready() => "Computing…".into(),
            engine if !engine.has_recordings.get() => "Opening the recorded results…".into(),
            engine => format!("This was not recorded. Scoring it {}", engine.hindrance()),
        }
    }
}

#[component]
pub fn Panel(subject: Subject, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    let title =
        move || subject.setting.get().map_or("No result", |setting| method_title(setting.method));
    let under = move || subject.setting.get().ok().map(|setting| conditions(&setting));
    view! {
        <section class="card panel">
            <h3>{title}</h3>
            <p class="conditions">{under}</p>
            <Bars subject />
            {children.map(|children| children())}
        </section>
    }
}

#[component]
pub fn Bars(subject: Subject) -> impl IntoView {
    let desk = subject.state.desk;
    let answer = move || subject.answer.get().ok().flatten();
    let origin = move || match subject.answer.get() {
        Ok(Some(Answer { timing: Some(_), .. })) => "live",
        Ok(Some(_)) => "recorded",
        Ok(None) => "waiting",
        Err(_) => "refused",
    };
    let source = move || match subject.answer.get() {
        Ok(Some(Answer { timing: Some(timing), .. })) => cost(timing),
        Ok(Some(_)) => "Recorded by the native tool".into(),
        Ok(None) => subject.waiting(),
        Err(refusal) => format!("Cannot score this: {refusal}"),
    };
    let rows = move || {
        let question = desk.question.get().ok().filter(|_| subject.answer.read().is_ok())?;
        Some(rows(&question, answer().as_ref(), desk.right.get().as_deref()))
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

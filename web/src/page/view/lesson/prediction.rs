//! The game in which students predict whether a reordering flips the answer.

use anyorder_shared::Question;
use anyorder_shared::metrics::Answered;
use anyorder_shared::text::count;
use leptos::prelude::*;

use crate::part::marks::Marks;
use crate::part::panel::MethodResult;
use crate::part::{focus, remark};
use crate::state::answers::Answer;
use crate::state::draft::Draft;

/// A prediction, with the two orders that it was about.
#[derive(Clone)]
struct Guess {
    given: Question,
    reordered: Question,
    expects_flip: bool,
}

#[derive(Clone, PartialEq)]
struct Round {
    given: Answer,
    reordered: Answer,
    /// How many other orders were tried, and how many of them flip the answer.
    others: usize,
    flipping: usize,
    /// The students' prediction, once they have made it.
    expects_flip: Option<bool>,
}

impl Round {
    /// `None` until the answers are there, and for a question that has no other order.
    fn draw(result: MethodResult, seed: u64, guess: Option<Guess>) -> Option<Self> {
        let (given, mut others) = (result.arrived()?, result.survey.get().ok()??.0);
        others.retain(|other| other.question != given.question);
        let flips = |other: &&Answer| other.choice() != given.choice();
        let (flipping, steady): (Vec<_>, Vec<_>) = others.iter().partition(flips);
        // Each outcome is as likely as the other, or always predicting the commoner would win.
        let mut random = fastrand::Rng::with_seed(seed);
        let kinds = [&flipping, &steady].into_iter().filter(|kind| !kind.is_empty());
        let kind = random.choice(Vec::from_iter(kinds))?;
        let guess = guess.filter(|guess| guess.given == given.question);
        let guessed =
            others.iter().find(|other| guess.iter().any(|own| own.reordered == other.question));
        Some(Self {
            reordered: guessed.or(random.choice(kind).copied())?.clone(),
            others: others.len(),
            flipping: flipping.len(),
            expects_flip: guess.map(|guess| guess.expects_flip),
            given,
        })
    }

    fn flips(&self) -> bool {
        self.given.choice() != self.reordered.choice()
    }

    fn outcome(&self) -> Option<String> {
        let was_right = self.expects_flip? == self.flips();
        Some(format!(
            "{} It {}. Of the {} tried, {} would change the answer.",
            if was_right { "✓ Well predicted." } else { "✗ Not this time." },
            if self.flips() { "flipped" } else { "stayed the same" },
            count(self.others, "other order"),
            self.flipping
        ))
    }
}

#[component]
pub fn Prediction(result: MethodResult) -> impl IntoView {
    let editor = result.state.editor;
    let new_seed = || js_sys::Math::random().to_bits();
    let (seed, made) = (RwSignal::new(new_seed()), RwSignal::new(None::<Guess>));
    // How many predictions were right, and how many were made.
    let tally = RwSignal::new((0, 0));
    let round = Memo::new(move |_| Round::draw(result, seed.get(), made.get()));
    let is_guessed = move || round.get().map(|round| round.expects_flip.is_some());

    let predict = move |expects_flip: bool| {
        if let Some(round) = round.get_untracked() {
            let was_right = expects_flip == round.flips();
            tally.update(|(right, all)| {
                (*right, *all) = (*right + usize::from(was_right), *all + 1)
            });
            let (given, reordered) = (round.given.question, round.reordered.question);
            made.set(Some(Guess { given, reordered, expects_flip }));
            request_animation_frame(|| focus("#another-order"));
        }
    };
    let another_order = move || {
        made.set(None);
        seed.set(new_seed());
        request_animation_frame(|| focus("#predict-same"));
    };
    let next_example = move |_| {
        let (examples, text) = (
            result.state.engine.published_site.get_value().examples,
            editor.draft.get_untracked().text,
        );
        let current = examples.iter().position(|example| example.question.text() == text);
        if let Some(example) = examples.iter().cycle().nth(current.map_or(0, |index| index + 1)) {
            editor.change(|draft| *draft = Draft::of_example(example));
        }
        another_order();
    };
    let orders = move || {
        let Round { given, reordered, expects_flip, .. } = round.get()?;
        Some([
            order("As given", &given, true),
            order("Reordered", &reordered, expects_flip.is_some()),
        ])
    };
    let lack = move || match (round.read().is_some(), result.survey.get()) {
        (true, _) => None,
        (_, Err(refusal)) => Some(format!("Cannot score this: {refusal}")),
        (_, Ok(Some(survey))) if survey.0.len() == 1 => {
            Some("This question has no other order.".into())
        }
        _ => Some(result.waiting()),
    };
    let score = move || {
        Some(tally.get())
            .filter(|(_, all)| *all > 0)
            .map(|(right, all)| format!("Right predictions: {right} of {all}"))
    };
    view! {
        <section class="card wide prediction" aria-label="Prediction">
            <div class="orders">{orders}</div>
            {remark("source", lack)}
            <div class="actions" hidden=move || is_guessed() != Some(false)>
                <button id="predict-same" class="primary" on:click=move |_| predict(false)>"It stays the same"</button>
                <button id="predict-flip" class="primary" on:click=move |_| predict(true)>"It flips"</button>
            </div>
            <p id="outcome" role="status">{move || round.get()?.outcome()}</p>
            <div class="actions" hidden=move || is_guessed() != Some(true)>
                <button id="another-order" class="primary" on:click=move |_| another_order()>"Another order"</button>
                <button id="next-example" on:click=next_example>"Another question"</button>
            </div>
            {remark("source tally", score)}
        </section>
    }
}

/// One order of the options. Its answer is not in the page at all until it is revealed.
fn order(title: &'static str, answer: &Answer, is_revealed: bool) -> AnyView {
    let marks = Marks::of(answer.question.options());
    let row = |(slot, option): (usize, &String)| {
        let is_choice = is_revealed && slot == answer.outcome.scores.choice;
        view! {
            <li class=format!("{} {}", marks.class(option), if is_choice { "chosen" } else { "" })>
                {marks.view(option)} <span class="text">{option.clone()}</span>
                {is_choice.then(|| view! { <span class="badge">"answer"</span> })}
            </li>
        }
    };
    let rows = answer.question.options().iter().enumerate().map(row).collect_view();
    view! { <div><h3>{title}</h3><ol>{rows}</ol></div> }.into_any()
}

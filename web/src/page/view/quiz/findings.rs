//! What was read of a quiz, and what has been found in it.

use anyorder_shared::metrics::Finding;
use anyorder_shared::text;
use anyorder_web::browser::Result;
use anyorder_web::errand::{Quiz, QuizRow, ReadFile};
use leptos::prelude::*;

use super::reading::{Controls, in_page_terms};
use crate::export::{self, table};
use crate::part::{bar, remark};
use crate::state::draft::Draft;
use crate::state::quiz::QuizCheck;
use crate::state::{Place, State, Tab};

const ROWS_SHOWN: usize = 200;
/// A list of notices that is longer than this starts folded.
const LINES_UNFOLDED: usize = 10;

#[component]
pub fn Findings(state: State, check: QuizCheck) -> impl IntoView {
    let engine = state.engine;
    let counts = Memo::new(move |_| {
        (check.with_findings(<[_]>::len), check.of_quiz(|quiz| quiz.rows.len()))
    });
    let is_unfinished = move || counts.get().0 < counts.get().1;
    let is_done = move || check.of_quiz(|_| true) && !is_unfinished();
    let summary = Memo::new(move |_| {
        let (done, total) = counts.get();
        let count = |is_one: fn(&Result<Finding>) -> bool| {
            check.with_findings(|all| all.iter().filter(|(_, finding)| is_one(finding)).count())
        };
        match (&*check.read.read(), check.spec.get()) {
            (None, _) if check.file.read().is_some() => "Reading…".into(),
            (None, _) => "The questions will be ranked here, the least steady first.".into(),
            (Some(Err(cause) | Ok(ReadFile { quiz: Err(cause), .. })), _) => {
                format!("Cannot read the quiz: {}", in_page_terms(cause))
            }
            (_, Err(cause)) => format!("Cannot check it: {cause}"),
            _ if done < total && !engine.is_ready() => {
                format!("Questions read: {total}. Checking them {}", engine.wait_reason())
            }
            _ if done < total => format!("Checked {done} of {total}…"),
            _ => {
                let flips =
                    count(|finding| finding.as_ref().is_ok_and(|finding| finding.flip.is_some()));
                let skipped = Some(count(Result::is_err)).filter(|&skipped| skipped > 0);
                let skipped =
                    skipped.map(|skipped| format!(" Skipped: {skipped}.")).unwrap_or_default();
                format!("The order changes the answer to {flips} of {total}.{skipped}")
            }
        }
    });
    let save = move |_| {
        let content = table::csv(&untrack(|| check.ranked()));
        let saved =
            content.and_then(|content| export::save("quiz-check.csv", "text/csv", &content));
        saved.unwrap_or_else(|cause| engine.notify(cause));
    };
    let rows = move || {
        let shown = check.ranked().into_iter().take(ROWS_SHOWN);
        shown.map(|(row, finding)| finding_row(state, check, row, finding)).collect_view()
    };
    let (catch_alls, positional) = (
        move || check.of_quiz(|quiz| quiz.catch_alls),
        move || check.of_quiz(|quiz| quiz.positional),
    );
    view! {
        <div class="heading">
            <p id="quiz-summary" role="status" data-done=move || is_done().to_string()>{summary}</p>
            <div class="actions">
                <button id="pause" hidden=move || !(is_unfinished() && engine.is_ready()) on:click=move |_| check.is_paused.update(|is_paused| *is_paused = !*is_paused)>
                    {move || if check.is_paused.get() { "Go on" } else { "Pause" }}
                </button>
                <button id="save-csv" disabled=move || counts.get().0 == 0 on:click=save>"Save as CSV"</button>
            </div>
        </div>
        {remark("read-as source", move || check.of_quiz(|quiz| how_it_was_read(&check.file.get()?.name, quiz)))}
        <Controls check />
        <label id="pin-quiz-offer" class="switch caution" hidden=move || catch_alls() == 0>
            <input id="pin-quiz" type="checkbox" prop:checked=move || check.reading.read().pins_catch_alls on:change=move |event| check.reading.write().pins_catch_alls = event_target_checked(&event) />
            <span>
                <b>"Pin “None of the above” and its kind. "</b>
                {move || format!("In {}, such an option makes sense only in its own place.", text::count(catch_alls(), "question"))}
            </span>
        </label>
        <label id="skip-positional-offer" class="switch caution" hidden=move || positional() == 0>
            <input id="skip-positional" type="checkbox" prop:checked=move || check.reading.read().skips_positional on:change=move |event| check.reading.write().skips_positional = event_target_checked(&event) />
            <span>
                <b>"Leave out what depends on the order. "</b>
                {move || format!("In {}, an option refers to others by their place, so another order changes its meaning.", text::count(positional(), "question"))}
            </span>
        </label>
        {remarks(check, "quiz-skipped", "Skipped in the file", |quiz| quiz.skipped.clone())}
        {remarks(check, "quiz-notices", "Notices", |quiz| quiz.notices.clone())}
        <table id="findings" hidden=move || counts.get().0 == 0>
            <thead><tr><th>"Question"</th><th>"Instability"</th><th>"Answer as given"</th><th>"Smallest change"</th></tr></thead>
            <tbody>{rows}</tbody>
        </table>
        <p class="source" hidden=move || counts.get().0 == 0>
            "Instability is the share of the orders that do not give the commonest answer. Click a question to see it in the playground."
            {move || (counts.get().0 > ROWS_SHOWN).then(|| format!(" These are the first {ROWS_SHOWN}; the CSV has all."))}
        </p>
    }
}

/// The format and the first question, from which a teacher can tell whether the file was understood.
fn how_it_was_read(name: &str, quiz: &Quiz) -> Option<String> {
    let QuizRow { question, answer, .. } = quiz.rows.first()?;
    let option = |(slot, option): (usize, &String)| {
        format!("“{option}”{}", if *answer == Some(slot) { " ✓" } else { "" })
    };
    Some(format!(
        "{} was read as {}. Its first question is “{}”, with the options {}.",
        if name.is_empty() { "The text" } else { name },
        quiz.description,
        question.text(),
        Vec::from_iter(question.options().iter().enumerate().map(option)).join(", ")
    ))
}

/// A list of what the reader had to say about the file.
fn remarks(
    check: QuizCheck,
    id: &'static str,
    title: &'static str,
    part: fn(&Quiz) -> Vec<String>,
) -> impl IntoView {
    let lines = Memo::new(move |_| check.of_quiz(part));
    let is_short = move || lines.read().len() <= LINES_UNFOLDED;
    let items = move || {
        let mut shown = lines.get();
        let more = shown.split_off(ROWS_SHOWN.min(shown.len())).len();
        shown.extend((more > 0).then(|| format!("and {more} more")));
        shown.into_iter().map(|line| view! { <li>{in_page_terms(&line)}</li> }).collect_view()
    };
    view! {
        <details id=id hidden=move || lines.read().is_empty() prop:open=is_short>
            <summary>{move || format!("{title}: {}", lines.read().len())}</summary>
            <ul class="source">{items}</ul>
        </details>
    }
}

fn finding_row(
    state: State,
    check: QuizCheck,
    row: QuizRow,
    finding: Result<Finding>,
) -> impl IntoView {
    let draft = Draft::new(&row.question, row.answer);
    let (passage, question) = (draft.context.clone(), draft.text.clone());
    let key = match row.answer.zip(draft.right()) {
        Some((slot, right)) => format!("Line {} · ✓ {}. {right}", row.line, slot + 1),
        None => format!("Line {}", row.line),
    };
    let carried = finding.clone().ok().and_then(|finding| Some((row.question, finding.flip?)));
    let cells = match finding {
        Err(cause) => view! { <td colspan="3">"Skipped: " {cause}</td> }.into_any(),
        Ok(Finding { instability, as_given, flip, .. }) => {
            let grade =
                draft.right().map(|right| if right == as_given { " ✓ right" } else { " ✗ wrong" });
            let change = flip.map(|flip| format!("{} → {}", flip.instruction(), flip.answer));
            view! {
                <td class="tokens">{format!("{:.0}%", 100.0 * instability)}{bar(100.0 * instability)}</td>
                <td>{as_given}<span class="source">{grade}</span></td>
                <td>{change.unwrap_or("None found".into())}</td>
            }
            .into_any()
        }
    };
    let open = move |_| {
        state.editor.change(|current| *current = draft.clone());
        state.carried_flip.set(carried.clone());
        let choice = check.choice.get_untracked();
        if !state.methods.read_untracked().contains(&choice) {
            state.methods.write().insert(0, choice);
        }
        state.afterwards(move || {
            state.go(Place { tab: Tab::Playground, ..state.place.get_untracked() })
        });
    };
    view! {
        <tr>
            <th scope="row">
                <p class="passage source">{passage}</p>
                <button class="plain" title="Open it in the playground" on:click=open>{question}</button>
                <p class="key source">{key}</p>
            </th>
            {cells}
        </tr>
    }
}

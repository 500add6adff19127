//! "Check my quiz": the visitor's questions, ranked by how much their order matters.

use anyorder_shared::text;
use anyorder_web::browser::{self, Result};
use anyorder_web::message::{Quiz, QuizRow, Upload};
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::File;

use crate::export::{self, table};
use crate::part::files::FileDrop;
use crate::part::picker::Picker;
use crate::part::template::TemplateForm;
use crate::part::{bar, megabytes};
use crate::state::draft::Draft;
use crate::state::engine::Engine;
use crate::state::{State, Tab};
use anyorder_shared::metrics::Finding;

/// This many bytes are some ten thousand questions, which is a day's work for a browser.
const MAX_BYTES: u64 = 4_000_000;
const ROWS_SHOWN: usize = 200;
/// A list of notices that is longer than this starts folded.
const LINES_UNFOLDED: usize = 10;
const SAMPLE: &str = "question\tA\tB\tC\tD\tanswer
Which planet is nearest to the Sun?\tVenus\tMercury\tMars\tEarth\tB
What do bees make?\thoney\tsilk\twool\tmilk\tA
Which of these is a mammal?\tshark\ttrout\twhale\tcrab\tC
";

#[component]
pub fn QuizTab(state: State) -> impl IntoView {
    let (engine, quiz_check) = (state.engine, state.quiz_check);
    Effect::new(move || quiz_check.advance(engine));

    let refuse = move |cause: String| {
        quiz_check.file.set(None);
        engine.quiz.refuse(cause);
    };
    let read =
        move |name: String, bytes: Vec<u8>| quiz_check.file.set(Some(Upload { name, bytes }));
    let fits = move |bytes: u64| {
        if bytes > MAX_BYTES {
            refuse(format!(
                "it has {}, and the page takes {}; `anyorder eval` takes more",
                megabytes(bytes),
                megabytes(MAX_BYTES)
            ));
        }
        bytes <= MAX_BYTES
    };
    let read_pasted = move || {
        let text = quiz_check.pasted.get_untracked();
        if fits(text.len() as u64) {
            read(String::new(), text.into_bytes());
        }
    };
    let take = move |files: Vec<File>| match <[File; 1]>::try_from(files) {
        Ok([file]) if fits(file.size() as u64) => spawn_local(async move {
            browser::bytes(&file).await.map_or_else(refuse, |bytes| read(file.name(), bytes));
        }),
        Ok(_) => {}
        Err(_) => refuse("drop one file at a time".into()),
    };
    let use_sample = move |_| {
        quiz_check.pasted.set(SAMPLE.into());
        read_pasted();
    };
    view! {
        <div class="split">
            <section class="card form">
                <h2>"Check my quiz"</h2>
                <p>"See which of your questions the model answers by position. Each is asked in up to 24 orders."</p>
                <label for="pasted">"Paste rows from a spreadsheet: the question, its options, and the right letter"</label>
                <textarea id="pasted" rows="6" wrap="off" bind:value=quiz_check.pasted />
                <div class="actions">
                    <button id="check" class="primary" on:click=move |_| read_pasted()>"Check"</button>
                    <button id="sample" disabled=move || !quiz_check.pasted.read().is_empty() on:click=use_sample>"Try a sample"</button>
                </div>
                <FileDrop id="quiz-file" invitation="Or drop or choose a file: CSV, Excel, JSON, parquet, Moodle, QTI or Kahoot" multiple=false take />
                <Picker state choice=quiz_check.choice set=move |choice| quiz_check.choice.set(choice) />
                <TemplateForm state tab=Tab::Quiz />
            </section>
            <section class="card" aria-label="Findings">
                <Findings state />
            </section>
        </div>
    }
}

#[component]
fn Findings(state: State) -> impl IntoView {
    let (engine, quiz_check) = (state.engine, state.quiz_check);
    let counts = Memo::new(move |_| {
        (quiz_check.findings.read().len(), of_quiz(engine, |quiz| quiz.rows.len()))
    });
    let is_unfinished = move || counts.get().0 < counts.get().1;
    let is_done = move || counts.get().1 > 0 && !is_unfinished() && !engine.quiz.is_pending();
    let catch_alls = move || of_quiz(engine, |quiz| quiz.catch_alls);
    let summary = move || {
        let (done, total) = counts.get();
        let count = |is_one: fn(&Result<Finding>) -> bool| {
            quiz_check.findings.read().iter().filter(|(_, finding)| is_one(finding)).count()
        };
        match (&*engine.quiz.result.read(), quiz_check.spec.get()) {
            _ if engine.quiz.is_pending() => "Reading…".into(),
            (None, _) => "The questions will be ranked here, the least steady first.".into(),
            (Some(Err(cause)), _) => format!("Cannot read the quiz: {cause}"),
            (_, Err(cause)) => format!("Cannot check it: {cause}"),
            _ if done < total && !engine.is_ready() => {
                format!("Questions read: {total}. Checking them {}", engine.wait_reason())
            }
            _ if done < total => format!("Checked {done} of {total}…"),
            _ => {
                let (flips, skipped) = (
                    count(|finding| finding.as_ref().is_ok_and(|finding| finding.flip.is_some())),
                    count(Result::is_err),
                );
                let skipped =
                    if skipped > 0 { format!(" Skipped: {skipped}.") } else { String::new() };
                format!("The order changes the answer to {flips} of {total}.{skipped}")
            }
        }
    };
    let save = move |_| {
        let content = table::csv(&untrack(|| quiz_check.ranked()));
        let saved =
            content.and_then(|content| export::save("quiz-check.csv", "text/csv", &content));
        saved.unwrap_or_else(|cause| engine.notify(cause));
    };
    let rows = move || {
        quiz_check
            .ranked()
            .into_iter()
            .take(ROWS_SHOWN)
            .map(|(row, finding)| finding_row(state, row, finding))
            .collect_view()
    };
    view! {
        <div class="heading">
            <p id="quiz-summary" role="status" data-done=move || is_done().to_string()>{summary}</p>
            <div class="actions">
                <button id="pause" hidden=move || !(is_unfinished() && engine.is_ready()) on:click=move |_| quiz_check.is_paused.update(|is_paused| *is_paused = !*is_paused)>
                    {move || if quiz_check.is_paused.get() { "Go on" } else { "Pause" }}
                </button>
                <button id="save-csv" disabled=move || counts.get().0 == 0 on:click=save>"Save as CSV"</button>
            </div>
        </div>
        <label id="pin-quiz-offer" class="switch" hidden=move || catch_alls() == 0>
            <input id="pin-quiz" type="checkbox" bind:checked=quiz_check.pins_catch_alls />
            <span>
                <b>"Pin “None of the above” and its kind. "</b>
                {move || format!("In {}, such an option then keeps its place.", text::count(catch_alls(), "question"))}
            </span>
        </label>
        {remarks(engine, "quiz-skipped", "Skipped in the file", |quiz| quiz.skipped.clone())}
        {remarks(engine, "quiz-notices", "Notices", |quiz| quiz.notices.clone())}
        <table id="findings" hidden=move || counts.get().0 == 0>
            <thead><tr><th>"Question"</th><th>"Instability"</th><th>"Answer as given"</th><th>"Smallest change"</th></tr></thead>
            <tbody>{rows}</tbody>
        </table>
        <p class="source" hidden=move || counts.get().0 == 0>
            "Instability is the share of the orders that do not give the commonest answer."
            {move || (counts.get().0 > ROWS_SHOWN).then(|| format!(" These are the first {ROWS_SHOWN}; the CSV has all."))}
        </p>
    }
}

/// A part of the quiz that was read, or its default if none was.
fn of_quiz<T: Default>(engine: Engine, part: fn(&Quiz) -> T) -> T {
    match &*engine.quiz.result.read() {
        Some(Ok(quiz)) => part(quiz),
        _ => T::default(),
    }
}

/// A list of what the reader had to say about the file.
fn remarks(
    engine: Engine,
    id: &'static str,
    title: &'static str,
    part: fn(&Quiz) -> Vec<String>,
) -> impl IntoView {
    let lines = Memo::new(move |_| of_quiz(engine, part));
    let is_short = move || lines.read().len() <= LINES_UNFOLDED;
    let items = move || {
        let mut shown = lines.get();
        let more = shown.split_off(ROWS_SHOWN.min(shown.len())).len();
        shown.extend((more > 0).then(|| format!("and {more} more")));
        shown.into_iter().map(|line| view! { <li>{line}</li> }).collect_view()
    };
    view! {
        <details id=id hidden=move || lines.read().is_empty() prop:open=is_short>
            <summary>{move || format!("{title}: {}", lines.read().len())}</summary>
            <ul class="source">{items}</ul>
        </details>
    }
}

fn finding_row(state: State, row: QuizRow, finding: Result<Finding>) -> impl IntoView {
    let draft = Draft::new(&row.question, row.answer);
    let (passage, question) = (draft.context.clone(), draft.text.clone());
    let key = match row.answer.zip(draft.right()) {
        Some((slot, right)) => format!("Line {} · ✓ {}. {right}", row.line, slot + 1),
        None => format!("Line {}", row.line),
    };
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
        let choice = state.quiz_check.choice.get_untracked();
        if !state.methods.read_untracked().contains(&choice) {
            state.methods.write().insert(0, choice);
        }
        state.show_next(Tab::Playground, state.step.get_untracked());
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

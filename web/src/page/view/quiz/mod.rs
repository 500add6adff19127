//! "Check my quiz": the visitor's questions, ranked by how much their order matters.

mod findings;
mod reading;

use js_sys::Array;
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::Blob;

use crate::part::files::{FileDrop, Given, copy_of};
use crate::part::picker::Picker;
use crate::part::template::TemplateForm;
use crate::part::{megabytes, remark};
use crate::state::State;
use crate::state::choice::mismatch;
use anyorder_web::browser::{Result, cause};
use findings::Findings;

/// A workbook with pictures may be this large. As text, it is more than a browser checks in a week.
const MAX_BYTES: u64 = 25_000_000;
const SAMPLE: &str = "question\tA\tB\tC\tD\tanswer
Which planet is nearest to the Sun?\tVenus\tMercury\tMars\tEarth\tB
What do bees make?\thoney\tsilk\twool\tmilk\tA
Which of these is a mammal?\tshark\ttrout\twhale\tcrab\tC
";

pub fn view(state: State) -> AnyView {
    let check = state.quiz_check();
    Effect::new(move || check.advance());

    let open = move |file: Result<(String, Blob)>| async move {
        match file {
            Ok((name, content)) => check.open(name, content).await,
            Err(cause) => check.refuse(cause),
        }
    };
    let read_pasted = move || {
        let content =
            Blob::new_with_str_sequence(&Array::of1(&check.pasted.get_untracked().into()));
        let file =
            content.map_err(cause).and_then(|content| check_size(&content).map(|()| content));
        spawn_local(open(file.map(|content| (String::new(), content))));
    };
    let take = move |given: Given| {
        spawn_local(async move {
            let copy = async {
                let file = given.only()?;
                check_size(file)?;
                Ok((file.name(), copy_of(file).await?))
            };
            open(copy.await).await
        })
    };
    let use_sample = move |_| {
        check.pasted.set(SAMPLE.into());
        read_pasted();
    };
    let apply = Callback::new(move |template| check.choice.write().use_template(&template));
    let warning = move || {
        mismatch(&check.spec.get().ok()?, &state.engine.site.read())
            .map(|notice| format!("Note: {notice}."))
    };
    let is_empty = move || check.file.read().is_none() && check.pasted.read().is_empty();
    view! {
        <div class="split">
            <section class="card form">
                <h2>"Check my quiz"</h2>
                <p>"See which of your questions the model answers by position. Each is asked in many orders."</p>
                <FileDrop id="quiz-file" invitation="Drop or choose a file: Excel (.xlsx), CSV, Kahoot, Moodle, QTI, JSON or parquet" multiple=false take />
                <label for="pasted">"Or paste rows from a spreadsheet: the question, its options, and the right letter"</label>
                <textarea id="pasted" rows="6" wrap="off" bind:value=check.pasted />
                <div class="actions">
                    <button id="check" class="primary" on:click=move |_| read_pasted()>"Check"</button>
                    <button id="sample" disabled=move || !check.pasted.read().is_empty() on:click=use_sample>"Try a sample"</button>
                    <button id="clear-quiz" disabled=is_empty on:click=move |_| spawn_local(check.clear())>"Clear"</button>
                </div>
                <p id="quiz-kept" class="source" data-stored=move || check.is_stored.get().to_string()>"This browser keeps the quiz and its results until you clear them."</p>
                <Picker state choice=check.choice set=move |choice| check.choice.set(choice) />
                {remark("mismatch caution", warning)}
                <TemplateForm templates=state.templates apply />
            </section>
            <section class="card findings" aria-label="Findings">
                <Findings state check />
            </section>
        </div>
    }
    .into_any()
}

fn check_size(content: &Blob) -> Result<()> {
    match content.size() as u64 {
        bytes if bytes > MAX_BYTES => Err(format!(
            "it has {}, and the page takes {} at most",
            megabytes(bytes),
            megabytes(MAX_BYTES)
        )),
        _ => Ok(()),
    }
}

//! Choosing or writing a template of one's own.

use anyorder_shared::TemplateChoice;
use anyorder_web::browser::{self, Result};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::files::{FileDrop, Given};
use crate::state::templates::Templates;

/// The parser has a lower limit. This one keeps a file that was dropped by mistake out of memory.
const MAX_BYTES: f64 = 1e6;

/// `apply` is given each template that is sound.
#[component]
pub fn TemplateForm(templates: Templates, apply: Callback<TemplateChoice>) -> impl IntoView {
    let outcome = RwSignal::new(Ok(""));
    let read = move |bytes: Result<Vec<u8>>| async move {
        outcome.try_set(Ok("Reading…"));
        let template = async { templates.read(bytes?).await }.await;
        let applied = template.map(|template| apply.try_run(template));
        outcome.try_set(applied.map(|_| "It is in the list of templates."));
    };
    let take = move |given| spawn_local(async move { read(load(templates, &given).await).await });
    let use_text = move |_| spawn_local(read(Ok(templates.text.get_untracked().into_bytes())));
    let is_refused = move || outcome.read().is_err();
    let outcome =
        move || outcome.get().map_or_else(|cause| format!("Cannot use it: {cause}"), Into::into);
    view! {
        <details id="own-template">
            <summary>"Your own template"</summary>
            <div class="form">
                <FileDrop id="template-file" invitation="Drop or choose a TOML file, or write it below" multiple=false take />
                <textarea id="template-text" aria-label="The template, as TOML" rows="6" wrap="off" spellcheck="false" bind:value=templates.text />
                <p class="source">"It can show {question}, {context}, {option}, {letter}, {number} and any column, such as {subject}. A fifth string, system, is optional."</p>
                <div class="actions"><button id="use-template" on:click=use_text>"Use it"</button></div>
                <p id="template-outcome" role="status" class:refused=is_refused>{outcome}</p>
            </div>
        </details>
    }
}

/// Returns the file's content, and shows it in the form so that a mistake can be mended there.
async fn load(templates: Templates, given: &Given) -> Result<Vec<u8>> {
    let file = given.only()?;
    if file.size() > MAX_BYTES {
        return Err("the file is too large to be a template".into());
    }
    let (name, bytes) = (file.name(), browser::bytes(file).await?);
    templates.name.set(name.strip_suffix(".toml").unwrap_or(&name).into());
    templates.text.set(String::from_utf8_lossy(&bytes).into_owned());
    Ok(bytes)
}

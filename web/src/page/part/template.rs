//! Choosing or writing a template of one's own.

use anyorder_web::browser::{self, Result};
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::File;

use super::files::FileDrop;
use crate::state::templates::Templates;
use crate::state::{State, Tab};

/// The parser has a lower limit. This one keeps a file that was dropped by mistake out of memory.
const MAX_BYTES: f64 = 1e6;

/// The template goes to the methods of `tab`.
#[component]
pub fn TemplateForm(state: State, tab: Tab) -> impl IntoView {
    let (templates, parsed) = (state.templates, state.engine.template);
    let take = move |files: Vec<File>| {
        spawn_local(async move {
            match load(templates, &files).await {
                Ok(bytes) => templates.read(bytes, tab),
                Err(cause) => parsed.refuse(cause),
            }
        })
    };
    let use_text = move |_| templates.read(templates.text.get_untracked().into_bytes(), tab);
    let outcome = move || -> String {
        match &*parsed.result.read() {
            _ if parsed.is_pending() => "Reading…".into(),
            None => String::new(),
            Some(Ok(_)) => "It is in the list of templates.".into(),
            Some(Err(cause)) => format!("Cannot use it: {cause}"),
        }
    };
    let is_refused = move || matches!(*parsed.result.read(), Some(Err(_)));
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
async fn load(templates: Templates, files: &[File]) -> Result<Vec<u8>> {
    let [file] = files else { return Err("drop one file at a time".into()) };
    if file.size() > MAX_BYTES {
        return Err("the file is too large to be a template".into());
    }
    let (name, bytes) = (file.name(), browser::bytes(file).await?);
    templates.name.set(name.strip_suffix(".toml").unwrap_or(&name).into());
    templates.text.set(String::from_utf8_lossy(&bytes).into_owned());
    Ok(bytes)
}

//! What this browser keeps, and a way to clear it.

use std::collections::BTreeMap;

use anyorder_web::browser::Result;
use anyorder_web::cache::Downloads;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::offline;
use crate::part::megabytes;
use crate::state::engine::Engine;

#[component]
pub fn Storage(engine: Engine) -> impl IntoView {
    let kept = RwSignal::new(None);
    let looks = StoredValue::new(0);
    Effect::new(move || {
        engine.downloads.track();
        let number = looks.get_value() + 1;
        looks.set_value(number);
        spawn_local(async move {
            let sizes = sizes().await;
            if looks.try_get_value() == Some(number) {
                kept.set(Some(sizes));
            }
        });
    });
    let clear = move |_| {
        engine.discard_download();
        spawn_local(async move {
            match Downloads::clear().await.and(offline::forget().await) {
                Ok(()) => engine.offline.set(Some(Err("its copy was cleared".into()))),
                Err(cause) => engine.notify(format!("Cannot clear the storage: {cause}.")),
            }
            engine.downloads.notify();
        })
    };
    let line = move |(label, &bytes): (&String, &u64)| {
        let model = &engine.site.read().model;
        let whole = model.files().flat_map(|file| &file.parts).map(|part| part.bytes).sum();
        match *label == model.name && bytes < whole {
            true => format!("{label}: {} of {}, incomplete", megabytes(bytes), megabytes(whole)),
            false => format!("{label}: {}", megabytes(bytes)),
        }
    };
    let downloads = move || {
        let lines = match kept.get()? {
            Ok(sizes) if sizes.is_empty() => vec!["No download is stored.".into()],
            Ok(sizes) => sizes.iter().map(line).collect(),
            Err(cause) => vec![format!("Nothing can be stored: {cause}.")],
        };
        Some(lines.into_iter().map(|line| view! { <li>{line}</li> }).collect_view())
    };
    let offline = move || match engine.offline.get() {
        None => ("pending", "Keeping a copy of this site…".into()),
        Some(Ok(())) => {
            let bytes =
                engine.published_site.read_value().offline.iter().map(|part| part.bytes).sum();
            ("kept", format!("This site opens without a network: {}.", megabytes(bytes)))
        }
        Some(Err(cause)) => ("none", format!("This site needs the network: {cause}.")),
    };
    view! {
        <section class="card form">
            <h2>"Storage"</h2>
            <ul id="stored">{downloads}</ul>
            <p id="offline" data-state=move || offline().0>{move || offline().1}</p>
            <div class="actions"><button id="clear" disabled=move || !matches!(*kept.read(), Some(Ok(_))) on:click=clear>"Clear"</button></div>
            <p class="source">"All anyorder sites on this host share their downloads. This leaves your quiz and your adapters, which have buttons of their own."</p>
        </section>
    }
}

async fn sizes() -> Result<BTreeMap<String, u64>> {
    let mut sizes = BTreeMap::new();
    for (label, bytes) in Downloads::open().await?.list().await? {
        *sizes.entry(label).or_default() += bytes;
    }
    Ok(sizes)
}

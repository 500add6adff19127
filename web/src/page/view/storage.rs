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
    let look = move || async move { drop(kept.try_set(Some(sizes().await))) };
    let phase = Memo::new(move |_| std::mem::discriminant(&*engine.status.read()));
    Effect::new(move || {
        phase.track();
        spawn_local(look());
    });
    let clear = move |_| {
        spawn_local(async move {
            match Downloads::clear().await.and(offline::forget().await) {
                Ok(()) => engine.offline.set(Some(Err("its copy was cleared".into()))),
                Err(cause) => engine.notify(format!("Cannot clear the storage: {cause}.")),
            }
            look().await;
        })
    };
    let downloads = move || {
        let lines = match kept.get()? {
            Ok(sizes) if sizes.is_empty() => vec!["No download is stored.".into()],
            Ok(sizes) => sizes
                .iter()
                .map(|(label, &bytes)| format!("{label}: {}", megabytes(bytes)))
                .collect(),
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
            <p class="source">"All anyorder sites on this host share their downloads. Your questions are not stored."</p>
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

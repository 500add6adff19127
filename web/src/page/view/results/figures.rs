//! Checking the tables that a report shows against those that follow from its records.

use anyorder_shared::site::{Audit, Published};
use anyorder_shared::text::count;
use anyorder_web::browser::{Result, cause, fetch_bytes};
use anyorder_web::errand::Errand;
use js_sys::Array;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use web_sys::{DomParser, Element, SupportedType};

use super::CHANGED;
use crate::state::engine::Engine;

const FAULTS_SHOWN: usize = 20;

/// A table's title, and its lines of cells from the header on.
type Table = (String, Vec<Vec<String>>);

#[derive(Clone)]
struct Comparison {
    records: usize,
    tables: usize,
    faults: Vec<String>,
    /// The titles of the report's tables that the browser does not derive.
    unchecked: Vec<String>,
}

/// `report` is the address of the report's page.
#[component]
pub fn FigureCheck(
    engine: Engine,
    published: RwSignal<Option<Result<Published>>>,
    report: String,
    is_wanted: RwSignal<bool>,
) -> impl IntoView {
    let outcome = RwSignal::new(None::<Result<Comparison>>);
    Effect::new(move || {
        let (true, Some(Ok(published))) = (is_wanted.get(), published.get_untracked()) else {
            return;
        };
        let report = report.clone();
        outcome.set(None);
        spawn_local(async move {
            let compared = async {
                let audit = engine.ask(&Errand::Audit(published.into())).await?;
                Ok(compare(audit, &shown_tables(&fetch_bytes(&report).await?)?))
            };
            let compared = compared.await;
            if compared.is_err() {
                engine.edition.check().await;
            }
            outcome.try_set(Some(compared));
        });
    });
    let verdict = move || match outcome.get() {
        None => ("waiting", if is_wanted.get() { "Deriving the figures…" } else { "" }.into()),
        Some(Err(_)) if engine.edition.has_changed.get() => ("changed", CHANGED.into()),
        Some(Err(cause)) => ("failed", format!("The figures could not be checked: {cause}.")),
        Some(Ok(Comparison { faults, .. })) if !faults.is_empty() => (
            "differs",
            format!("✗ The report and its records disagree in {}.", count(faults.len(), "place")),
        ),
        Some(Ok(Comparison { records, tables, .. })) => (
            "agrees",
            format!(
                "✓ Every figure in {} follows from the {}.",
                count(tables, "table"),
                count(records, "record")
            ),
        ),
    };
    let details = move || {
        let Comparison { faults, unchecked, .. } = outcome.get()?.ok()?;
        let faults = faults.into_iter().take(FAULTS_SHOWN).map(|fault| view! { <li>{fault}</li> });
        let others = String::from_iter(unchecked.iter().map(|title| format!(", “{title}”")));
        Some(view! {
            <ul id="figure-faults" class="source">{faults.collect_view()}</ul>
            <p id="unchecked" class="source">{format!("Not checked: the sentences, the charts{others}.")}</p>
        })
    };
    view! {
        <h3>"The figures"</h3>
        <p>"Your browser derives the report's tables from the record of each question, and compares every cell. This needs no model."</p>
        <div class="actions">
            <button id="check-figures" disabled=move || !matches!(*published.read(), Some(Ok(_))) on:click=move |_| is_wanted.set(true)>"Check the figures"</button>
        </div>
        <p id="figures" role="status" data-state=move || verdict().0>{move || verdict().1}</p>
        {details}
    }
}

/// Every table of a report's page, under the title of its section.
fn shown_tables(page: &[u8]) -> Result<Vec<Table>> {
    let parser = DomParser::new().map_err(cause)?;
    let page = parser.parse_from_string(&String::from_utf8_lossy(page), SupportedType::TextHtml);
    let root = page.map_err(cause)?.document_element().ok_or("the report is empty")?;
    let all = |within: &Element, selector: &str| {
        let found = within.query_selector_all(selector).map(|list| Array::from(&list));
        Vec::from_iter(found.into_iter().flatten().map(JsCast::unchecked_into::<Element>))
    };
    let text = |element: &Element| element.text_content().unwrap_or_default();
    let table = |table: &Element| {
        let section = table.closest("section").ok().flatten();
        let title = section.and_then(|section| all(&section, "h2").first().map(text));
        let line = |row: &Element| all(row, "th, td").iter().map(text).collect();
        (title.unwrap_or("Untitled".into()), all(table, "tr").iter().map(line).collect())
    };
    Ok(all(&root, "table").iter().map(table).collect())
}

fn compare(Audit { records, tables, faults: of_records }: Audit, shown: &[Table]) -> Comparison {
    let mut faults = Vec::new();
    for (title, derived) in &tables {
        let namesakes = Vec::from_iter(shown.iter().filter(|(own, _)| own == title));
        faults
            .extend(namesakes.is_empty().then(|| format!("The report lacks the table “{title}”.")));
        for (_, lines) in namesakes {
            if !lines.iter().map(Vec::len).eq(derived.iter().map(Vec::len)) {
                faults.push(format!("“{title}” has other rows or columns than the records give."));
                continue;
            }
            for (line, truth) in lines.iter().zip(derived) {
                let cells = line.iter().zip(truth).zip(&derived[0]);
                faults.extend(cells.filter(|((cell, own), _)| cell != own).map(|((cell, own), heading)| {
                    format!("{title}, {}, {heading}: the report shows {cell}, and the records give {own}.", truth[0])
                }));
            }
        }
    }
    faults.extend(of_records);
    let titles = shown.iter().map(|(title, _)| title.clone());
    let mut unchecked =
        Vec::from_iter(titles.filter(|title| tables.iter().all(|(own, _)| own != title)));
    unchecked.dedup();
    Comparison { records, tables: tables.len(), faults, unchecked }
}

//! The report of an evaluation.

pub mod figures;
pub mod tables;

use std::path::Path;

use anyhow::Result;
use anyorder_shared::text::count;

use super::{Finished, Summary};
use crate::report::{Page, Part};

/// Writes the page, and its figures and tables.
pub fn write(folder: &Path, finished: &Finished) -> Result<()> {
    let summary = &finished.summary;
    let figures = [
        figures::orders(summary, "Accuracy over the orders")?,
        figures::slots(summary)?,
        figures::cost(summary)?,
        figures::least_stable(finished)?,
    ];
    let details = [tables::metrics, tables::differences, tables::positional, tables::subjects];
    let parts = ([Part::Table(tables::overview(summary))].into_iter())
        .chain(figures.into_iter().flatten().map(Part::Figure))
        .chain(details.map(|table| Part::Table(table(summary))));
    let title = format!("Option order and {}", summary.run.model.origin.name);
    Page { title, facts: facts(summary), parts: parts.collect() }.write(folder)
}

fn facts(summary: &Summary) -> Vec<String> {
    let run = &summary.run;
    let data = match &run.data[..] {
        [only] => only.name.clone(),
        several => count(several.len(), "file"),
    };
    let devices: Vec<_> = summary.devices.iter().map(String::as_str).collect();
    let mut facts = vec![format!(
        "{} from {data}, each in up to {} orders, with seed {}, on {}.",
        count(summary.questions, "question"),
        run.orders,
        run.seed,
        devices.join(" and "),
    )];
    let skipped = summary.skipped.iter();
    facts.extend(skipped.map(|(reason, &number)| format!("{number} more skipped: {reason}.")));
    facts.extend(run.entries.iter().filter(|entry| entry.seen > 0).map(|entry| {
        let seen = count(entry.seen, "question");
        format!(
            "{} was trained or validated on {seen} of this data; those are no test of it.",
            entry.key
        )
    }));
    facts
}

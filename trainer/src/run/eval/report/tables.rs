//! The tables of an evaluation.

use anyorder_shared::metrics::Metrics;

use crate::report::{Cell, Table, Unit};
use crate::run::eval::Summary;

fn rate(metrics: &Metrics, name: &str) -> Cell {
    Cell::Number(metrics.rate(name).map(|rate| rate.value), Unit::Percent)
}

fn estimate(metrics: &Metrics, name: &str) -> Cell {
    Cell::Estimate(metrics.rate(name), Unit::Percent)
}

const OVERVIEW: [&str; 8] =
    ["accuracy", "mean", "worst", "best", "any right", "all right", "flips", "tokens"];

fn overview_cells(metrics: &Metrics) -> impl Iterator<Item = Cell> {
    let rates =
        ["mean_accuracy", "min_accuracy", "max_accuracy", "any_right", "all_right", "flip_rate"];
    ([estimate(metrics, "accuracy")].into_iter())
        .chain(rates.map(|name| rate(metrics, name)))
        .chain([Cell::Number(metrics.tokens, Unit::Decimals(0))])
}

pub fn overview(summary: &Summary) -> Table {
    let rows = summary.methods.iter().map(|entry| {
        [Cell::text(&entry.key)].into_iter().chain(overview_cells(&entry.metrics)).collect()
    });
    Table {
        name: "overview",
        title: "Overview",
        note: "In percent. Accuracy is in the given order, with its 95% interval; mean, worst and \
               best are over the orders. A question flips if two orders get different answers.",
        header: [&["method"][..], &OVERVIEW].concat(),
        rows: rows.collect(),
    }
}

pub fn metrics(summary: &Summary) -> Table {
    let rows = summary.methods.iter().zip(&summary.run.entries).map(|(entry, record)| {
        let metrics = &entry.metrics;
        let chat = if record.spec.framing.chat.is_some() { " in a chat" } else { "" };
        let mut row = vec![
            Cell::text(&entry.key),
            Cell::text(record.spec.adapter.as_deref().unwrap_or("none")),
            Cell::text(format_args!("{}{chat}", record.spec.template)),
            Cell::count(record.spec.framing.shots.len()),
        ];
        row.extend(Metrics::RATES.map(|name| estimate(metrics, name)));
        row.push(Cell::Number(metrics.rstd, Unit::Percent));
        let others =
            [(metrics.brier, 3), (metrics.ece, 3), (metrics.tokens, 0), (metrics.seconds, 3)];
        row.extend(others.map(|(value, decimals)| Cell::Number(value, Unit::Decimals(decimals))));
        row
    });
    let [before, after] = [
        &["method", "adapter", "template", "shots"][..],
        &["rstd", "brier", "ece", "tokens", "seconds"],
    ];
    Table {
        name: "metrics",
        title: "Every metric",
        note: "Rates are in percent, with 95% intervals. Tokens and seconds are per question.",
        header: [before, &Metrics::RATES, after].concat(),
        rows: rows.collect(),
    }
}

pub fn differences(summary: &Summary) -> Table {
    let rows = summary.differences.iter().map(|difference| {
        vec![
            Cell::text(&difference.method),
            Cell::text(&difference.baseline),
            Cell::Estimate(Some(difference.accuracy), Unit::Points),
            Cell::Estimate(Some(difference.mean_accuracy), Unit::Points),
        ]
    });
    Table {
        name: "differences",
        title: "Differences",
        note: "The method's lead over the baseline in points, with paired 95% bootstrap intervals.",
        header: vec!["method", "baseline", "accuracy", "mean accuracy"],
        rows: rows.collect(),
    }
}

pub fn subjects(summary: &Summary) -> Table {
    let groups = summary.methods.iter().flat_map(|entry| {
        entry.subjects.iter().map(|(subject, metrics)| (subject.as_str(), &entry.key, metrics))
    });
    Table {
        name: "subjects",
        title: "By subject",
        note: "As in the overview.",
        ..by_group("subject", groups)
    }
}

pub fn positional(summary: &Summary) -> Table {
    let groups = summary
        .methods
        .iter()
        .flat_map(|entry| entry.apart.iter().map(|(&name, metrics)| (name, &entry.key, metrics)));
    Table {
        name: "positional",
        title: "Options that depend on the order",
        note: "A positional question has an option such as \"All of the above\", so another order \
               makes it another question. The overview counts both kinds.",
        ..by_group("kind", groups)
    }
}

/// A table without a name or title, with a row for each group's name, method's key and metrics.
fn by_group<'a>(
    heading: &'static str,
    groups: impl Iterator<Item = (&'a str, &'a String, &'a Metrics)>,
) -> Table {
    let mut groups: Vec<_> = groups.collect();
    groups.sort_by_key(|&(group, ..)| group);
    let rows = groups.into_iter().map(|(group, key, metrics)| {
        let start = [Cell::text(group), Cell::text(key), Cell::count(metrics.questions)];
        start.into_iter().chain(overview_cells(metrics)).collect()
    });
    let header = [&[heading, "method", "questions"][..], &OVERVIEW].concat();
    Table { name: "", title: "", note: "", header, rows: rows.collect() }
}

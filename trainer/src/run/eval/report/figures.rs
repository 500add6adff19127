//! The figures of an evaluation. Each is `None` where the run has nothing to show in it.

use anyhow::Result;
use anyorder_shared::metrics::Metrics;
use anyorder_shared::text::count;

use crate::report::Figure;
use crate::report::chart::{self, Series, Span};
use crate::run::eval::Summary;

fn percent(metrics: &Metrics, name: &str) -> Option<f64> {
    Some(100.0 * metrics.rate(name)?.value)
}

fn interval(metrics: &Metrics) -> Option<[f64; 2]> {
    Some(metrics.rate("mean_accuracy")?.interval.map(|end| 100.0 * end))
}

/// Every entry has the same questions, and so the same chance.
fn chance(summary: &Summary) -> Option<f64> {
    Some(100.0 * summary.methods.first()?.metrics.chance?)
}

pub(super) fn figure<T>(
    name: &str,
    caption: &str,
    content: impl Iterator<Item = T>,
    draw: impl Fn(&[T]) -> Result<String>,
) -> Result<Option<Figure>> {
    let content: Vec<_> = content.collect();
    let svg = (!content.is_empty()).then(|| draw(&content)).transpose()?;
    Ok(svg.map(|svg| Figure { name: name.into(), caption: caption.into(), svg }))
}

pub fn orders(summary: &Summary, title: &str) -> Result<Option<Figure>> {
    let spans = summary.methods.iter().enumerate().filter_map(|(colour, entry)| {
        let metrics = &entry.metrics;
        Some(Span {
            colour,
            label: entry.label.clone(),
            value: percent(metrics, "mean_accuracy")?,
            interval: interval(metrics)?,
            chance: chance(summary),
            ends: [percent(metrics, "min_accuracy")?, percent(metrics, "max_accuracy")?],
            dots: metrics.order_accuracies.iter().map(|accuracy| 100.0 * accuracy).collect(),
        })
    });
    let caption = "A small dot for each order, a large one for their mean with a band for its 95% \
                   interval, and a bar from the worst order to the best.";
    figure("orders", caption, spans, |spans| chart::ranges(title, "Accuracy (%)", spans))
}

pub fn slots(summary: &Summary) -> Result<Option<Figure>> {
    let graded = summary.methods.iter().filter(|entry| !entry.metrics.slot_recall.is_empty());
    let series = graded.map(|entry| Series {
        label: entry.label.clone(),
        points: ((1..).zip(&entry.metrics.slot_recall))
            .map(|(slot, recall)| (f64::from(slot), 100.0 * recall))
            .collect(),
        intervals: (entry.metrics.slot_intervals.iter())
            .map(|ends| ends.map(|end| 100.0 * end))
            .collect(),
    });
    let Some(first) = summary.methods.first().map(|entry| &entry.metrics) else { return Ok(None) };
    let caption = format!(
        "How often the right option is chosen, by where it stands, with 95% intervals over {}. A \
         method without a favourite slot has a level line.",
        count(first.slot_questions, "question")
    );
    figure("slots", &caption, series, |series| {
        let axes = ["Slot of the right option", "Recall (%)"];
        chart::lines("Recall by slot", axes, series, first.slot_chance.map(|chance| 100.0 * chance))
    })
}

pub fn cost(summary: &Summary) -> Result<Option<Figure>> {
    let series = summary.methods.iter().filter_map(|entry| {
        let point = (entry.metrics.tokens?, percent(&entry.metrics, "mean_accuracy")?);
        Some(Series {
            label: entry.label.clone(),
            points: vec![point],
            intervals: vec![interval(&entry.metrics)?],
        })
    });
    let caption = "The tokens that the model computes to answer one question once, and the 95% \
                   interval of its accuracy.";
    figure("cost", caption, series, |series| {
        let axes = ["Tokens per question", "Mean accuracy (%)"];
        chart::lines("Accuracy against cost", axes, series, chance(summary))
    })
}

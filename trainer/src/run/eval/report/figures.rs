//! The figures of an evaluation. Each is `None` where the run has nothing to show in it.

use anyhow::Result;
use anyorder_shared::metrics::{Metrics, Record};

use crate::report::Figure;
use crate::report::chart::{self, Series, Span, Split};
use crate::run::eval::{Finished, Summary};

const LEAST_STABLE: usize = 10;

fn percent(metrics: &Metrics, name: &str) -> Option<f64> {
    Some(100.0 * metrics.rate(name)?.value)
}

fn figure<T>(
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
            label: entry.key.clone(),
            value: percent(metrics, "mean_accuracy")?,
            ends: [percent(metrics, "min_accuracy")?, percent(metrics, "max_accuracy")?],
            dots: metrics.order_accuracies.iter().map(|accuracy| 100.0 * accuracy).collect(),
        })
    });
    let caption = "A small dot for each order, a large one for their mean, and a bar from the \
                   worst order to the best.";
    figure("orders", caption, spans, |spans| chart::ranges(title, "Accuracy (%)", spans))
}

pub fn slots(summary: &Summary) -> Result<Option<Figure>> {
    let graded = summary.methods.iter().filter(|entry| !entry.metrics.slot_recall.is_empty());
    let series = graded.map(|entry| Series {
        label: entry.key.clone(),
        points: ((1..).zip(&entry.metrics.slot_recall))
            .map(|(slot, recall)| (f64::from(slot), 100.0 * recall))
            .collect(),
    });
    let caption = "How often the right option is chosen, by where it stands. A method without a \
                   favourite slot has a level line.";
    figure("slots", caption, series, |series| {
        chart::lines("Recall by slot", ["Slot of the right option", "Recall (%)"], series)
    })
}

pub fn cost(summary: &Summary) -> Result<Option<Figure>> {
    let series = summary.methods.iter().filter_map(|entry| {
        let point = (entry.metrics.tokens?, percent(&entry.metrics, "mean_accuracy")?);
        Some(Series { label: entry.key.clone(), points: vec![point] })
    });
    let caption = "The tokens that the model computes to answer one question once.";
    figure("cost", caption, series, |series| {
        chart::lines("Accuracy against cost", ["Tokens per question", "Mean accuracy (%)"], series)
    })
}

/// The questions that flip most, under the entry with the highest flip rate.
pub fn least_stable(finished: &Finished) -> Result<Option<Figure>> {
    let flips = |metrics: &Metrics| percent(metrics, "flip_rate").unwrap_or(0.0);
    let methods = finished.summary.methods.iter().rev();
    let Some(entry) = methods.max_by(|a, b| flips(&a.metrics).total_cmp(&flips(&b.metrics))) else {
        return Ok(None);
    };
    let mut splits: Vec<_> =
        finished.records().into_iter().map(|record| split(record, &entry.key)).collect();
    splits.retain(|split| split.parts.len() > 1);
    splits.sort_by(|a, b| a.parts[0].1.total_cmp(&b.parts[0].1));
    let caption = "Each question's answers, by the share of its orders in which they were given. \
                   The right one is green.";
    figure("least-stable", caption, splits.into_iter().take(LEAST_STABLE), |splits| {
        chart::shares(&format!("The least stable questions under {}", entry.key), splits)
    })
}

/// Divides a question's orders by the answer that they got.
fn split(record: &Record, key: &str) -> Split {
    let choices = &record.results[key].choices;
    let right = record.answer.map(|answer| record.text(answer));
    let part = |(text, times): (&str, usize)| {
        (text.to_owned(), times as f64 / choices.len() as f64, Some(text) == right)
    };
    Split {
        label: record.question.text().into(),
        parts: record.tally(key).into_iter().map(part).collect(),
    }
}

//! The paper's figures and tables, from this run.

use anyhow::Result;
use anyorder_shared::text::count;

use super::claims::Summary;
use super::plan::{SBP, STANDARD, TREATMENT};
use super::split::Split;
use super::{Experiment, Results};
use crate::report::chart::{self, Span};
use crate::report::{Cell, Figure, Page, Part, SUMMARY, Table, Unit, headings};
use crate::run::eval::report::figures;
use crate::run::train::CURVES;
use crate::store::file;

pub fn write(
    experiment: &Experiment,
    split: &Split,
    results: &Results,
    summary: &Summary,
) -> Result<()> {
    let mut parts = vec![Part::Table(summary.claims.overall())];
    for (name, test) in &results.tests {
        let figure = figures::orders(&test.summary, &format!("Accuracy over the orders: {name}"))?;
        parts.extend(
            figure.map(|figure| Part::Figure(Figure { name: format!("orders-{name}"), ..figure })),
        );
    }
    parts.push(Part::Figure(best_of_two(results)?));
    parts.extend(
        [accuracy(results), summary.perplexity_table(), summary.claims.by_set()].map(Part::Table),
    );
    for arm in experiment.amounts.arms() {
        let svg = String::from_utf8(file::read(&experiment.adapter_folder(arm).join(CURVES))?)?;
        let (name, caption) = (format!("curves-{}", arm.name), format!("Training {}.", arm.name));
        parts.push(Part::Figure(Figure { name, caption, svg }));
    }
    let title = format!("Fine-tuning {} for Set-Based Prompting", experiment.model.files.name);
    Page { title, facts: facts(experiment, split, results), parts }.write(experiment.out)?;
    file::write_json(&experiment.out.join(SUMMARY), summary)
}

fn facts(experiment: &Experiment, split: &Split, results: &Results) -> Vec<String> {
    let Experiment { settings, amounts, model, spec, .. } = experiment;
    let (device, template, seed) = (&model.device, spec.template_choice(), spec.seed);
    let sets: Vec<_> = (results.tests.iter())
        .map(|(name, test)| format!("{name} ({})", test.summary.questions))
        .collect();
    vec![
        "The treatment is trained on the SBP layout, and the control on the standard one.".into(),
        format!(
            "Trained on {} for {}, in batches of {} at a peak rate of {}, with the {template} \
             template and seed {seed}, on {device}.",
            count(split.training.rows.len(), "question"),
            count(settings.epochs, "epoch"),
            settings.batch,
            settings.lr,
        ),
        format!(
            "Tested on {}, each question in up to {} orders. Perplexity is over {}.",
            sets.join(", "),
            amounts.orders,
            count(results.untuned.tokens(), "token"),
        ),
    ]
}

fn best_of_two(results: &Results) -> Result<Figure> {
    let shown = [(STANDARD, "standard"), (SBP, "SBP"), (TREATMENT.under_sbp(), "treatment")];
    let spans = results.tests.iter().flat_map(|(set, test)| {
        shown.iter().enumerate().filter_map(move |(colour, (tested, name))| {
            let metrics = test.summary.metrics(&tested.key())?;
            let [value, worst, best] = ["accuracy", "worst_of_2", "best_of_2"]
                .map(|name| metrics.rate(name).map(|rate| 100.0 * rate.value));
            let label = format!("{set}: {name}");
            let interval = metrics.rate("accuracy")?.interval.map(|end| 100.0 * end);
            let (ends, chance) = ([worst?, best?], metrics.chance.map(|chance| 100.0 * chance));
            Some(Span { label, colour, value: value?, interval, ends, chance, dots: Vec::new() })
        })
    });
    Ok(Figure {
        name: "best-of-2".into(),
        caption: "The dot is the given order, and the band its 95% interval. The bar runs from \
                  right in both the given and the reversed order to right in either."
            .into(),
        svg: chart::ranges("Best and worst of two orders", "Accuracy (%)", &Vec::from_iter(spans))?,
    })
}

fn accuracy(results: &Results) -> Table {
    let rows = results.tests.iter().flat_map(|(name, test)| {
        test.summary.methods.iter().map(move |entry| {
            vec![
                Cell::text(name),
                Cell::text(&entry.key),
                Cell::Estimate(entry.metrics.rate("mean_accuracy"), Unit::Percent),
                Cell::Number(entry.metrics.tokens, Unit::Decimals(0)),
                Cell::Number(entry.metrics.brier, Unit::Decimals(3)),
                Cell::Number(entry.metrics.ece, Unit::Decimals(3)),
            ]
        })
    });
    Table {
        name: "accuracy",
        title: "Accuracy and calibration",
        note: "Accuracy is the mean over the orders in percent, with its 95% interval, and tokens \
               are the cost of one answer. Lower Brier scores and calibration errors are better.",
        header: headings(&["set", "method", "accuracy", "tokens", "brier", "ece"]),
        rows: rows.collect(),
    }
}

impl Summary {
    pub fn perplexity_table(&self) -> Table {
        let rows = self.perplexity.iter().map(|change| {
            vec![
                Cell::text(change.adapter),
                Cell::Number(Some(change.before), Unit::Decimals(2)),
                Cell::Number(Some(change.after), Unit::Decimals(2)),
                Cell::Estimate(Some(change.rise), Unit::Points),
                Cell::text(change.verdict),
            ]
        });
        Table {
            name: "perplexity",
            title: "Perplexity",
            note: "The rise is in percent, with its paired 95% interval over lines. The claim is \
                   that it stays below 5%.",
            header: headings(&["adapter", "perplexity before", "after", "rise", "verdict"]),
            rows: rows.collect(),
        }
    }
}

//! The paper's figures and tables, from this run.

use anyhow::Result;
use anyorder_shared::metrics::{Estimate, Grades, Metrics, mean};

use super::claims::{Letters, STANDARD, Summary};
use super::domains::DOMAINS;
use super::plan::{ABLATIONS, EMBER, transferred};
use super::sets::{ARC, OPTIONS, Set};
use super::{Experiment, Results};
use crate::report::chart::{self, Series};
use crate::report::{Cell, Figure, Page, Part, SUMMARY, Table, Unit, headings};
use crate::run::eval::Finished;
use crate::store::file;

const COMPARED: [&str; 8] =
    [STANDARD, "calibration", "unibias", "pride", "sorted", "vote", EMBER.key, "direct"];

pub fn write(
    experiment: &Experiment,
    sets: &[Set],
    results: &Results,
    summary: &Summary,
) -> Result<()> {
    let tables =
        [summary.claims.overall(), accuracy(results), all_right(results), any_right(results)];
    let mut parts = Vec::from(tables.map(Part::Table));
    parts.extend(letters(&summary.letters)?.map(Part::Figure));
    parts.push(Part::Table(ablations(results)));
    if !experiment.amounts.is_one_set {
        let tables = [option_counts(results), transfer(results), summary.claims.by_set()];
        parts.extend(tables.map(Part::Table));
    }
    let title = format!("EMBER on {}", experiment.model.files.name);
    Page { title, facts: facts(experiment, sets), parts }.write(experiment.out)?;
    file::write_json(&experiment.out.join(SUMMARY), summary)
}

fn facts(experiment: &Experiment, sets: &[Set]) -> Vec<String> {
    let Experiment { settings, model, spec, .. } = experiment;
    let (device, adapter, seed) = (&model.device, &spec.adapter_files, spec.seed);
    let template = spec.template_choice();
    let sizes = sets.iter().map(|Set { name, fitting, validation, test }| {
        format!("{name} ({}, {}, {})", fitting.rows.len(), validation.rows.len(), test.rows.len())
    });
    vec![
        format!(
            "Questions for fitting, validation and testing: {}.",
            Vec::from_iter(sizes).join(", ")
        ),
        format!(
            "Selectors are {} channels wide, and learn for up to {} epochs in batches of {} at a \
             rate of {}. The model has {}, the {template} template and seed {seed}, on {device}.",
            settings.network.width,
            settings.epochs,
            settings.batch,
            settings.lr,
            adapter
                .as_ref()
                .map_or("no adapter".into(), |files| format!("the adapter {}", files.short_name)),
        ),
        "A selector has seen answers. Its direct control is the same network choosing the option \
         with no language model, and shows how much of a gain is the selector's own."
            .into(),
    ]
}

fn rate(test: &Finished, key: &str, metric: &str) -> Option<Estimate> {
    test.summary.metrics(key)?.rate(metric)
}

fn compared(results: &Results) -> impl Iterator<Item = &'static str> {
    COMPARED.into_iter().filter(|key| results.has(key))
}

fn has_mmlu(results: &Results) -> bool {
    results.tests.len() > DOMAINS.len()
}

/// A row for each method, with a column for each set and one for the mean of MMLU's domains.
fn by_set(results: &Results, metric: &str) -> Vec<Vec<Cell>> {
    let row = |key| {
        let mut values: Vec<_> =
            results.tests.iter().map(|(_, test)| Some(rate(test, key, metric)?.value)).collect();
        if has_mmlu(results) {
            let domains = Vec::from_iter(values[..DOMAINS.len()].iter().copied().flatten());
            values.insert(DOMAINS.len(), mean(&domains));
        }
        [Cell::text(key)]
            .into_iter()
            .chain(values.into_iter().map(|value| Cell::Number(value, Unit::Percent)))
            .collect()
    };
    compared(results).map(row).collect()
}

fn header(first: &'static str, results: &Results) -> Vec<String> {
    let mmlu =
        DOMAINS.into_iter().map(|(name, _)| name).chain(["mmlu"]).filter(|_| has_mmlu(results));
    headings(&Vec::from_iter([first].into_iter().chain(mmlu).chain([ARC])))
}

fn accuracy(results: &Results) -> Table {
    let records: Vec<_> = results.tests.iter().flat_map(|(_, test)| test.records()).collect();
    let mut rows = by_set(results, "accuracy");
    for (row, key) in rows.iter_mut().zip(compared(results)) {
        row.push(Cell::Number(Metrics::new(&records, key).tokens, Unit::Decimals(0)));
    }
    Table {
        name: "accuracy",
        title: "Accuracy",
        note: "In percent, in the given order. MMLU is the mean of its four domains, and tokens are \
               the cost of one answer. Each test's own report has the intervals.",
        header: [header("method", results), headings(&["tokens"])].concat(),
        rows,
    }
}

fn all_right(results: &Results) -> Table {
    Table {
        name: "all-right",
        title: "Right in all orders",
        note: "In percent; the paper calls this “any wrong”. EMBER gets its options unsorted.",
        header: header("method", results),
        rows: by_set(results, "all_right"),
    }
}

fn any_right(results: &Results) -> Table {
    Table {
        name: "any-right",
        title: "Right in any order",
        note: "In percent. For the standard method, this is the most that a selector could reach.",
        header: header("method", results),
        rows: by_set(results, "any_right"),
    }
}

fn letters(sets: &[Letters]) -> Result<[Figure; 2]> {
    let figure = |name: &str, [title, axis, caption]: [&str; 3], of: fn(&Letters) -> &[f64]| {
        let series = sets.iter().map(|letters| Series {
            label: letters.set.clone(),
            points: (1..)
                .zip(of(letters))
                .map(|(slot, value)| (f64::from(slot), 100.0 * value))
                .collect(),
            intervals: Vec::new(),
        });
        let axes = ["Letter, from 1 for A", axis];
        let svg = chart::lines(title, axes, &Vec::from_iter(series), None)?;
        anyhow::Ok(Figure { name: name.into(), caption: caption.into(), svg })
    };
    let recall = [
        "Recall by letter",
        "Recall less accuracy (points)",
        "The base model's recall with every right answer moved to one letter.",
    ];
    let shift = [
        "Where EMBER moves the right answer",
        "Change of share (points)",
        "The share of right answers at each letter under EMBER, less their share as given.",
    ];
    Ok([
        figure("recall", recall, |letters| &letters.relative_recall)?,
        figure("shift", shift, |letters| &letters.shift)?,
    ])
}

/// The lead of `key` over the base model, over all orders.
fn gain<'a>(tests: impl Iterator<Item = &'a Finished>, key: &str) -> Cell {
    let records: Vec<_> = tests.flat_map(Finished::records).collect();
    let [method, base] = [key, STANDARD].map(|key| Grades::new(&records, key).over_orders());
    Cell::Estimate(Estimate::difference(&method, &base), Unit::Points)
}

fn ablations(results: &Results) -> Table {
    let tests = || results.tests.iter().map(|(_, test)| test);
    let records: Vec<_> = tests().flat_map(Finished::records).collect();
    let row = |key| {
        let grades = Grades::new(&records, key);
        let [accuracy, all_right] = [grades.as_given(), grades.in_all_orders()]
            .map(|values| Cell::Number(mean(&values), Unit::Percent));
        vec![Cell::text(key), accuracy, all_right, gain(tests(), key)]
    };
    let keys =
        [EMBER.key].into_iter().chain(ABLATIONS.map(|variant| variant.key)).chain(["direct"]);
    Table {
        name: "ablations",
        title: "Ablations",
        note: "On all sets together, in percent. The gain is over the base model's mean over the \
               orders, with its paired 95% interval. EMBER's own decay is 0.5.",
        header: headings(&["variant", "accuracy", "all right", "gain"]),
        rows: keys.filter(|key| results.has(key)).map(row).collect(),
    }
}

fn option_counts(results: &Results) -> Table {
    let four =
        results.tests.iter().filter(|(name, _)| name == ARC).map(|(_, test)| (OPTIONS, test));
    let mut tests: Vec<_> =
        results.option_counts.iter().map(|(count, test)| (*count, test)).chain(four).collect();
    tests.sort_by_key(|(count, _)| *count);
    let row = |(count, test): (usize, &Finished)| {
        let accuracies = [STANDARD, "sorted", "vote", EMBER.key, "direct"].map(|key| {
            Cell::Number(
                rate(test, key, "mean_accuracy").map(|estimate| estimate.value),
                Unit::Percent,
            )
        });
        [Cell::count(count)]
            .into_iter()
            .chain(accuracies)
            .chain([gain([test].into_iter(), EMBER.key)])
            .collect()
    };
    Table {
        name: "option-counts",
        title: "Numbers of options",
        note: "ARC-Challenge with wrong options dropped, or borrowed from other questions, and a \
               selector for each number. Mean accuracy over the orders, in percent.",
        header: headings(&[
            "options",
            STANDARD,
            "sorted",
            "vote",
            EMBER.key,
            "direct",
            "gain of ember",
        ]),
        rows: tests.into_iter().map(row).collect(),
    }
}

fn transfer(results @ Results { tests, .. }: &Results) -> Table {
    let row = |(from, _): &(String, Finished)| {
        let gains = tests.iter().map(|(name, test)| {
            let key = if name == from { EMBER.key.into() } else { transferred(from) };
            gain([test].into_iter(), &key)
        });
        [Cell::text(from)].into_iter().chain(gains).collect()
    };
    Table {
        name: "transfer",
        title: "Transfer between sets",
        note: "The gain over the base model of each set's selector, on the set of each column.",
        header: header("fitted on", results).into_iter().filter(|name| name != "mmlu").collect(),
        rows: tests.iter().map(row).collect(),
    }
}

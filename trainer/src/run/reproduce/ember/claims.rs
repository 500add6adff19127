//! `summary.json`: each claim, and what this run's data says of it.

use anyorder_shared::metrics::{Grades, Metrics, Record};
use serde::Serialize;
use serde_json::Value;

use super::Results;
use super::plan::{EMBER, NO_DIVERGENCE, SUBTRACTION};
use super::sets::OPTIONS;
use crate::run::reproduce::VERSION;
use crate::run::reproduce::claim::Findings;

pub const STANDARD: &str = "standard";

/// Claims that EMBER is more accurate than a rival over all orders, each with the rival's key.
const RIVALS: [(&str, &str); 9] = [
    ("EMBER beats the base model", STANDARD),
    ("EMBER beats UniBias", "unibias"),
    ("EMBER beats PriDe", "pride"),
    ("Cross-attention beats subtraction", SUBTRACTION.key),
    ("The divergence loss raises accuracy", NO_DIVERGENCE.key),
    ("Ours: EMBER beats calibration", "calibration"),
    ("Ours: EMBER beats sorted", "sorted"),
    ("Ours: EMBER beats vote", "vote"),
    ("Ours: EMBER beats its direct control", "direct"),
];

/// Claims that EMBER is right in all orders more often than a rival.
const STEADIER: [(&str, &str); 3] = [
    ("In all orders, EMBER beats the base model", STANDARD),
    ("In all orders, EMBER beats PriDe", "pride"),
    ("In all orders, the divergence loss helps", NO_DIVERGENCE.key),
];

#[derive(Serialize)]
pub struct Summary {
    version: u32,
    pub claims: Findings,
    pub(super) letters: Vec<Letters>,
    run: Value,
}

/// One set's figures for each letter.
#[derive(Serialize)]
pub struct Letters {
    pub set: String,
    /// The base model's recall with the right answer at each letter, less its accuracy in the given
    /// order.
    pub relative_recall: Vec<f64>,
    /// The share of the right answers that EMBER puts there, less the share that was there.
    pub shift: Vec<f64>,
}

impl Summary {
    pub(super) fn new(results: &Results, run: Value) -> Self {
        let (tests, mut claims) = (&results.tests, Findings::default());
        let mut add = |pairs: &[(&'static str, &str)], measure: fn(&Grades) -> Vec<f64>| {
            for &(claim, rival) in pairs.iter().filter(|(_, rival)| results.has(rival)) {
                claims.add(claim, tests, |records| {
                    [EMBER.key, rival].map(|key| measure(&Grades::new(records, key)))
                });
            }
        };
        add(&RIVALS, |grades| grades.over_orders());
        add(&STEADIER, |grades| grades.in_all_orders());
        claims.add("EMBER moves answers to letters of higher recall", tests, |records| {
            let recall = Metrics::new(records, STANDARD).slot_recall;
            slots(records).map(|slots| {
                slots.into_iter().filter_map(|slot| recall.get(slot).copied()).collect()
            })
        });
        let letters = tests.iter().map(|(set, test)| Letters::new(set, &test.records()));
        Self { version: VERSION, claims, letters: letters.collect(), run }
    }
}

impl Letters {
    fn new(set: &str, records: &[&Record]) -> Self {
        let base = Metrics::new(records, STANDARD);
        let accuracy = base.rate("accuracy").map_or(0.0, |rate| rate.value);
        let [after, before] = slots(records);
        let times =
            |slots: &[usize], letter| slots.iter().filter(|&&slot| slot == letter).count() as f64;
        let shift =
            |letter| (times(&after, letter) - times(&before, letter)) / records.len() as f64;
        Self {
            set: set.into(),
            relative_recall: base.slot_recall.iter().map(|recall| recall - accuracy).collect(),
            shift: (0..OPTIONS).map(shift).collect(),
        }
    }
}

/// The slot of each right answer under EMBER, and as given.
fn slots(records: &[&Record]) -> [Vec<usize>; 2] {
    let both = |record: &&Record| {
        let (answer, order) = (record.answer?, record.results[EMBER.key].order.as_ref()?);
        Some((order.iter().position(|&option| option == answer)?, answer))
    };
    <(Vec<_>, Vec<_>)>::from_iter(records.iter().filter_map(both)).into()
}

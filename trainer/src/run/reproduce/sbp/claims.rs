//! `summary.json`: each claim, and what this run's data says of it.

use anyorder_shared::metrics::{Estimate, Grades};
use serde::Serialize;
use serde_json::Value;

use super::Results;
use super::plan::{ANSWER_TREATMENT, CLOZE, CONTROL, SBP, STANDARD, TREATMENT, TestedMethod};
use crate::run::perplexity::Losses;
use crate::run::reproduce::VERSION;
use crate::run::reproduce::claim::{Findings, verdict};

/// The paper calls its rises of about 1% marginal and sets no limit, so this one is ours.
const HARMLESS_RISE: f64 = 0.05;

/// An entry, and how to get a value for each question from its grades.
type Measure = (TestedMethod, fn(&Grades) -> Vec<f64>);

const fn accuracy(tested: TestedMethod) -> Measure {
    (tested, |grades| grades.over_orders())
}

const fn brier(tested: TestedMethod) -> Measure {
    (tested, |grades| grades.brier())
}

const TUNED: TestedMethod = TREATMENT.under_sbp();
const ANSWER_TUNED: TestedMethod = ANSWER_TREATMENT.under_sbp();

/// Each claim says that its first measure exceeds its second. The last two are not in the paper.
const CLAIMS: [(&str, Measure, Measure); 10] = [
    ("Untuned, standard beats SBP", accuracy(STANDARD), accuracy(SBP)),
    ("The treatment beats untuned SBP", accuracy(TUNED), accuracy(SBP)),
    ("The treatment beats the control, under SBP", accuracy(TUNED), accuracy(CONTROL.under_sbp())),
    (
        "The treatment beats the untuned best of two",
        accuracy(TUNED),
        (STANDARD, |grades| grades.best_of_2()),
    ),
    ("The margin loss beats the answer loss", accuracy(TUNED), accuracy(ANSWER_TUNED)),
    ("The answer loss lowers accuracy", accuracy(SBP), accuracy(ANSWER_TUNED)),
    ("The treatment lowers the Brier score", brier(SBP), brier(TUNED)),
    ("The margin loss has the lower Brier score", brier(ANSWER_TUNED), brier(TUNED)),
    (
        "Ours: it beats the control in its own layout",
        accuracy(TUNED),
        accuracy(CONTROL.as_trained()),
    ),
    ("Ours: it beats tuned cloze", accuracy(TUNED), accuracy(CLOZE.as_trained())),
];

#[derive(Serialize)]
pub struct Summary {
    version: u32,
    pub claims: Findings,
    pub(super) perplexity: Vec<PerplexityChange>,
    run: Value,
}

/// The test of the claim that an adapter leaves the modelling of plain text unharmed.
#[derive(Serialize)]
pub struct PerplexityChange {
    pub adapter: &'static str,
    pub before: f64,
    pub after: f64,
    /// The rise in perplexity, as a share of `before`.
    pub rise: Estimate,
    pub verdict: &'static str,
}

impl Summary {
    pub(super) fn new(results: &Results, run: Value) -> Self {
        let mut claims = Findings::default();
        for (claim, greater, lesser) in CLAIMS {
            claims.add(claim, &results.tests, |records| {
                [greater, lesser]
                    .map(|(tested, measure)| measure(&Grades::new(records, &tested.key())))
            });
        }
        let perplexity = (results.tuned.iter())
            .filter_map(|(arm, tuned)| PerplexityChange::new(arm.name, &results.untuned, tuned));
        Self { version: VERSION, claims, perplexity: perplexity.collect(), run }
    }
}

impl PerplexityChange {
    fn new(adapter: &'static str, before: &Losses, after: &Losses) -> Option<Self> {
        let rise = Estimate::bootstrap(before.lines(), |lines| {
            after.perplexity_of(lines.iter().copied()) / before.perplexity_of(lines.iter().copied())
                - 1.0
        })?;
        let [low, high] = rise.interval;
        let verdict = verdict([HARMLESS_RISE - high, HARMLESS_RISE - low], before.lines());
        Some(Self {
            adapter,
            before: before.perplexity(),
            after: after.perplexity(),
            rise,
            verdict,
        })
    }
}

//! `summary.json`: each claim, and what this run's data says of it.

use serde::Serialize;
use serde_json::Value;

use super::plan::{ANSWER_TREATMENT, CLOZE, CONTROL, Contestant, SBP, STANDARD, TREATMENT};
use super::{Results, VERSION};
use crate::eval::interval::Estimate;
use crate::eval::{Answers, Record};
use crate::perplexity::Losses;

/// The name of all test sets together.
pub const POOLED: &str = "all";

/// The paper calls its rises of about 1% marginal and sets no limit, so this one is ours.
const HARMLESS_RISE: f64 = 0.05;

/// A bootstrap of fewer items than this gives too narrow an interval to judge by.
const FEWEST: usize = 20;

/// A value for each question.
type Measure = (Contestant, fn(&Answers) -> Vec<f64>);

const fn accuracy(contestant: Contestant) -> Measure {
    (contestant, |answers| answers.over_orders())
}

const fn brier(contestant: Contestant) -> Measure {
    (contestant, |answers| answers.brier())
}

const TUNED: Contestant = TREATMENT.under_sbp();
const ANSWER_TUNED: Contestant = ANSWER_TREATMENT.under_sbp();

/// Each says that its first measure exceeds its second. The last two are not the paper's.
const CLAIMS: [(&str, Measure, Measure); 10] = [
    ("Untuned, standard beats SBP", accuracy(STANDARD), accuracy(SBP)),
    ("The treatment beats untuned SBP", accuracy(TUNED), accuracy(SBP)),
    ("The treatment beats the control, under SBP", accuracy(TUNED), accuracy(CONTROL.under_sbp())),
    (
        "The treatment beats the untuned best of two",
        accuracy(TUNED),
        (STANDARD, |answers| answers.best_of_2()),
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
pub struct Findings {
    version: u32,
    pub(super) claims: Vec<Finding>,
    pub(super) perplexity: Vec<Fluency>,
    run: Value,
}

#[derive(Serialize)]
pub struct Finding {
    pub claim: &'static str,
    pub set: String,
    pub questions: usize,
    /// Above zero where the claim is true.
    pub lead: Estimate,
    pub verdict: &'static str,
}

/// On the claim that an adapter leaves the modelling of plain text unharmed.
#[derive(Serialize)]
pub struct Fluency {
    pub adapter: &'static str,
    pub before: f64,
    pub after: f64,
    /// As a share of `before`.
    pub rise: Estimate,
    pub verdict: &'static str,
}

impl Findings {
    pub(super) fn new(results: &Results, run: Value) -> Self {
        let mut sets: Vec<_> =
            results.tests.iter().map(|(name, test)| (name.as_str(), test.records())).collect();
        sets.push((POOLED, sets.iter().flat_map(|(_, records)| records.clone()).collect()));
        let claims = CLAIMS.iter().flat_map(|claim| {
            sets.iter().filter_map(move |(set, records)| Finding::new(claim, set, records))
        });
        let perplexity = (results.tuned.iter())
            .filter_map(|(arm, tuned)| Fluency::new(arm.name, &results.untuned, tuned));
        Self { version: VERSION, claims: claims.collect(), perplexity: perplexity.collect(), run }
    }
}

impl Finding {
    fn new(
        &(claim, greater, lesser): &(&'static str, Measure, Measure),
        set: &str,
        records: &[&Record],
    ) -> Option<Self> {
        let [greater, lesser] = [greater, lesser]
            .map(|(contestant, measure)| measure(&Answers::new(records, &contestant.key())));
        let lead = Estimate::difference(&greater, &lesser)?;
        let verdict = verdict(lead.interval, records.len());
        Some(Self { claim, set: set.into(), questions: records.len(), lead, verdict })
    }
}

impl Fluency {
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

/// On the claim that a value is above zero, from its interval over `count` questions or lines.
fn verdict([low, high]: [f64; 2], count: usize) -> &'static str {
    match (count >= FEWEST, low > 0.0, high < 0.0) {
        (true, true, _) => "holds",
        (true, _, true) => "fails",
        _ => "undecided",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_is_decided_only_by_an_interval_that_excludes_zero() {
        let verdicts =
            [[0.01, 0.2], [0.0, 0.2], [-0.1, 0.0], [-0.2, -0.01]].map(|ends| verdict(ends, 20));
        assert_eq!(verdicts, ["holds", "undecided", "undecided", "fails"]);
        assert_eq!(verdict([1.0, 1.0], 2), "undecided");
    }
}

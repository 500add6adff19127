//! A paper's claims, and what a run's data says of each.

use anyorder_shared::metrics::{Estimate, Record};
use serde::Serialize;

use crate::report::{Cell, Table, Unit, headings};
use crate::run::eval::Finished;

/// The name of all test sets together.
pub const POOLED: &str = "all";

/// A bootstrap of fewer items than this gives too narrow an interval to judge by.
const FEWEST: usize = 20;

/// The verdict on one claim in one test set.
#[derive(Serialize)]
pub struct Finding {
    claim: &'static str,
    set: String,
    questions: usize,
    /// The claim's margin, which is above zero where it is true.
    lead: Estimate,
    verdict: &'static str,
}

#[derive(Default, Serialize)]
pub struct Findings(Vec<Finding>);

impl Findings {
    /// Judges a claim on each test and on all together. `sides` gives two values for each of a
    /// test's questions, and the claim is that the first is the greater.
    pub fn add(
        &mut self,
        claim: &'static str,
        tests: &[(String, Finished)],
        sides: impl Fn(&[&Record]) -> [Vec<f64>; 2],
    ) {
        let mut sets: Vec<_> =
            tests.iter().map(|(name, test)| (name.as_str(), sides(&test.records()))).collect();
        let pooled =
            [0, 1].map(|side| sets.iter().flat_map(|(_, values)| values[side].clone()).collect());
        sets.push((POOLED, pooled));
        self.0.extend(sets.into_iter().filter_map(|(set, [greater, lesser])| {
            let (lead, questions) = (Estimate::difference(&greater, &lesser)?, greater.len());
            Some(Finding {
                claim,
                set: set.into(),
                questions,
                lead,
                verdict: verdict(lead.interval, questions),
            })
        }));
    }

    pub fn overall(&self) -> Table {
        let pooled = self.0.iter().filter(|finding| finding.set == POOLED);
        let row =
            |finding: &Finding| [Cell::text(finding.claim)].into_iter().chain(finding.cells());
        Table {
            name: "claims",
            title: "The claims, on all test sets together",
            note: "The lead is in points, or hundredths of a Brier score, with its paired 95% \
                   interval over questions. A claim holds if the interval is above zero.",
            header: headings(&["claim", "lead", "verdict"]),
            rows: pooled.map(|finding| row(finding).collect()).collect(),
        }
    }

    pub fn by_set(&self) -> Table {
        let rows = self.0.iter().filter(|finding| finding.set != POOLED).map(|finding| {
            let start = [Cell::text(finding.claim), Cell::text(&finding.set)];
            start.into_iter().chain(finding.cells()).collect()
        });
        Table {
            name: "claims-by-set",
            title: "The claims, on each test set",
            note: "As in the first table.",
            header: headings(&["claim", "set", "lead", "verdict"]),
            rows: rows.collect(),
        }
    }
}

impl Finding {
    fn cells(&self) -> [Cell; 2] {
        [Cell::Estimate(Some(self.lead), Unit::Points), Cell::text(self.verdict)]
    }
}

/// Judges the claim that a value is above zero, from its interval over `count` questions or lines.
pub fn verdict([low, high]: [f64; 2], count: usize) -> &'static str {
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

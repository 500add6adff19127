//! A finished run, and its `summary.json`.

use std::ops::Deref;

use anyhow::{Result, ensure};
use anyorder_shared::metrics::Record;
use anyorder_shared::progress::Progress;
use anyorder_shared::report::{self, Outline};
use anyorder_shared::text::count;
use serde::Serialize;

use super::study::Study;
use super::{Setup, View};

const VERSION: u32 = 1;

/// A run that has all its records.
pub struct Finished {
    pub summary: Summary,
    /// The table over data sets and seeds, if the run has several or a metric was chosen for it.
    pub study: Option<Study>,
    pub outline: Outline,
    records: Vec<Record>,
}

/// The content of an evaluation's `summary.json`.
#[derive(Serialize)]
pub struct Summary {
    version: u32,
    #[serde(flatten)]
    figures: report::Summary,
    pub run: Setup,
}

impl Finished {
    pub fn new(
        run: Setup,
        mut records: Vec<Record>,
        view: &View,
        progress: &Progress,
    ) -> Result<Self> {
        let outline = run.outline(view.baseline_entry(&run)?);
        let figures = report::Summary::new(&outline, &records);
        for (reason, number) in &figures.skipped {
            progress.notice(format_args!("skipped {}: {reason}", count(*number, "question")));
        }
        records.retain(|record| record.skipped.is_none());
        ensure!(!records.is_empty(), "no question is left to evaluate");
        let study = Study::of_run((&run, records.iter().collect()), view)?;
        study.iter().flat_map(|study| &study.caveats).for_each(|caveat| progress.notice(caveat));
        Ok(Self { summary: Summary { version: VERSION, figures, run }, study, outline, records })
    }

    /// The records of the questions that were not skipped.
    pub fn records(&self) -> Vec<&Record> {
        self.records.iter().collect()
    }

    pub fn into_records(self) -> Vec<Record> {
        self.records
    }
}

impl Deref for Summary {
    type Target = report::Summary;

    fn deref(&self) -> &report::Summary {
        &self.figures
    }
}

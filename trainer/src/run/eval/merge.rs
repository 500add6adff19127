//! Reporting on folders: the shards of one run are joined, and different runs are compared.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use anyorder_shared::metrics::Record;
use anyorder_shared::progress::Progress;

use super::study::Study;
use super::{Finished, Output, Setup, View, report};
use crate::run::dir::{RunRecord, check_same};

/// What the folders came to.
pub enum Reported {
    Run(Box<Finished>),
    Study(Study),
}

/// The shards of one run.
struct Shards<'a> {
    first: &'a Path,
    setup: Setup,
    records: Vec<Record>,
}

/// Reports on `folders`, of which there is at least one. One run is written to `out` or else to the
/// first folder, and a comparison of runs only to `out`.
pub fn report_on(
    folders: &[PathBuf],
    out: Option<&Path>,
    view: &View,
    progress: &Progress,
) -> Result<Reported> {
    let mut runs: Vec<Shards> = Vec::new();
    for first in folders {
        let part = Output::existing(first)?;
        let (records, setup) = (part.records()?, part.setup);
        match runs
            .iter_mut()
            .find(|run| check_same(&run.setup.identity(), &setup.identity()).is_ok())
        {
            Some(run) => run.records.extend(records),
            None => runs.push(Shards { first, setup, records }),
        }
    }
    if runs.len() == 1 {
        let Shards { first, setup, records } = runs.remove(0);
        view.baseline_entry(&setup)?;
        let finished =
            Output::begin(out.unwrap_or(first), setup)?.finish(records, view, progress)?;
        return Ok(Reported::Run(finished.context("the run is not complete")?.into()));
    }

    let mut whole = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let by_index = BTreeMap::from_iter(run.records.iter().map(|record| (record.index, record)));
        if by_index.len() < run.setup.rows {
            // A shard that was given other options is the likeliest cause.
            let other = &runs[usize::from(index == 0)];
            let (ours, theirs) = (run.first.display(), other.first.display());
            let difference = check_same(&run.setup.identity(), &other.setup.identity()).err();
            bail!(
                "{ours} has only {} of its {} questions, and {ours} and {theirs} are parts of different runs: {}",
                by_index.len(),
                run.setup.rows,
                difference.map(|error| error.to_string()).unwrap_or_default()
            );
        }
        let asked = by_index.into_values().filter(|record| record.skipped.is_none());
        whole.push((&run.setup, Vec::from_iter(asked)));
    }
    let study = Study::new(&whole, view)?;
    if let Some(out) = out {
        report::write_study(out, &study)?;
    }
    Ok(Reported::Study(study))
}

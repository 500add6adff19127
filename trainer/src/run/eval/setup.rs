//! `run.json`: all that decides a run's records, so that its parts are known to belong together.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, ensure};
use anyorder_shared::RunSpec;
use anyorder_shared::metrics::Record;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Entry, Evaluation};
use crate::backend::ModelRecord;
use crate::run::dir::{RunRecord, SETUP, without};
use crate::store::file;
use crate::store::questions::Source;

const VERSION: u32 = 2;

/// The content of an evaluation's `run.json`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub version: u32,
    #[serde(flatten)]
    pub model: ModelRecord,
    pub precision: String,
    pub data: Vec<Source>,
    /// How many rows of the data are evaluated.
    pub rows: usize,
    pub orders: usize,
    pub seed: u64,
    pub entries: Vec<EntryRecord>,
}

/// An entry's spec, with the hashes that tell its files from others of the same name.
#[derive(Clone, Serialize, Deserialize)]
pub struct EntryRecord {
    pub key: String,
    #[serde(flatten)]
    pub spec: RunSpec,
    pub adapter_sha256: Option<String>,
    /// The commit of an adapter from the hub.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    adapter_revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fitted_sha256: Option<String>,
    /// How many of the rows its adapter or its fitted method was trained or validated on.
    pub seen: usize,
}

impl Setup {
    pub fn of(evaluation: &Evaluation) -> Result<Self> {
        let Evaluation { model, questions, entries, orders, seed, .. } = *evaluation;
        let record = |Entry { key, spec }: &Entry| EntryRecord {
            key: key.clone(),
            spec: RunSpec::clone(spec),
            adapter_sha256: spec.adapter_files.as_ref().map(|files| files.sha256()),
            adapter_revision: spec.adapter_files.as_ref().and_then(|files| files.revision.clone()),
            fitted_sha256: spec.fitted_sha256().map(Into::into),
            seen: questions.rows.iter().filter(|row| spec.has_seen(row)).count(),
        };
        Ok(Self {
            version: VERSION,
            model: model.record()?,
            precision: model.precision().into(),
            data: questions.sources.clone(),
            rows: questions.rows.len(),
            orders,
            seed,
            entries: entries.iter().map(record).collect(),
        })
    }

    /// Reads a line of a journal, and checks that it can be of this run.
    pub fn parse_record(&self, line: &[u8]) -> Result<Record> {
        let record: Record = file::parse_versioned(line, Record::VERSION)?;
        let keys = Vec::from_iter(self.entries.iter().map(|entry| entry.key.as_str()));
        record.check(self.rows, self.orders, &keys)?;
        Ok(record)
    }
}

impl RunRecord for Setup {
    const FILE: &str = SETUP;

    fn read(folder: &Path) -> Result<Self> {
        let mut content: Value = file::parse_versioned(&file::read(&folder.join(SETUP))?, VERSION)?;
        ensure!(
            content["experiment"].is_null(),
            "`anyorder reproduce` wrote it, and its evaluations are in tests/"
        );
        // An entry that states no seed has the run's.
        let seed = content["seed"].clone();
        let entries = content["entries"].as_array_mut().into_iter().flatten();
        for entry in entries.filter_map(Value::as_object_mut) {
            entry.entry("seed").or_insert(seed.clone());
        }
        let setup = Self::deserialize(content)?;
        let keys: HashSet<_> = setup.entries.iter().map(|entry| &entry.key).collect();
        ensure!(!keys.is_empty(), "its `entries` are empty");
        ensure!(keys.len() == setup.entries.len(), "two of its `entries` have one key");
        ensure!(setup.rows > 0 && setup.orders >= 2, "its `rows` or `orders` are too few");
        Ok(setup)
    }

    /// The model may go by another name, as on another machine: its content decides.
    fn identity(&self) -> Value {
        without(json!(self), &["model"])
    }
}

//! `run.json`: all that decides a run's records, so that its parts are known to belong together.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use anyorder_shared::RunSpec;
use anyorder_shared::metrics::Record;
use anyorder_shared::report::{Outline, OutlineEntry};
use anyorder_shared::text::count;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::labels::{Traits, distinct_names, labels};
use super::recipe;
use super::{Entry, Evaluation};
use crate::backend::ModelRecord;
use crate::run::dir::{RunRecord, SETUP, without};
use crate::store::file;
use crate::store::questions::{DataSet, Source};

const VERSION: u32 = 2;

/// The content of an evaluation's `run.json`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub version: u32,
    #[serde(flatten)]
    pub model: ModelRecord,
    pub precision: String,
    pub data: Vec<Source>,
    /// How the files and the rows divide into data sets. [`Self::sets`] stands in where it is empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sets: Vec<DataSet>,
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
    /// A hash of how the adapter was trained that leaves out the seed, if anyorder trained it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adapter_recipe: Option<String>,
    /// The same for what was fitted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fitted_recipe: Option<String>,
    /// How many of the rows its adapter or its fitted method was trained or validated on.
    pub seen: usize,
}

/// One data set of a run.
pub struct SetRecord<'a> {
    pub name: String,
    pub files: &'a [Source],
    /// The indices of its records.
    rows: Range<usize>,
}

impl SetRecord<'_> {
    /// Those of a run's records that belong to it.
    pub fn among<'r>(&self, records: &[&'r Record]) -> Vec<&'r Record> {
        records.iter().copied().filter(|record| self.rows.contains(&record.index)).collect()
    }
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
            adapter_recipe: spec.manifest().map(recipe::of_adapter),
            fitted_recipe: spec.fitted_files.as_deref().map(recipe::of_fitted),
            seen: questions.rows.iter().filter(|row| spec.has_seen(row)).count(),
        };
        Ok(Self {
            version: VERSION,
            model: model.record()?,
            precision: model.precision().into(),
            data: questions.sources.clone(),
            sets: questions.sets.clone(),
            rows: questions.rows.len(),
            orders,
            seed,
            entries: entries.iter().map(record).collect(),
        })
    }

    /// Reads and checks a `run.json`.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut content: Value = file::parse_versioned(bytes, VERSION)?;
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
        let total =
            |of: fn(&DataSet) -> usize| setup.sets.iter().map(of).fold(0, usize::saturating_add);
        let totals = (total(|set| set.files), total(|set| set.rows));
        ensure!(
            setup.sets.is_empty() || totals == (setup.data.len(), setup.rows),
            "its `sets` do not add up to its `data` and `rows`"
        );
        Ok(setup)
    }

    /// The data sets, each under a name of its own. A run that names none has one.
    pub fn sets(&self) -> Vec<SetRecord<'_>> {
        let name = match &self.data[..] {
            [only] => Path::new(&only.name).file_stem().unwrap_or_default().display().to_string(),
            several => count(several.len(), "file"),
        };
        let whole = [DataSet { name, files: self.data.len(), rows: self.rows }];
        let sets = if self.sets.is_empty() { &whole } else { &self.sets[..] };
        let names = distinct_names(sets.iter().map(|set| set.name.clone()).zip(0..));
        let (mut file, mut row) = (0, 0);
        let record = |(set, name): (&DataSet, String)| {
            (file, row) = (file + set.files, row + set.rows);
            SetRecord { name, files: &self.data[file - set.files..file], rows: row - set.rows..row }
        };
        sets.iter().zip(names).map(record).collect()
    }

    /// What people see each entry as.
    pub fn labels(&self) -> Vec<String> {
        labels(&Vec::from_iter(self.entries.iter().map(Traits::of)))
    }

    /// What the run's figures need besides its records. `baseline` is the index of an entry.
    pub fn outline(&self, baseline: usize) -> Outline {
        let entry = |(EntryRecord { key, spec, .. }, label): (&EntryRecord, String)| OutlineEntry {
            key: key.clone(),
            label,
            spec: spec.clone(),
        };
        Outline {
            entries: self.entries.iter().zip(self.labels()).map(entry).collect(),
            sets: self.sets().into_iter().map(|set| (set.name, set.rows)).collect(),
            baseline: self.entries[baseline].key.clone(),
        }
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
        Self::parse(&file::read(&folder.join(SETUP))?)
    }

    /// The model may go by another name, as on another machine: its content decides. Sets and
    /// recipes only group the results.
    fn identity(&self) -> Value {
        let mut identity = without(json!(self), &["model", "sets"]);
        for entry in identity["entries"].as_array_mut().into_iter().flatten() {
            *entry = without(entry.take(), &["adapter_recipe", "fitted_recipe"]);
        }
        identity
    }
}

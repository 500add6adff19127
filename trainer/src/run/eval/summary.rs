//! `summary.json`: the metrics of every entry, and the differences between entries.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use anyorder_shared::metrics::{Estimate, Grades, Metrics, Record};
use anyorder_shared::progress::Progress;
use anyorder_shared::text::count;
use anyorder_shared::{Method, Template};
use serde::{Serialize, Serializer};

use super::{EntryRecord, Setup};

const VERSION: u32 = 1;

/// A run that has all its records.
pub struct Finished {
    pub summary: Summary,
    records: Vec<Record>,
}

/// The content of an evaluation's `summary.json`.
#[derive(Serialize)]
pub struct Summary {
    version: u32,
    /// How many questions were asked, which leaves out the skipped ones.
    pub questions: usize,
    /// How many of them have an option such as `All of the above`.
    pub positional: usize,
    /// How many were skipped, by reason.
    pub skipped: BTreeMap<String, usize>,
    #[serde(serialize_with = "by_key")]
    pub methods: Vec<EntrySummary>,
    pub differences: Vec<Difference>,
    pub devices: BTreeSet<String>,
    pub run: Setup,
}

/// One entry's settings and metrics.
#[derive(Serialize)]
pub struct EntrySummary {
    #[serde(skip)]
    pub key: String,
    method: Method,
    adapter: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fitted: Option<String>,
    template: Template,
    shots: usize,
    chat: bool,
    #[serde(flatten)]
    pub metrics: Metrics,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub subjects: BTreeMap<String, Metrics>,
    /// The metrics of the `positional` questions and of the `others`, if the data has both kinds.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub apart: BTreeMap<&'static str, Metrics>,
}

/// By how much `method` exceeds `baseline`.
#[derive(Serialize)]
pub struct Difference {
    pub method: String,
    pub baseline: String,
    pub accuracy: Estimate,
    pub mean_accuracy: Estimate,
}

impl Finished {
    pub fn new(run: Setup, all: Vec<Record>, progress: &Progress) -> Result<Self> {
        let mut skipped = BTreeMap::<String, usize>::new();
        for reason in all.iter().filter_map(|record| record.skipped.clone()) {
            *skipped.entry(reason).or_default() += 1;
        }
        for (reason, number) in &skipped {
            progress.notice(format_args!("skipped {}: {reason}", count(*number, "question")));
        }
        let records: Vec<_> = all.into_iter().filter(|record| record.skipped.is_none()).collect();
        ensure!(!records.is_empty(), "no question is left to evaluate");

        let asked: Vec<_> = records.iter().collect();
        let summary = Summary {
            version: VERSION,
            questions: records.len(),
            positional: records.iter().filter(|record| record.positional).count(),
            skipped,
            methods: run.entries.iter().map(|entry| EntrySummary::new(entry, &asked)).collect(),
            differences: differences(&run.entries, &asked),
            devices: records.iter().map(|record| record.device.clone()).collect(),
            run,
        };
        Ok(Self { summary, records })
    }

    /// The records of the questions that were not skipped.
    pub fn records(&self) -> Vec<&Record> {
        self.records.iter().collect()
    }
}

impl Summary {
    pub fn metrics(&self, key: &str) -> Option<&Metrics> {
        self.methods.iter().find(|entry| entry.key == key).map(|entry| &entry.metrics)
    }
}

impl EntrySummary {
    fn new(entry: &EntryRecord, records: &[&Record]) -> Self {
        let mut by_subject: BTreeMap<&String, Vec<&Record>> = BTreeMap::new();
        for &record in records {
            if let Some(subject) = &record.subject {
                by_subject.entry(subject).or_default().push(record);
            }
        }
        let (positional, others): (Vec<_>, Vec<_>) =
            records.iter().partition(|record| record.positional);
        let has_both = !positional.is_empty() && !others.is_empty();
        let apart =
            [("positional", positional), ("others", others)].into_iter().filter(|_| has_both);
        Self {
            key: entry.key.clone(),
            method: entry.spec.method,
            adapter: entry.spec.adapter.clone(),
            fitted: entry.spec.fitted.clone(),
            template: entry.spec.template,
            shots: entry.spec.framing.shots.len(),
            chat: entry.spec.framing.chat.is_some(),
            metrics: Metrics::new(records, &entry.key),
            subjects: (by_subject.into_iter())
                .map(|(subject, subset)| (subject.clone(), Metrics::new(&subset, &entry.key)))
                .collect(),
            apart: apart.map(|(name, subset)| (name, Metrics::new(&subset, &entry.key))).collect(),
        }
    }
}

/// Compares each entry with each one before it.
fn differences(entries: &[EntryRecord], records: &[&Record]) -> Vec<Difference> {
    let grades: Vec<_> = entries.iter().map(|entry| Grades::new(records, &entry.key)).collect();
    let pairs = (0..entries.len()).flat_map(|a| (a + 1..entries.len()).map(move |b| (a, b)));
    let difference = |(baseline, method): (usize, usize)| {
        let (ours, theirs) = (&grades[method], &grades[baseline]);
        Some(Difference {
            method: entries[method].key.clone(),
            baseline: entries[baseline].key.clone(),
            accuracy: Estimate::difference(&ours.as_given(), &theirs.as_given())?,
            mean_accuracy: Estimate::difference(&ours.over_orders(), &theirs.over_orders())?,
        })
    };
    pairs.filter_map(difference).collect()
}

fn by_key<S: Serializer>(methods: &[EntrySummary], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(methods.iter().map(|entry| (&entry.key, entry)))
}

//! `summary.json`: the metrics of every entry, and the differences between entries.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use anyorder_shared::Method;
use anyorder_shared::metrics::{Estimate, Grades, Metrics, Record};
use anyorder_shared::progress::Progress;
use anyorder_shared::text::count;
use serde::{Serialize, Serializer};

use super::setup::SetRecord;
use super::study::Study;
use super::{EntryRecord, Setup, View};

const VERSION: u32 = 1;

/// A run that has all its records.
pub struct Finished {
    pub summary: Summary,
    /// The table over data sets and seeds, if the run has several or a metric was chosen for it.
    pub study: Option<Study>,
    records: Vec<Record>,
}

/// The content of an evaluation's `summary.json`.
#[derive(Serialize)]
pub struct Summary {
    version: u32,
    /// How many questions were asked, which leaves out the skipped ones.
    pub questions: usize,
    /// How many of them have a known right answer.
    pub answered: usize,
    /// How many of them have an option such as `All of the above`.
    pub positional: usize,
    /// How many were skipped, by reason.
    pub skipped: BTreeMap<String, usize>,
    #[serde(serialize_with = "by_key")]
    pub methods: Vec<EntrySummary>,
    /// The key of the entry that the report compares the others with.
    pub baseline: String,
    pub differences: Vec<Difference>,
    pub devices: BTreeSet<String>,
    pub run: Setup,
}

/// One entry's settings and metrics.
#[derive(Serialize)]
pub struct EntrySummary {
    #[serde(skip)]
    pub key: String,
    pub label: String,
    method: Method,
    adapter: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fitted: Option<String>,
    template: String,
    shots: usize,
    chat: bool,
    #[serde(flatten)]
    pub metrics: Metrics,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub subjects: BTreeMap<String, Metrics>,
    /// The metrics of the `positional` questions and of the `others`, if the data has both kinds.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub apart: BTreeMap<&'static str, Metrics>,
    /// The metrics of each data set, if there are several.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sets: BTreeMap<String, Metrics>,
    /// Their mean, in which each set counts equally.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    mean_of_sets: BTreeMap<&'static str, Estimate>,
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
    pub fn new(run: Setup, all: Vec<Record>, view: &View, progress: &Progress) -> Result<Self> {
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
        let (entries, sets) = (run.entries.iter().zip(run.labels()), run.sets());
        let methods = entries.map(|(entry, label)| EntrySummary::new(entry, label, &sets, &asked));
        let study = Study::of_run((&run, asked.clone()), view)?;
        study.iter().flat_map(|study| &study.caveats).for_each(|caveat| progress.notice(caveat));
        let summary = Summary {
            version: VERSION,
            questions: records.len(),
            answered: records.iter().filter(|record| record.answer.is_some()).count(),
            positional: records.iter().filter(|record| record.positional).count(),
            skipped,
            methods: methods.collect(),
            baseline: run.entries[view.baseline_entry(&run)?].key.clone(),
            differences: differences(&run.entries, &asked),
            devices: records.iter().map(|record| record.device.clone()).collect(),
            run,
        };
        Ok(Self { summary, study, records })
    }

    /// The records of the questions that were not skipped.
    pub fn records(&self) -> Vec<&Record> {
        self.records.iter().collect()
    }
}

impl Summary {
    /// The number of questions in words, with how many have an answer unless all do.
    pub fn size(&self) -> String {
        match (count(self.questions, "question"), self.answered) {
            (questions, answered) if answered == self.questions => questions,
            (questions, answered) => format!("{questions}, {answered} with an answer"),
        }
    }

    pub fn metrics(&self, key: &str) -> Option<&Metrics> {
        self.methods.iter().find(|entry| entry.key == key).map(|entry| &entry.metrics)
    }
}

impl EntrySummary {
    fn new(entry: &EntryRecord, label: String, sets: &[SetRecord], records: &[&Record]) -> Self {
        let of_set = |set: &SetRecord| (set.name.clone(), set.among(records));
        let by_set = Vec::from_iter(sets.iter().filter(|_| sets.len() > 1).map(of_set));
        let mean_of_sets = |name| {
            let values = by_set.iter().map(|(_, own)| Metrics::by_question(name, own, &entry.key));
            Some((
                name,
                Estimate::mean_of_sets(&Vec::from_iter(values.filter(|own| !own.is_empty())))?,
            ))
        };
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
            label,
            method: entry.spec.method,
            adapter: entry.spec.adapter.clone(),
            fitted: entry.spec.fitted.clone(),
            template: entry.spec.template_choice().to_string(),
            shots: entry.spec.framing.shots.len(),
            chat: entry.spec.framing.chat.is_some(),
            metrics: Metrics::new(records, &entry.key),
            subjects: (by_subject.into_iter())
                .map(|(subject, subset)| (subject.clone(), Metrics::new(&subset, &entry.key)))
                .collect(),
            apart: apart.map(|(name, subset)| (name, Metrics::new(&subset, &entry.key))).collect(),
            sets: (by_set.iter())
                .map(|(name, own)| (name.clone(), Metrics::new(own, &entry.key)))
                .collect(),
            mean_of_sets: Metrics::MEANS.into_iter().filter_map(mean_of_sets).collect(),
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

//! The metrics of every entry of an evaluation, and the differences between entries.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize, Serializer};

use crate::metrics::{Estimate, Grades, Metrics, Record};
use crate::text::count;
use crate::{Method, RunSpec};

/// What a summary needs to know of a run, besides its records.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub entries: Vec<OutlineEntry>,
    /// Each data set's name, and the indices of its records.
    pub sets: Vec<(String, Range<usize>)>,
    /// The key of the entry that the others are compared with.
    pub baseline: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OutlineEntry {
    pub key: String,
    pub label: String,
    pub spec: RunSpec,
}

/// Every figure of an evaluation.
#[derive(Serialize)]
pub struct Summary {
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
}

/// One entry's settings and metrics.
#[derive(Serialize)]
pub struct EntrySummary {
    #[serde(skip)]
    pub key: String,
    pub label: String,
    method: Method,
    pub(super) adapter: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fitted: Option<String>,
    pub(super) template: String,
    pub(super) shots: usize,
    pub(super) chat: bool,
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

impl Summary {
    /// Each of `all` must have passed [`Record::check`] for the entries of `outline`.
    pub fn new(outline: &Outline, all: &[Record]) -> Self {
        let mut skipped = BTreeMap::<String, usize>::new();
        for reason in all.iter().filter_map(|record| record.skipped.clone()) {
            *skipped.entry(reason).or_default() += 1;
        }
        let asked = Vec::from_iter(all.iter().filter(|record| record.skipped.is_none()));
        let of_entry = |entry| EntrySummary::new(entry, &outline.sets, &asked);
        Self {
            questions: asked.len(),
            answered: asked.iter().filter(|record| record.answer.is_some()).count(),
            positional: asked.iter().filter(|record| record.positional).count(),
            skipped,
            methods: outline.entries.iter().map(of_entry).collect(),
            baseline: outline.baseline.clone(),
            differences: differences(&outline.entries, &asked),
            devices: asked.iter().map(|record| record.device.clone()).collect(),
        }
    }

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
    fn new(entry: &OutlineEntry, sets: &[(String, Range<usize>)], records: &[&Record]) -> Self {
        let of_set = |(name, rows): &(String, Range<usize>)| {
            let own = records.iter().copied().filter(|record| rows.contains(&record.index));
            (name.clone(), Vec::from_iter(own))
        };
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
            label: entry.label.clone(),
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
fn differences(entries: &[OutlineEntry], records: &[&Record]) -> Vec<Difference> {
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

//! The columns of a study: its data sets, each cut to the questions that all its runs share.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use anyorder_shared::metrics::Record;
use serde_json::{Value, json};

use super::Run;
use crate::run::dir::without;
use crate::run::eval::labels::distinct_names;
use crate::store::questions::Source;

const OTHER_COLUMNS: [&str; 4] = ["method", "seeds", "mean", "lead"];

/// One data set, as several runs have it.
pub struct SharedSet<'a> {
    pub name: String,
    /// By a run's index, its records of the shared questions. All runs have them in one order.
    pub by_run: HashMap<usize, Vec<&'a Record>>,
    /// The most questions of the set that any run has.
    pub most_questions: usize,
}

/// A question, and how often its set has had the same one before.
type Key<'a> = ((Option<&'a str>, &'a str, &'a [String], Option<usize>), usize);

impl<'a> SharedSet<'a> {
    /// Runs have a set in common if they read files of the same content in the same way.
    pub fn all(runs: &[Run<'a>]) -> Result<Vec<Self>> {
        let mut sets: Vec<(Value, Self)> = Vec::new();
        for (run, (setup, records)) in runs.iter().enumerate() {
            for set in setup.sets() {
                let (own, content) = (set.among(records), content(set.files));
                let is_same = |(theirs, other): &(Value, Self)| {
                    *theirs == content && !other.by_run.contains_key(&run)
                };
                let index = sets.iter().position(is_same).unwrap_or_else(|| {
                    sets.push((
                        content,
                        Self { name: set.name, by_run: HashMap::new(), most_questions: 0 },
                    ));
                    sets.len() - 1
                });
                let shared = &mut sets[index].1;
                shared.most_questions = shared.most_questions.max(own.len());
                shared.by_run.insert(run, own);
            }
        }
        // The table's other columns keep their names.
        let names = OTHER_COLUMNS
            .map(String::from)
            .into_iter()
            .chain(sets.iter().map(|(_, set)| set.name.clone()));
        let names = distinct_names(names.zip(0..)).split_off(OTHER_COLUMNS.len());
        let named = sets.into_iter().zip(names).map(|((_, set), name)| Self { name, ..set });
        named.map(Self::paired).collect()
    }

    /// Keeps the questions that every run has, in the order of the first.
    fn paired(mut self) -> Result<Self> {
        let mut runs_with = HashMap::<Key, usize>::new();
        for key in self.by_run.values().flat_map(|records| keys(records)) {
            *runs_with.entry(key).or_default() += 1;
        }
        let runs = self.by_run.len();
        let is_shared = |key: &Key| runs_with[key] == runs;
        let first =
            self.by_run.iter().min_by_key(|&(run, _)| run).map(|(_, records)| keys(records));
        let shared = Vec::from_iter(first.into_iter().flatten().filter(is_shared));
        ensure!(
            !shared.is_empty() || self.most_questions == 0,
            "the runs have no question of {} in common; with one `--limit` and one `--data-seed` they take the same sample",
            self.name
        );
        for records in self.by_run.values_mut() {
            let by_key: HashMap<_, _> = keys(records).into_iter().zip(records.clone()).collect();
            *records = shared.iter().map(|key| by_key[key]).collect();
        }
        Ok(self)
    }

    /// How many of its questions `other` has too, with whatever passage.
    pub fn overlap(&self, other: &Self) -> usize {
        let bare = |record: &&'a Record| (record.question.text(), record.question.options());
        let theirs: HashSet<_> = other.questions().iter().map(bare).collect();
        self.questions().iter().filter(|record| theirs.contains(&bare(record))).count()
    }

    /// The shared questions, as one of the runs has them.
    pub fn questions(&self) -> &[&'a Record] {
        self.by_run.values().next().map_or(&[], Vec::as_slice)
    }
}

/// What decides a set's questions. Pins belong to the entries, and a row that only some runs skip is
/// dropped from all.
fn content(files: &[Source]) -> Value {
    let of = |file: &Source| {
        let flags = file.read_with.clone().unwrap_or(json!({}));
        json!([
            file.sha256,
            without(flags, &["pin", "pin_positional", "skip_positional"]),
            file.contexts
        ])
    };
    files.iter().map(of).collect()
}

fn keys<'a>(records: &[&'a Record]) -> Vec<Key<'a>> {
    let mut seen = HashMap::new();
    let key = |&Record { question, answer, .. }: &&'a Record| {
        let content = (question.context(), question.text(), question.options(), *answer);
        (content, *seen.entry(content).and_modify(|times| *times += 1).or_insert(0))
    };
    records.iter().map(key).collect()
}

//! Question files on disk.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use anyorder_shared::{Example, Question, Shot, format};
use serde::{Deserialize, Serialize};

use super::file;
use crate::terminal;

const NOTICES_PER_FILE: usize = 5;

/// The rows of one or more files.
#[derive(Clone, Default)]
pub struct Questions {
    pub rows: Vec<Row>,
    pub sources: Vec<Source>,
}

#[derive(Clone)]
pub struct Row {
    /// For messages: `quiz.csv: line 3`.
    pub origin: String,
    pub example: Example,
}

/// A file, as the record of a run names it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    /// Without its folder, which would mean nothing on another machine.
    pub name: String,
    pub sha256: String,
    pub rows: usize,
}

impl Source {
    /// `sources` is a list of these, as a manifest has it.
    pub fn is_in(&self, sources: &serde_json::Value) -> bool {
        sources.as_array().is_some_and(|all| all.iter().any(|own| own["sha256"] == self.sha256))
    }
}

impl Questions {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut questions = Self::default();
        for path in paths {
            let bytes = file::read(path)?;
            let shown = path.display();
            let content = format::read(&bytes).with_context(|| shown.to_string())?;
            for notice in content.notices.iter().take(NOTICES_PER_FILE) {
                terminal::notice(format_args!("{shown}: {notice}"));
            }
            if content.notices.len() > NOTICES_PER_FILE {
                terminal::notice(format_args!(
                    "{shown}: and {} more",
                    content.notices.len() - NOTICES_PER_FILE
                ));
            }
            questions.sources.push(Source {
                name: path.file_name().unwrap_or_default().to_string_lossy().into(),
                sha256: file::sha256(&bytes),
                rows: content.rows.len(),
            });
            let located = |format::Row { line, mut example, .. }| {
                example.subject = example.subject.or_else(|| subject_in_name(path));
                Row { origin: format!("{shown}: line {line}"), example }
            };
            questions.rows.extend(content.rows.into_iter().map(located));
        }
        Ok(questions)
    }

    /// Keeps a seeded sample of `limit` rows, in their order.
    pub fn sample(mut self, limit: Option<usize>, seed: u64) -> Self {
        if let Some(limit) = limit {
            self.rows = split_off_sample(&mut self.rows, limit, seed);
        }
        self
    }
}

/// MMLU has a file per subject and split, such as `anatomy_test.csv`.
fn subject_in_name(path: &Path) -> Option<String> {
    let (subject, split) = path.file_name()?.to_str()?.strip_suffix(".csv")?.rsplit_once('_')?;
    ["dev", "val", "test"].contains(&split).then(|| subject.into())
}

/// Equal for all orders of a question.
fn identity(question: &Question) -> (&str, BTreeSet<&String>) {
    (question.text(), question.options().iter().collect())
}

/// What a model could learn by heart: the question and its right answer, whatever their case and
/// spacing, and whatever the wrong options.
pub fn gist(Row { example, .. }: &Row) -> [String; 2] {
    let question = example.question();
    let answer = example.answer().map_or("", |answer| &question.options()[answer]);
    [question.text(), answer].map(|text| text.split_whitespace().collect::<String>().to_lowercase())
}

pub fn notice_overlap<'a>(
    training: impl Iterator<Item = &'a Question>,
    validation: impl Iterator<Item = &'a Question>,
) {
    let trained_on: BTreeSet<_> = training.map(identity).collect();
    let repeated = validation.filter(|question| trained_on.contains(&identity(question))).count();
    if repeated > 0 {
        let repeated = terminal::count(repeated, "validation question");
        terminal::notice(format_args!("the training data also has {repeated}"));
    }
}

pub fn is_among(question: &Question, shots: &[Shot]) -> bool {
    shots.iter().any(|shot| identity(shot.question()) == identity(question))
}

/// Removes a seeded sample of `size` items. Both parts keep their order.
pub fn split_off_sample<T>(items: &mut Vec<T>, size: usize, seed: u64) -> Vec<T> {
    let mut is_chosen: Vec<bool> = (0..items.len()).map(|index| index < size).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut is_chosen);
    let mut is_chosen = is_chosen.into_iter();
    items.extract_if(.., |_| is_chosen.next() == Some(true)).collect()
}

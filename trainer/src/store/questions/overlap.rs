//! When two questions are the same.

use std::collections::{BTreeSet, HashSet};

use anyorder_shared::progress::Progress;
use anyorder_shared::text::count;
use anyorder_shared::{Question, Shot};
use sha2::{Digest, Sha256};

use super::Row;

/// A hash that is equal for all orders of a question, whatever its letter case and spacing. Folders
/// store it, so it must never change: docs/formats.md defines it.
pub fn identity(question: &Question) -> u64 {
    hash(question.context(), question)
}

/// What [`identity`] is for the same row, read without its passage.
pub(super) fn identity_without_context(question: &Question) -> u64 {
    hash(None, question)
}

fn hash(context: Option<&str>, question: &Question) -> u64 {
    let options: BTreeSet<_> = question.options().iter().map(|option| plain(option)).collect();
    let mut hash = Sha256::new();
    for text in context.into_iter().chain([question.text()]).map(plain).chain(options) {
        hash.update(text + "\n");
    }
    hash.finalize()[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// What a model could learn by heart: the question and its right answer, whatever the wrong options.
pub fn question_and_answer(Row { example, .. }: &Row) -> [String; 3] {
    let question = example.question();
    let answer = example.answer().map_or("", |answer| &question.options()[answer]);
    [question.context().unwrap_or_default(), question.text(), answer].map(plain)
}

fn plain(text: &str) -> String {
    text.split_whitespace().collect::<String>().to_lowercase()
}

pub fn notice_overlap<'a>(
    training: impl Iterator<Item = &'a Question>,
    validation: impl Iterator<Item = &'a Question>,
    progress: &Progress,
) {
    let trained_on: HashSet<_> = training.map(identity).collect();
    let repeated = validation.filter(|question| trained_on.contains(&identity(question))).count();
    if repeated > 0 {
        let repeated = count(repeated, "validation question");
        progress.notice(format_args!("the training data also has {repeated}"));
    }
}

pub fn is_among(question: &Question, shots: &[Shot]) -> bool {
    let wanted = identity(question);
    shots.iter().any(|shot| identity(shot.question()) == wanted)
}

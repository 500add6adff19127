//! `trained-on.json`: which questions an adapter or a fitted method has seen, without their text.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use anyorder_shared::text::count;
use serde::{Deserialize, Serialize};

use super::overlap::identity_without_context;
use super::{Questions, Row, identity};
use crate::store::file;

const VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct TrainedOn {
    version: u32,
    questions: BTreeSet<String>,
}

impl TrainedOn {
    pub const FILE: &str = "trained-on.json";

    /// Records the questions of both sets. Validation counts too, since it decides what is kept.
    pub fn of(data: &Questions, validation: &Questions) -> Self {
        let rows = data.rows.iter().chain(&validation.rows);
        let questions = rows.map(|row| mark(identity(row.example.question()))).collect();
        Self { version: VERSION, questions }
    }

    pub fn and(mut self, other: Option<&Self>) -> Self {
        self.questions.extend(other.into_iter().flat_map(|other| other.questions.clone()));
        self
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        file::parse_versioned(bytes, VERSION).context(Self::FILE)
    }

    pub fn read_if_in(folder: &Path) -> Result<Option<Self>> {
        file::read_if_there(&folder.join(Self::FILE))?.as_deref().map(Self::parse).transpose()
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        file::write_atomically(&folder.join(Self::FILE), serde_json::to_string(self)? + "\n")
    }

    /// A question that was learnt without its passage has been seen too.
    pub fn has(&self, row: &Row) -> bool {
        let question = row.example.question();
        let is_marked = |identity| self.questions.contains(&mark(identity));
        is_marked(identity(question))
            || question.context().is_some() && is_marked(identity_without_context(question))
    }

    /// A notice, if any of `rows` is recorded here. It begins with `learner`, such as `the adapter
    /// mine`.
    pub fn overlap(&self, learner: &str, rows: &[Row]) -> Option<String> {
        let seen = rows.iter().filter(|row| self.has(row)).count();
        let all = count(rows.len(), "question");
        (seen > 0).then(|| {
            format!(
                "{learner} was trained or validated on {seen} of the {all}; those are no test of it"
            )
        })
    }
}

fn mark(identity: u64) -> String {
    format!("{identity:016x}")
}

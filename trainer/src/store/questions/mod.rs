//! Questions from files, folders and the hub.

mod overlap;
mod reader;
mod trained_on;

use anyorder_shared::{Example, split_off_sample};
use serde::{Deserialize, Serialize};

pub use overlap::{identity, is_among, notice_overlap, question_and_answer};
pub use reader::{Input, Reader};
pub use trained_on::TrainedOn;

/// The rows of one or more files.
#[derive(Clone, Default)]
pub struct Questions {
    pub rows: Vec<Row>,
    pub sources: Vec<Source>,
}

/// One question of a file.
#[derive(Clone)]
pub struct Row {
    /// Where the row comes from, as messages show it: `quiz.csv: line 3`.
    pub origin: String,
    pub example: Example,
}

/// A file, as the record of a run names it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    /// The file's name without its folder, which would mean nothing on another machine.
    pub name: String,
    pub sha256: String,
    pub rows: usize,
    /// The flags that it was read with, since others would give other questions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_with: Option<serde_json::Value>,
}

impl Questions {
    pub fn append(&mut self, mut other: Self) {
        self.rows.append(&mut other.rows);
        self.sources.append(&mut other.sources);
    }

    /// Keeps a seeded sample of `limit` rows, in their order.
    pub fn sample(mut self, limit: Option<usize>, seed: u64) -> Self {
        if let Some(limit) = limit {
            self.rows = split_off_sample(&mut self.rows, limit, seed);
        }
        self
    }
}

//! Questions from files, folders and the hub.

mod overlap;
mod reader;
mod seen;

use anyorder_shared::Example;
use serde::{Deserialize, Serialize};

pub use overlap::{gist, identity, is_among, notice_overlap};
pub use reader::{Input, Reader};
pub use seen::Seen;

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

/// Removes a seeded sample of `size` items. Both parts keep their order.
pub fn split_off_sample<T>(items: &mut Vec<T>, size: usize, seed: u64) -> Vec<T> {
    let mut is_chosen: Vec<bool> = (0..items.len()).map(|index| index < size).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut is_chosen);
    let mut is_chosen = is_chosen.into_iter();
    items.extract_if(.., |_| is_chosen.next() == Some(true)).collect()
}

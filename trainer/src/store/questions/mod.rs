//! Questions from files, folders and the hub.

mod input;
mod overlap;
mod reader;
mod trained_on;

use std::num::NonZeroUsize;

use anyorder_shared::{Example, split_off_sample};
use serde::{Deserialize, Serialize};

pub use input::Input;
pub use overlap::{identity, is_among, notice_overlap, question_and_answer};
pub use reader::{Pins, Reader, UnnamedColumns};
pub use trained_on::TrainedOn;

/// The rows of one or more files.
#[derive(Clone, Default)]
pub struct Questions {
    pub rows: Vec<Row>,
    pub sources: Vec<Source>,
    /// What each name after `--data` stood for, in order. Questions that were put together in
    /// another way have none.
    pub sets: Vec<DataSet>,
}

/// A file, a folder or a set of the hub: a run of the rows, from a run of the sources.
#[derive(Clone, Serialize, Deserialize)]
pub struct DataSet {
    pub name: String,
    pub files: usize,
    pub rows: usize,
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
    /// How many of the rows have a passage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contexts: Option<NonZeroUsize>,
    /// The seed of the samples that are taken of it, if that is not the run's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data_seed: Option<u64>,
}

impl Questions {
    pub fn append(&mut self, mut other: Self) {
        self.rows.append(&mut other.rows);
        self.sources.append(&mut other.sources);
        self.sets.append(&mut other.sets);
    }

    /// Keeps a seeded sample of `limit` rows, in their order.
    pub fn sample(mut self, limit: Option<usize>, seed: u64) -> Self {
        let Some(limit) = limit else { return self };
        let mut rows = Vec::from_iter(self.rows.into_iter().enumerate());
        let kept = split_off_sample(&mut rows, limit, seed);
        let (mut end, mut kept_before) = (0, 0);
        for set in &mut self.sets {
            end += set.rows;
            set.rows = kept.partition_point(|(index, _)| *index < end) - kept_before;
            kept_before += set.rows;
        }
        Self { rows: kept.into_iter().map(|(_, row)| row).collect(), ..self }
    }

    /// The seed of any further sample of these rows, in a run with `seed`.
    pub fn data_seed(&self, seed: u64) -> u64 {
        self.sources.first().and_then(|source| source.data_seed).unwrap_or(seed)
    }
}

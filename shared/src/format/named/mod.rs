//! Reads rows whose values have names: JSON objects, parquet records, and the rows under a header.
//!
//! `benchmarks` recognises the data sets that need rules of their own. For any other row, `columns`
//! finds the question, options and answer by their usual names, and `value` interprets them.

mod benchmarks;
mod columns;
mod value;

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Draft, QuestionFile, Reason, Settings};
use benchmarks::{BENCHMARKS, Benchmark, Fields};
pub use columns::Columns;

/// A row's names and values, in the file's order. A name may come twice, which a map would hide.
pub type Members = Vec<(String, Value)>;

/// The most unused columns that a notice lists.
const MOST_UNUSED: usize = 12;

/// Reads rows that each bring their own names.
#[derive(Default)]
pub struct NamedRows {
    /// The names of the last row, and what they were found to be.
    last: Option<(Vec<String>, Schema)>,
    benchmark: Option<&'static str>,
    unused: BTreeSet<String>,
}

enum Schema {
    Benchmark(&'static Benchmark),
    Other(Columns),
}

impl NamedRows {
    /// Drafts a question from one row. `file_fields` are those that the file has beside its list of
    /// rows.
    pub fn draft(
        &mut self,
        members: Members,
        file_fields: &Members,
        settings: &Settings,
    ) -> Result<Draft, Reason> {
        let (names, values): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        let (names, kind) = match self.last.take().filter(|(last, _)| *last == names) {
            Some(last) => self.last.insert(last),
            None => {
                let kind = self.recognise(&names, settings)?;
                self.last.insert((names, kind))
            }
        };
        match kind {
            Schema::Benchmark(benchmark) => {
                (benchmark.read)(Fields { names, values: &values, file_fields })
            }
            Schema::Other(columns) => columns.draft(&values, settings),
        }
    }

    fn recognise(&mut self, names: &[String], settings: &Settings) -> Result<Schema, Reason> {
        let mut seen = BTreeSet::new();
        if let Some(twice) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
            return Err(format!("there is more than one {twice:?}"));
        }
        let fits = |benchmark: &&Benchmark| {
            benchmark.identifying_fields.iter().all(|&mark| seen.contains(mark))
        };
        if let Some(benchmark) = BENCHMARKS.iter().find(fits).filter(|_| !settings.names_columns())
        {
            self.benchmark = Some(benchmark.name);
            return Ok(Schema::Benchmark(benchmark));
        }
        let columns = Columns::new(names, settings)?;
        let room = MOST_UNUSED.saturating_sub(self.unused.len());
        self.unused.extend(columns.unused(names).take(room).cloned());
        Ok(Schema::Other(columns))
    }

    /// Reports the fields beside a file's rows as unused, since one may be a passage that the rows
    /// need.
    pub fn leave_unused(&mut self, file_fields: Members) {
        let room = MOST_UNUSED.saturating_sub(self.unused.len());
        if self.benchmark.is_none() {
            self.unused.extend(file_fields.into_iter().map(|(name, _)| name).take(room));
        }
    }

    pub fn describe(self, container: &str, file: &mut QuestionFile) {
        let layout = self.benchmark.map(|name| format!(" ({name})")).unwrap_or_default();
        file.description = format!("{container}{layout}");
        file.notices.extend(notice_of_unused(self.unused.iter()));
    }
}

pub fn notice_of_unused<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    match &names.take(MOST_UNUSED).map(|name| format!("{name:?}")).collect::<Vec<_>>()[..] {
        [] => None,
        [only] => Some(format!("the column {only} is not used")),
        several => Some(format!("the columns {} are not used", several.join(", "))),
    }
}

//! Rows whose values have names: JSON objects, parquet records, and the rows under a header.

mod benchmarks;
mod columns;
mod value;

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Draft, QuestionFile, Reason, Settings};
use benchmarks::{BENCHMARKS, Benchmark, Fields};
pub use columns::Columns;

/// In the file's order. A name may come twice, which a map would hide.
pub type Members = Vec<(String, Value)>;

/// No more are listed in a notice.
const MOST_UNUSED: usize = 12;

/// Reads rows that each bring their own names.
#[derive(Default)]
pub struct NamedRows {
    /// The names of the last row, and what they were found to be.
    last: Option<(Vec<String>, Kind)>,
    benchmark: Option<&'static str>,
    unused: BTreeSet<String>,
}

enum Kind {
    Benchmark(&'static Benchmark),
    Other(Columns),
}

impl NamedRows {
    /// `around` is what the file says beside its list of rows.
    pub fn draft(
        &mut self,
        members: Members,
        around: &Members,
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
            Kind::Benchmark(own) => (own.read)(Fields { names, values: &values, around }),
            Kind::Other(columns) => columns.draft(&values, settings),
        }
    }

    fn recognise(&mut self, names: &[String], settings: &Settings) -> Result<Kind, Reason> {
        let mut seen = BTreeSet::new();
        if let Some(twice) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
            return Err(format!("there is more than one {twice:?}"));
        }
        let fits = |own: &&Benchmark| own.marks.iter().all(|&mark| seen.contains(mark));
        if let Some(benchmark) = BENCHMARKS.iter().find(fits).filter(|_| !settings.names_columns())
        {
            self.benchmark = Some(benchmark.name);
            return Ok(Kind::Benchmark(benchmark));
        }
        let columns = Columns::new(names, settings)?;
        let room = MOST_UNUSED.saturating_sub(self.unused.len());
        self.unused.extend(columns.unused(names).take(room).cloned());
        Ok(Kind::Other(columns))
    }

    /// What a file says beside its rows may be a passage that they need.
    pub fn leave_unused(&mut self, around: Members) {
        let room = MOST_UNUSED.saturating_sub(self.unused.len());
        if self.benchmark.is_none() {
            self.unused.extend(around.into_iter().map(|(name, _)| name).take(room));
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

//! What one name after `--data` gave, and the notices about it.

use std::collections::{BTreeMap, BTreeSet};

use anyorder_shared::format::QuestionCounts;
use anyorder_shared::progress::Progress;

use super::Questions;

const NOTICES_PER_INPUT: usize = 5;

/// What a file, a folder or a set of the hub gave.
#[derive(Default)]
pub struct Input {
    pub name: String,
    /// The formats that were found, in words. A folder may have several.
    pub formats: BTreeSet<String>,
    pub questions: Questions,
    pub skipped: Vec<SkippedPart>,
    /// Notices about the content, each of which begins with its file's name.
    pub notices: Vec<String>,
}

/// A part of a file that gave no question.
pub struct SkippedPart {
    pub origin: String,
    /// What it is instead, in words that other such parts share.
    pub kind: &'static str,
    /// Its kind, and what is wrong with this very part.
    pub reason: String,
}

impl Input {
    pub fn counts(&self) -> QuestionCounts {
        QuestionCounts::of(self.questions.rows.iter().map(|row| &row.example))
    }

    pub(super) fn tell(&self, progress: &Progress) {
        let name = &self.name;
        self.notices.iter().take(NOTICES_PER_INPUT).for_each(|notice| progress.notice(notice));
        if let more @ 1.. = self.notices.len().saturating_sub(NOTICES_PER_INPUT) {
            progress.notice(format_args!("{name}: and {more} more, which `anyorder data` lists"));
        }
        let mut by_kind = BTreeMap::new();
        for part in &self.skipped {
            by_kind.entry(part.kind).or_insert((part, 0)).1 += 1;
        }
        for (SkippedPart { origin, reason, .. }, number) in by_kind.into_values() {
            let more =
                if number > 1 { format!(", and {} more", number - 1) } else { String::new() };
            progress.notice(format_args!("{origin}: skipped {reason}{more}"));
        }
        if let Some(skew) = self.counts().skew() {
            progress.notice(format_args!("{name}: {skew}"));
        }
    }
}

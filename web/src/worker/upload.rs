//! Parsing the visitor's question files and templates.

use std::sync::atomic::{AtomicBool, Ordering};

use anyorder_shared::CustomTemplate;
use anyorder_shared::format::{self, QuestionCounts, QuestionFile, Row};
use anyorder_web::browser::Result;
use anyorder_web::errand::{Quiz, QuizRow, ReadFile, Reading};

use crate::session::text;

const SUBJECT: &str = "subject";

static IS_PARSING: AtomicBool = AtomicBool::new(false);

/// Whether a panic is an upload's fault. The readers of binary formats panic on some damaged files,
/// and wasm cannot catch that.
pub fn is_parsing() -> bool {
    IS_PARSING.load(Ordering::Relaxed)
}

fn parsing<T>(parse: impl FnOnce() -> T) -> T {
    IS_PARSING.store(true, Ordering::Relaxed);
    let parsed = parse();
    IS_PARSING.store(false, Ordering::Relaxed);
    parsed
}

pub fn template(name: &str, bytes: &[u8]) -> Result<CustomTemplate> {
    parsing(|| CustomTemplate::parse(name, bytes)).map_err(text)
}

pub fn quiz(name: &str, bytes: &[u8], columns: Vec<String>, mut reading: Reading) -> ReadFile {
    let shows_subject = columns.iter().any(|name| name == SUBJECT);
    let subject = format::subject_in_name(name).filter(|_| shows_subject);
    reading.settings.columns = columns;
    let settings = &reading.settings;
    parsing(|| {
        let content = format::read(bytes, settings);
        ReadFile {
            suggestion: content
                .is_err()
                .then(|| format::suggest_settings(bytes, settings))
                .flatten(),
            quiz: content.map(|content| quiz_of(content, subject, &reading)).map_err(text),
            names: format::names(bytes, settings),
        }
    })
}

fn quiz_of(content: QuestionFile, subject: Option<&str>, reading: &Reading) -> Quiz {
    let quiz_row = |row: &Row| {
        let mut question = row.example.question().clone();
        if let (None, Some(subject)) = (&row.example.subject, subject) {
            question = question.with_column(SUBJECT, subject);
        }
        if reading.pins_catch_alls {
            question = question.pinning_positional();
        }
        QuizRow { line: row.line, question, answer: row.example.answer() }
    };
    let mut rows = Vec::from_iter(content.rows.iter().map(quiz_row));
    let positional = rows.iter().filter(|row| row.question.depends_on_position()).count();
    rows.retain(|row| !(reading.skips_positional && row.question.depends_on_position()));
    let examples = content.rows.iter().map(|row| &row.example);
    let skew = QuestionCounts::of(examples.clone()).skew();
    let skipped = content.skipped.iter().map(|part| format!("line {}: {part}", part.line));
    Quiz {
        rows,
        skipped: skipped.collect(),
        catch_alls: examples.filter(|own| own.question().has_unpinned_catch_all()).count(),
        positional,
        description: content.description,
        notices: skew.into_iter().chain(content.notices).collect(),
    }
}

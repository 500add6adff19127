//! Parsing the visitor's question files and templates.

use std::sync::atomic::{AtomicBool, Ordering};

use anyorder_shared::CustomTemplate;
use anyorder_shared::format::{self, QuestionCounts, Row, Settings};
use anyorder_shared::text::count;
use anyorder_web::browser::Result;
use anyorder_web::message::{Quiz, QuizRow, Upload};

const SUBJECT: &str = "subject";

static IS_PARSING: AtomicBool = AtomicBool::new(false);

/// Whether a panic is an upload's fault. The readers of binary formats panic on some damaged files,
/// and wasm cannot catch that.
pub fn is_parsing() -> bool {
    IS_PARSING.load(Ordering::Relaxed)
}

fn parsing<T>(parse: impl FnOnce() -> anyorder_shared::Result<T>) -> Result<T> {
    IS_PARSING.store(true, Ordering::Relaxed);
    let parsed = parse();
    IS_PARSING.store(false, Ordering::Relaxed);
    parsed.map_err(|error| error.to_string())
}

pub fn template(file: &Upload) -> Result<CustomTemplate> {
    parsing(|| CustomTemplate::parse(&file.name, &file.bytes))
}

pub fn quiz(file: &Upload, columns: Vec<String>, pins_catch_alls: bool) -> Result<Quiz> {
    let shows_subject = columns.iter().any(|name| name == SUBJECT);
    let subject = format::subject_in_name(&file.name).filter(|_| shows_subject);
    let mut settings = Settings::default();
    settings.columns = columns;
    let content = parsing(|| format::read(&file.bytes, &settings))?;

    let quiz_row = |row: &Row| {
        let mut question = row.example.question().clone();
        if let (None, Some(subject)) = (&row.example.subject, subject) {
            question = question.with_column(SUBJECT, subject);
        }
        if pins_catch_alls {
            question = question.pinning_positional();
        }
        QuizRow { line: row.line, question, answer: row.example.answer() }
    };
    let rows = Vec::from_iter(content.rows.iter().map(quiz_row));
    let examples = content.rows.iter().map(|row| &row.example);
    let skew = QuestionCounts::of(examples.clone()).skew();
    let catch_alls = examples.filter(|own| own.question().has_unpinned_catch_all()).count();
    let positional = rows.iter().filter(|row| row.question.depends_on_position()).count();
    let warning = (positional > 0).then(|| {
        format!(
            "in {}, an option refers to others by their place, so another order changes its meaning",
            count(positional, "question")
        )
    });
    let skipped = content.skipped.iter().map(|part| format!("line {}: {part}", part.line));
    Ok(Quiz {
        rows,
        skipped: skipped.collect(),
        notices: skew.into_iter().chain(warning).chain(content.notices).collect(),
        catch_alls,
    })
}

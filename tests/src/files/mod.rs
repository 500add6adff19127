//! Question files: each format through the library, and `anyorder data` through the binary.

mod cases;
mod columns;
mod command;
mod fuzz;
mod hub_sets;
mod json;
mod limits;
mod moodle;
mod pandas;
mod passages;
mod properties;
mod quiz;
mod samples;
mod tables;
mod unusable;
mod workbooks;
pub mod writing;
mod xml;

use anyorder_shared::format::{self, QuestionFile, Settings};
use serde_json::Value;

fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

#[track_caller]
fn read(file: impl AsRef<[u8]>) -> QuestionFile {
    let shown = String::from_utf8_lossy(&file.as_ref()[..file.as_ref().len().min(2000)]);
    format::read(file.as_ref(), &Settings::default()).expect(&shown)
}

fn examples(file: QuestionFile) -> Value {
    file.rows.iter().map(|row| serde_json::to_value(&row.example).unwrap()).collect()
}

#[track_caller]
fn rows(file: impl AsRef<[u8]>) -> Value {
    examples(read(file))
}

#[track_caller]
fn rows_with(file: impl AsRef<[u8]>, settings: &Settings) -> Value {
    examples(format::read(file.as_ref(), settings).unwrap())
}

/// The rows as they read once they are converted. An index into the first file means nothing there.
fn converted(mut rows: Value) -> Value {
    for row in rows.as_array_mut().unwrap() {
        row.as_object_mut().unwrap().remove("option_indices");
    }
    rows
}

/// The text of each question's right option.
fn right_options(file: &QuestionFile) -> Vec<&str> {
    let examples = file.rows.iter().map(|row| &row.example);
    examples.map(|own| own.question().options()[own.answer().unwrap()].as_str()).collect()
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(crate::support::checkout().join("tests/fixtures").join(name)).unwrap()
}

fn skipped(file: impl AsRef<[u8]>) -> Vec<(usize, &'static str)> {
    read(file).skipped.iter().map(|part| (part.line, part.reason)).collect()
}

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, cause: &str) {
    let shown = String::from_utf8_lossy(&file.as_ref()[..file.as_ref().len().min(200)]);
    let outcome = format::read(file.as_ref(), &Settings::default()).map(examples);
    let message = outcome.expect_err(&shown).to_string();
    assert!(message.contains(cause), "{shown}\n`{cause}` is not in: {message}");
}

/// One row of the file is skipped and reported, and under `strict` it fails the file.
#[track_caller]
fn assert_unusable(file: impl AsRef<[u8]>, line: usize, cause: &str) {
    let mut parts = read(&file).skipped;
    parts.retain(|part| part.cause.is_some());
    let [part] = &parts[..] else { panic!("{cause}: {parts:?}") };
    assert!(part.line == line && part.to_string().contains(cause), "{cause}: {part:?}");

    let outcome = format::read(file.as_ref(), &settings(|own| own.strict = true));
    let message = outcome.map(examples).expect_err(cause).to_string();
    assert_eq!(message, format!("line {line}: {}", part.cause.as_ref().unwrap()));
}

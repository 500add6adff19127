//! Question files: each format through the library, and `anyorder data` through the binary.

mod command;
mod fuzz;
mod hub_sets;
mod json;
mod limits;
mod moodle;
mod properties;
mod samples;
mod tables;
mod workbooks;
mod writing;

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

//! Question files. The format is recognised by content, never by the file's name.
//!
//! ```
//! use anyorder_shared::format::{self, Settings};
//!
//! let file = format::read(b"Is the Sun a star?,yes,no,A", &Settings::default())?;
//! assert_eq!(file.rows[0].example.answer(), Some(0));
//! # Ok::<(), anyorder_shared::Error>(())
//! ```

mod aiken;
mod census;
mod collector;
mod gift;
mod json;
mod key;
mod limits;
mod named;
#[cfg(feature = "binary-formats")]
mod parquet;
mod settings;
mod table;
mod text;
#[cfg(feature = "binary-formats")]
mod workbook;

use crate::{Error, Example, Result};
#[doc(hidden)] // For the trainer and the web app only.
pub use census::Census;
use collector::{Collector, Draft};
pub use limits::MAX_FILE_BYTES;
pub use settings::{Format, Numbers, Settings};

/// What a question file holds.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct QuestionFile {
    /// How it was read, in words for the user, such as `JSON Lines (ARC's layout)`.
    pub description: String,
    /// At least one.
    pub rows: Vec<Row>,
    /// What is no multiple-choice question with one right answer, such as a title or an essay.
    pub skipped: Vec<Skipped>,
    /// What was odd but could be read, for the user to see.
    pub notices: Vec<String>,
}

/// A question, and where it was found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Row {
    /// The line on which it starts, from 1. In a workbook or a parquet file, its row.
    pub line: usize,
    /// The question and its answer.
    pub example: Example,
}

/// A part of a file that gave no question.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Skipped {
    /// As in [`Row::line`].
    pub line: usize,
    /// What it is instead, such as `a true/false question`.
    pub reason: &'static str,
}

/// Why a row cannot be read. Its line is added later.
type Reason = String;

fn at(line: usize) -> impl Fn(Reason) -> Error {
    move |reason| Error::Row { line, reason }
}

/// Reads a file in any [`Format`]. Where it could be read in two ways, the error names the flag
/// that settles it; each flag has a field in [`Settings`].
pub fn read(bytes: &[u8], settings: &Settings) -> Result<QuestionFile> {
    limits::check_file(bytes.len())?;
    let mut found = Collector::new(settings);
    let format = match (settings.format, binary_format(bytes)) {
        // It says that a table has no header, which can be so of a workbook too.
        (Some(Format::Mmlu), Some(Format::Xlsx)) => Some(Format::Xlsx),
        (given, binary) => given.or(binary),
    };
    match format {
        #[cfg(feature = "binary-formats")]
        Some(Format::Xlsx) => guarded(|| workbook::read(bytes, &mut found))?,
        #[cfg(feature = "binary-formats")]
        Some(Format::Parquet) => guarded(|| parquet::read(bytes, &mut found))?,
        #[cfg(not(feature = "binary-formats"))]
        Some(Format::Xlsx | Format::Parquet) => {
            return Err(Error::Format(
                "only text formats are read here; paste the cells, or save them as CSV".into(),
            ));
        }
        given => {
            let text = text::decode(bytes, settings.encoding.as_deref(), &mut found.file.notices)?;
            match given.unwrap_or_else(|| text_format(&text, settings)) {
                Format::Json => json::read(&text, &mut found)?,
                Format::Aiken => aiken::read(&text, &mut found)?,
                Format::Gift => gift::read(&text, &mut found)?,
                _ => table::read_text(&text, &mut found)?,
            }
        }
    }
    found.finish()
}

/// Plain text, or the `text` column of a parquet file.
#[doc(hidden)] // For the trainer only.
pub fn read_prose(bytes: &[u8], notices: &mut Vec<String>) -> Result<String> {
    limits::check_file(bytes.len())?;
    #[cfg(feature = "binary-formats")]
    if binary_format(bytes) == Some(Format::Parquet) {
        return guarded(|| parquet::read_prose(bytes));
    }
    text::decode(bytes, None, notices).map(Into::into)
}

/// The crates that read the binary formats panic on some damaged files.
#[cfg(feature = "binary-formats")]
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(Error::Format("the file is damaged: it contradicts itself".into())))
}

fn binary_format(bytes: &[u8]) -> Option<Format> {
    match bytes {
        [b'P', b'K', 3, 4, ..] => Some(Format::Xlsx),
        // A question could start with these letters too, but no text has a zero.
        [b'P', b'A', b'R', b'1', rest @ ..] if rest.contains(&0) => Some(Format::Parquet),
        _ => None,
    }
}

/// A table's cells can hold what looks like any other format, so it is asked before Moodle's two.
fn text_format(text: &str, settings: &Settings) -> Format {
    let start = &text[..text.floor_char_boundary(limits::MAX_ROW_BYTES)];
    let is_table = || table::recognises(start, settings);
    match () {
        () if json::recognises(start) => Format::Json,
        () if is_table() => Format::Csv,
        () if aiken::recognises(start) => Format::Aiken,
        () if gift::recognises(start) => Format::Gift,
        () if json::comes_after_other_text(start) => Format::Json,
        () => Format::Csv,
    }
}

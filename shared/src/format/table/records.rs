//! From text to rows of cells.

use std::ops::Range;

use regex::Regex;

use crate::{Error, Result};

/// A row that is not blank. Its cells are trimmed, and the last is not empty.
pub struct Record {
    pub line: usize,
    pub cells: Vec<String>,
    span: Range<usize>,
}

impl Record {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

pub fn split(text: &str) -> Result<Vec<Record>> {
    let delimiter = delimiter(text);
    let records: Vec<_> = records(text, delimiter).collect();

    // The csv crate forgives any quoting, so one open quote would swallow the rows after it.
    let between = regex::escape(&char::from(delimiter).to_string());
    let cell = format!(r#"(?:"(?:[^"]|"")*" *| *(?:[^" {between}][^{between}]*)?)"#);
    let well_quoted =
        Regex::new(&format!("^{cell}(?:{between}{cell})*$")).expect("the pattern is fixed");
    match records.iter().find(|record| !well_quoted.is_match(text[record.span.clone()].trim_matches('\n'))) {
        None => Ok(records),
        Some(record) => Err(Error::Row {
            line: record.line,
            reason: "a quotation mark is out of place; a quoted cell begins and ends with one, with no space \
                     before it, and doubles those inside"
                .into(),
        }),
    }
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let next = move || {
        let (line, start) = (reader.position().line() as usize, reader.position().byte() as usize);
        // Reading valid text from memory, with rows of any length, cannot fail.
        let record = reader.records().next()?.ok()?;
        let blank_lines = text[start..].bytes().take_while(|&byte| byte == b'\n').count();
        let mut cells: Vec<_> = record.iter().map(|cell| cell.trim().to_owned()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        Some(Record {
            line: line + blank_lines,
            cells,
            span: start..reader.position().byte() as usize,
        })
    };
    std::iter::from_fn(next).filter(|record| !record.cells.is_empty())
}

/// The delimiter that splits most of the first rows into three cells or more, the last of them
/// short. Prose has commas too, but they do not set off an answer key.
fn delimiter(text: &str) -> u8 {
    let evidence = |&delimiter: &u8| {
        let rows: Vec<_> =
            records(text, delimiter).take(50).filter(|row| row.filled() >= 3).collect();
        let last_cells: usize =
            rows.iter().filter_map(|row| row.cells.last()).map(String::len).sum();
        (rows.len(), std::cmp::Reverse(last_cells))
    };
    [b'|', b';', b'\t', b','].into_iter().max_by_key(evidence).unwrap_or(b',')
}

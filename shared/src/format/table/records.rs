//! Splits delimited text into rows of cells.
//!
//! The csv crate is not used, because it forgives any quoting, so one open quote swallows the rows
//! after it, and it takes a quoted cell after `, ` for two cells.

use crate::Result;
use crate::format::text::is_blank;
use crate::format::{Reason, at, limits};

const MISPLACED_QUOTE: &str = "a quotation mark is out of place; a quoted cell begins and ends with one, and doubles those inside";

/// A row that is not blank. Its cells are trimmed, and the last is not empty.
#[derive(Default)]
pub struct Record {
    pub line: usize,
    pub cells: Vec<String>,
    /// How many empty cells followed the last.
    pub empty_at_end: usize,
    /// The index of each workbook cell whose text is not known, and the reason.
    pub faults: Vec<(usize, Reason)>,
}

impl Record {
    /// Makes a record without the empty cells at its end, or returns `None` if all are empty.
    pub fn new(line: usize, mut cells: Vec<String>) -> Option<Self> {
        let filled = cells.iter().rposition(|cell| !cell.is_empty())? + 1;
        let empty_at_end = cells.len() - filled;
        cells.truncate(filled);
        Some(Self { line, cells, empty_at_end, faults: Vec::new() })
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// An iterator over the rows of delimited text, which ends after the first error.
pub struct Records<'a> {
    rest: &'a str,
    line: usize,
    delimiter: char,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: char) -> Self {
        Self { rest: text, line: 1, delimiter }
    }

    fn row(&mut self) -> Result<Vec<String>, Reason> {
        let (before, mut cells) = (self.rest, Vec::new());
        // Spreadsheets pad rows far to the right, so only filled cells count towards the limit.
        let mut empty = 0;
        loop {
            let (cell, is_quoted) = self.cell()?;
            limits::check_row(before.len() - self.rest.len())?;
            match cell.trim_matches(is_blank) {
                "" => empty += 1,
                cell => {
                    limits::check_columns(cells.len() + empty + 1)?;
                    cells.resize(cells.len() + std::mem::take(&mut empty), String::new());
                    cells.push(if is_quoted { cell.replace("\"\"", "\"") } else { cell.into() });
                }
            }
            match self.rest.strip_prefix(self.delimiter) {
                Some(rest) => self.rest = rest,
                None => break,
            }
        }
        cells.resize(cells.len() + empty.min(2), String::new());
        self.rest = self.rest.strip_prefix('\n').unwrap_or(self.rest);
        self.line += before[..before.len() - self.rest.len()].matches('\n').count();
        Ok(cells)
    }

    /// Reads a cell up to the next delimiter or line end, and tells whether it was quoted.
    fn cell(&mut self) -> Result<(&'a str, bool), Reason> {
        let ends = [self.delimiter, '\n'];
        let unpadded = |text: &'a str| {
            text.trim_start_matches(|letter| is_blank(letter) && !ends.contains(&letter))
        };
        if let Some(inside) = unpadded(self.rest).strip_prefix('"') {
            let close = closing_quote(inside).ok_or(MISPLACED_QUOTE)?;
            let after = unpadded(&inside[close + 1..]);
            if after.is_empty() || after.starts_with(ends) {
                self.rest = after;
                return Ok((&inside[..close], true));
            }
            // As in `"Hamlet" is by whom?`, the marks may be part of the text, if no cell ends within them.
            if inside[..close].contains(ends) {
                return Err(MISPLACED_QUOTE.into());
            }
        }
        let (cell, rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        self.rest = rest;
        Ok((cell, false))
    }
}

fn closing_quote(inside: &str) -> Option<usize> {
    let mut from = 0;
    loop {
        let quote = from + inside[from..].find('"')?;
        if !inside[quote + 1..].starts_with('"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.is_empty() {
            let content = self.rest.trim_start_matches('\n');
            self.line += self.rest.len() - content.len();
            self.rest = content;
            let line = self.line;
            match self.row() {
                Ok(cells) => {
                    if let Some(record) = Record::new(line, cells) {
                        return Some(Ok(record));
                    }
                }
                Err(reason) => {
                    self.rest = "";
                    return Some(Err(at(line)(reason)));
                }
            }
        }
        None
    }
}

//! A place in a JSON text. Rows are parsed one at a time, so that each has a line and a limit.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use crate::format::text::is_blank;
use crate::format::{Reason, limits};

const BROKEN: &str = "not a whole JSON object";

#[derive(Clone)]
pub struct Cursor<'a> {
    rest: &'a str,
    offset: usize,
    line: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, offset: 0, line: 1 }
    }

    pub fn line(&self) -> usize {
        self.line
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Skips blanks, and returns the next character without consuming it.
    pub fn peek(&mut self) -> Option<char> {
        self.advance(self.rest.len() - self.rest.trim_start_matches(is_blank).len());
        self.rest.chars().next()
    }

    pub fn take(&mut self, mark: char) -> bool {
        self.take_word(mark.encode_utf8(&mut [0; 4]))
    }

    pub fn take_word(&mut self, word: &str) -> bool {
        let is_there = self.peek().is_some() && self.rest.starts_with(word);
        self.advance(if is_there { word.len() } else { 0 });
        is_there
    }

    pub fn expect(&mut self, mark: char) -> Result<(), Reason> {
        if self.take(mark) {
            return Ok(());
        }
        Err(match self.peek() {
            Some(other) => broken(&format!("expected `{mark}`, found `{other}`"), self.line),
            None => broken("the file ends", self.line),
        })
    }

    pub fn is_at_objects(&self) -> bool {
        let mut ahead = self.clone();
        ahead.take('[') && ahead.take('{')
    }

    pub fn value<T: DeserializeOwned>(&mut self) -> Result<T, Reason> {
        self.parse(limits::MAX_ROW_BYTES + 1)
    }

    /// Parses a value, which Python writes as `NaN` if it is missing.
    pub fn cell(&mut self) -> Result<Value, Reason> {
        if self.take_word("NaN") { Ok(Value::Null) } else { self.value() }
    }

    /// Leaves a broken row, for the next line that starts another. An indented `{` on a line of its
    /// own is a part of the broken row.
    pub fn pass_line(&mut self) {
        let rest = self.rest;
        let starts_row = |line: &str| {
            line.starts_with('{')
                || line.trim_start_matches([' ', '\t', '\u{feff}']).starts_with("{\"")
        };
        let mut starts = rest.match_indices('\n').map(|(end, _)| end + 1);
        self.advance(starts.find(|&start| starts_row(&rest[start..])).unwrap_or(rest.len()));
    }

    /// Skips a value and returns the offset after it. Nothing is kept, so its size has no limit.
    pub fn pass_value(&mut self) -> Result<usize, Reason> {
        self.parse::<IgnoredAny>(usize::MAX).map(|_| self.offset)
    }

    fn parse<T: DeserializeOwned>(&mut self, most_bytes: usize) -> Result<T, Reason> {
        self.peek();
        let window = &self.rest[..self.rest.ceil_char_boundary(most_bytes)];
        let mut values = serde_json::Deserializer::from_str(window).into_iter();
        let error = match values.next() {
            Some(Ok(value)) => {
                self.advance(values.byte_offset());
                return Ok(value);
            }
            Some(Err(error)) => error,
            None => return Err(broken("the file ends", self.line)),
        };
        if error.is_eof() && window.len() < self.rest.len() {
            limits::check_row(window.len())?;
        }
        let message = error.to_string();
        Err(match message.split(" at line ").next().unwrap_or_default() {
            "recursion limit exceeded" => limits::too_deep(),
            cause => broken(cause, self.line + error.line().saturating_sub(1)),
        })
    }

    fn advance(&mut self, bytes: usize) {
        let (passed, rest) = self.rest.split_at(bytes);
        self.line += passed.bytes().filter(|&byte| byte == b'\n').count();
        (self.rest, self.offset) = (rest, self.offset + bytes);
    }
}

fn broken(cause: &str, line: usize) -> Reason {
    format!("{BROKEN} ({cause}, on line {line})")
}

/// Whether a row failed by its syntax, and not by a limit.
pub fn is_broken(reason: &str) -> bool {
    reason.starts_with(BROKEN)
}

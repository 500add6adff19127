//! Reads JSON rows: one after another, in an array, or in an object's list, as BIG-bench has them.
//!
//! `cursor` walks the text a row at a time, and `named` works out what a row's fields mean.
//! `pandas` reads the layouts of `to_json` that have no list of objects.

mod cursor;
mod pandas;

use super::named::{Members, NamedRows};
use super::text::is_blank;
use super::{Collector, at, limits};
use crate::{Error, Result};
use cursor::Cursor;

/// What an object may call its list of rows.
const LISTS: [&str; 6] = ["examples", "questions", "quiz", "data", "items", "rows"];

pub fn recognises(text: &str) -> bool {
    let mut marks = text.chars().filter(|&letter| !is_blank(letter));
    matches!(
        [marks.next(), marks.next()],
        [Some('{'), Some('"')] | [Some('['), Some('{' | '[' | ']')]
    )
}

/// Whether JSON follows a comment or a Markdown fence. Reading it as JSON then gives an error that
/// names the offending line.
pub fn comes_after_other_text(text: &str) -> bool {
    text.starts_with("```json") || text.lines().take(5).any(recognises)
}

pub fn read(text: &str, collector: &mut Collector) -> Result<()> {
    let (mut cursor, mut rows) = (Cursor::new(text), NamedRows::default());
    if pandas::read(&cursor, &mut rows, collector)? {
        rows.describe("JSON from pandas", collector);
        return Ok(());
    }
    let mut container = "JSON Lines";
    while let Some(mark) = cursor.peek() {
        if mark == '[' {
            container = "JSON array";
            read_array(&mut cursor, &Vec::new(), &mut rows, collector)?;
            continue;
        }
        let (line, start) = (cursor.line(), cursor.clone());
        match object(&mut cursor, true) {
            Ok((members, None)) => rows.push(line, members, &Vec::new(), collector)?,
            Err(Error::Row { line, reason }) if cursor::is_broken(&reason) => {
                cursor = start;
                cursor.pass_line();
                collector.push(line, Err(reason))?;
            }
            Err(error) => return Err(error),
            Ok((file_fields, Some(mut list))) => {
                container = "JSON";
                read_array(&mut list, &file_fields, &mut rows, collector)?;
            }
        }
        cursor.take(',');
    }
    rows.describe(container, collector);
    Ok(())
}

fn read_array(
    cursor: &mut Cursor,
    file_fields: &Members,
    rows: &mut NamedRows,
    collector: &mut Collector,
) -> Result<()> {
    cursor.take('[');
    while !cursor.take(']') {
        if cursor.peek().is_none() {
            return Err(at(cursor.line())("the array has no end; is the file cut off?".into()));
        }
        let line = cursor.line();
        if cursor.peek() == Some('{') {
            rows.push(line, object(cursor, false)?.0, file_fields, collector)?;
        } else {
            cursor.cell().map_err(at(line))?;
            collector.push(line, Err("the row is not a JSON object".into()))?;
        }
        cursor.take(',');
    }
    Ok(())
}

/// Parses an object's members. With `may_hold_rows`, a list of rows inside it is skipped, and a
/// cursor at that list is returned.
fn object<'a>(
    cursor: &mut Cursor<'a>,
    may_hold_rows: bool,
) -> Result<(Members, Option<Cursor<'a>>)> {
    let (line, mut start) = (cursor.line(), cursor.offset());
    let (mut members, mut list) = (Vec::new(), None);
    let mut read = || {
        cursor.expect('{')?;
        while !cursor.take('}') {
            let name: String = cursor.value()?;
            cursor.expect(':')?;
            let is_list = may_hold_rows && LISTS.contains(&name.to_lowercase().as_str());
            if is_list && list.is_none() && cursor.is_at_objects() {
                let from = list.insert(cursor.clone()).offset();
                // This fails the file: if only a line were skipped, the rows after it would be
                // read without what stands beside their list.
                let end = cursor.pass_value().map_err(|reason| format!("in {name:?}: {reason}"))?;
                start += end - from;
            } else {
                members.push((name, cursor.cell()?));
            }
            limits::check_row(cursor.offset() - start)?;
            limits::check_columns(members.len())?;
            if cursor.peek() != Some('}') {
                cursor.expect(',')?;
            }
        }
        Ok(())
    };
    read().map_err(at(line))?;
    Ok((members, list))
}

//! Reads JSON rows: one after another, in an array, or in an object's list, as BIG-bench has them.
//!
//! `cursor` walks the text a row at a time, and `named` works out what a row's fields mean.

mod cursor;

use serde_json::Value;

use super::named::{Members, NamedRows};
use super::text::is_blank;
use super::{Collector, at, limits};
use crate::Result;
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
    let mut container = "JSON Lines";
    while let Some(mark) = cursor.peek() {
        if mark == '[' {
            container = "JSON array";
            read_array(&mut cursor, &Vec::new(), &mut rows, collector)?;
            continue;
        }
        let line = cursor.line();
        match object(&mut cursor, true)? {
            (members, None) => {
                collector.push(line, rows.draft(members, &Vec::new(), collector.settings))?
            }
            (file_fields, Some(mut list)) => {
                container = "JSON";
                read_array(&mut list, &file_fields, &mut rows, collector)?;
                rows.leave_unused(file_fields);
            }
        }
        cursor.take(',');
    }
    rows.describe(container, &mut collector.file);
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
        let (members, _) = object(cursor, false)?;
        collector.push(line, rows.draft(members, file_fields, collector.settings))?;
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
                start += list.insert(cursor.clone()).offset().abs_diff(cursor.pass_value()?);
            } else {
                // Python writes a missing value as `NaN`.
                members.push((
                    name,
                    if cursor.take_word("NaN") { Value::Null } else { cursor.value()? },
                ));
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

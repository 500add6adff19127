//! JSON: rows one after another, in an array, or in an object's list, as BIG-bench has them.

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

/// A comment or a Markdown fence may come first. It is then refused as the line that it is.
pub fn comes_after_other_text(text: &str) -> bool {
    text.starts_with("```json") || text.lines().take(5).any(recognises)
}

pub fn read(text: &str, found: &mut Collector) -> Result<()> {
    let (mut cursor, mut rows) = (Cursor::new(text), NamedRows::default());
    let mut container = "JSON Lines";
    while let Some(mark) = cursor.peek() {
        if mark == '[' {
            container = "JSON array";
            read_array(&mut cursor, &Vec::new(), &mut rows, found)?;
            continue;
        }
        let line = cursor.line();
        match object(&mut cursor, true)? {
            (members, None) => {
                found.push(line, rows.draft(members, &Vec::new(), found.settings))?
            }
            (around, Some(mut list)) => {
                container = "JSON";
                read_array(&mut list, &around, &mut rows, found)?;
                rows.leave_unused(around);
            }
        }
        cursor.take(',');
    }
    rows.describe(container, &mut found.file);
    Ok(())
}

fn read_array(
    cursor: &mut Cursor,
    around: &Members,
    rows: &mut NamedRows,
    found: &mut Collector,
) -> Result<()> {
    cursor.take('[');
    while !cursor.take(']') {
        if cursor.peek().is_none() {
            return Err(at(cursor.line())("the array has no end; is the file cut off?".into()));
        }
        let line = cursor.line();
        let (members, _) = object(cursor, false)?;
        found.push(line, rows.draft(members, around, found.settings))?;
        cursor.take(',');
    }
    Ok(())
}

/// With `may_hold_rows`, a list of them is passed over, and its start is returned.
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
                // Python writes a missing value so.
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

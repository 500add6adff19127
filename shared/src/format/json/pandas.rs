//! The layouts of pandas' `to_json` that are one object: by column, which is its default, by index,
//! and split. The text has one line, so a row is known by its number.

use serde_json::Value;

use super::cursor::Cursor;
use super::object;
use crate::Result;
use crate::format::named::{Columns, Members, NamedRows};
use crate::format::{Collector, Reason, at, limits};

/// Reads the text if it has one of these layouts, and tells whether it has.
pub fn read(start: &Cursor, rows: &mut NamedRows, collector: &mut Collector) -> Result<bool> {
    let Some(fields) = fields(start.clone()) else { return Ok(false) };
    let names = Vec::from_iter(fields.iter().map(|(name, _)| name.clone()));
    let field = |name: &str| fields.iter().find(|(own, _)| own == name).map(|(_, at)| at.clone());
    let mut number = 0;
    let mut push = |collector: &mut Collector, row: Result<Members, Reason>| {
        number += 1;
        rows.push(number, row.map_err(at(number))?, &Vec::new(), collector)
    };
    let data = field("data").filter(|data| !data.is_at_objects());
    if let (Some(mut columns), Some(mut data)) = (field("columns"), data) {
        let Ok(names) = columns.value::<Vec<Value>>() else { return Ok(false) };
        // pandas numbers the columns that have no name.
        let name = |own: &Value| own.as_str().map_or_else(|| own.to_string(), Into::into);
        let names: Vec<String> = names.iter().map(name).collect();
        limits::check_columns(names.len()).map_err(at(1))?;
        data.take('[');
        while !data.take(']') {
            push(collector, split_row(&mut data, &names))?;
            data.take(',');
        }
        return Ok(true);
    }
    let first_name = |(_, cursor): &(String, Cursor)| {
        let mut inside = cursor.clone();
        inside.take('{').then(|| inside.value::<String>().ok())?
    };
    let first = fields.first().and_then(first_name);
    let is_number = |name: Option<String>| name.is_some_and(|name| name.parse::<i64>().is_ok());
    // A column may lack its first cell.
    let is_numbered = fields.iter().all(|field| is_number(first_name(field)));
    if first.is_none() || !is_numbered && fields.iter().any(|field| first_name(field) != first) {
        return Ok(false);
    }
    if !is_numbered && !Columns::are_named_by(&names, collector.settings) {
        for (_, mut row) in fields {
            push(collector, Ok(object(&mut row, false)?.0))?;
        }
        return Ok(true);
    }
    limits::check_columns(fields.len()).map_err(at(1))?;
    let mut columns = fields;
    let longest = (0..columns.len()).rev().max_by_key(|&at| pass_cells(&mut columns[at].1.clone()));
    for (_, cursor) in &mut columns {
        cursor.take('{');
    }
    while columns.iter_mut().any(|(_, cursor)| cursor.peek() != Some('}')) {
        push(collector, next_row(&mut columns, longest.unwrap_or(0)))?;
    }
    Ok(true)
}

/// If the text is one object of objects and lists, each name in it with a cursor at its value.
fn fields(mut cursor: Cursor) -> Option<Vec<(String, Cursor)>> {
    let mut fields = Vec::new();
    cursor.expect('{').ok()?;
    while !cursor.take('}') {
        let name = cursor.value().ok().filter(|_| cursor.take(':'))?;
        cursor.peek().filter(|mark| "{[".contains(*mark) && fields.len() < limits::MAX_ROWS)?;
        fields.push((name, cursor.clone()));
        if cursor.pass_value().is_err() {
            pass_cells(&mut cursor)?;
        }
        cursor.take(',');
    }
    cursor.peek().is_none().then_some(fields)
}

/// Passes an object whose values may be Python's `NaN`, and counts them.
fn pass_cells(cursor: &mut Cursor) -> Option<usize> {
    let mut count = 0;
    cursor.expect('{').ok()?;
    while !cursor.take('}') {
        cursor.value::<String>().ok().filter(|_| cursor.take(':'))?;
        if !cursor.take_word("NaN") {
            cursor.pass_value().ok()?;
        }
        cursor.take(',');
        count += 1;
    }
    Some(count)
}

/// Takes a list of cells, which has one for each of `names`.
fn split_row(data: &mut Cursor, names: &[String]) -> Result<Members, Reason> {
    let cells: Vec<Value> = data.value()?;
    if cells.len() != names.len() {
        return Err(format!("the row has {} values for {} columns", cells.len(), names.len()));
    }
    Ok(names.iter().cloned().zip(cells).collect())
}

/// Takes the next row of the column `longest` from each column. A cell that is left out is null.
fn next_row(columns: &mut [(String, Cursor)], longest: usize) -> Result<Members, Reason> {
    let index = columns[longest].1.clone().value::<String>().ok();
    let (mut row, mut bytes) = (Members::new(), 0);
    for (name, cursor) in columns {
        if index.is_none() && cursor.peek() != Some('}') {
            return Err(format!("the column {name:?} does not have the same rows as the others"));
        }
        let (start, mut ahead) = (cursor.offset(), cursor.clone());
        let mut cell = Value::Null;
        if index.is_some() && ahead.value::<String>().ok() == index {
            ahead.expect(':')?;
            cell = ahead.cell()?;
            ahead.take(',');
            *cursor = ahead;
        }
        row.push((name.clone(), cell));
        bytes += cursor.offset() - start;
        limits::check_row(bytes)?;
    }
    Ok(row)
}

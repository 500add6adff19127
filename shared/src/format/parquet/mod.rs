//! Reads parquet files. `size` first checks that the file unpacks to no more than the limits, and
//! each record is then read as a JSON object would be.

mod group;
mod size;

use std::sync::Arc;

use bytes::Bytes;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::reader::RowGroupReader;
use parquet::record::{Field, Row};
use serde_json::Value;

use super::named::{Members, NamedRows};
use super::text::with_line_feeds;
use super::{Collector, Reason, at, limits};
use crate::{Error, Result};
use group::RowGroup;

pub fn read(bytes: &[u8], collector: &mut Collector) -> Result<()> {
    let mut rows = NamedRows::default();
    for_each_record(bytes, |number, members| rows.push(number, members, &Vec::new(), collector))?;
    rows.describe("parquet", collector);
    Ok(())
}

/// Joins the `text` column into one string, with a line end after each record.
pub fn read_prose(bytes: &[u8]) -> Result<String> {
    let mut prose = String::new();
    for_each_record(bytes, |_, members| {
        let text = members.iter().find(|(name, _)| name == "text");
        let (_, text) = text.ok_or(Error::Format("the file has no column \"text\"".into()))?;
        prose.extend([text.as_str().unwrap_or_default(), "\n"]);
        Ok(())
    })?;
    Ok(prose)
}

fn for_each_record(bytes: &[u8], mut take: impl FnMut(usize, Members) -> Result<()>) -> Result<()> {
    let file = Arc::new(size::SizeCheckedFile(Bytes::copy_from_slice(bytes)));
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&*file).map_err(damaged)?;
    let group = |metadata| RowGroup { file: file.clone(), metadata };
    let groups = Vec::from_iter(metadata.row_groups().iter().map(group));
    size::check(&groups)?;
    let mut numbers = 1..;
    for group in &groups {
        for (row, number) in group.get_row_iter(None).map_err(damaged)?.zip(&mut numbers) {
            limits::check_rows(number)?;
            let row = row.map_err(damaged)?;
            limits::check_columns(row.len()).map_err(at(number))?;
            take(number, members(&row, &mut 0).map_err(at(number))?)?;
        }
    }
    Ok(())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Format(format!("the parquet file is damaged, cut off or of an unusual kind ({cause})"))
}

/// Converts a record's fields to JSON values. `bytes` counts the size of the row so far.
fn members(row: &Row, bytes: &mut usize) -> Result<Members, Reason> {
    row.get_column_iter().map(|(name, field)| Ok((name.clone(), value(field, bytes)?))).collect()
}

fn value(field: &Field, bytes: &mut usize) -> Result<Value, Reason> {
    *bytes += 1 + if let Field::Str(text) = field { text.len() } else { 0 };
    limits::check_row(*bytes)?;
    Ok(match field {
        Field::Null => Value::Null,
        Field::Str(text) => with_line_feeds(text.into()).into(),
        Field::Group(row) => members(row, bytes)?.into_iter().collect(),
        Field::ListInternal(list) => {
            list.elements().iter().map(|element| value(element, bytes)).collect::<Result<_, _>>()?
        }
        Field::MapInternal(map) => {
            let entry = |(name, item): &(Field, Field)| {
                let name = value(name, bytes)?;
                Ok((
                    name.as_str().map_or_else(|| name.to_string(), Into::into),
                    value(item, bytes)?,
                ))
            };
            map.entries().iter().map(entry).collect::<Result<_, Reason>>()?
        }
        Field::Float(number) => number.to_string().parse::<f64>().ok().into(),
        Field::Double(number) => (*number).into(),
        Field::Bool(truth) => (*truth).into(),
        Field::Byte(number) => (*number).into(),
        Field::Short(number) => (*number).into(),
        Field::Int(number) => (*number).into(),
        Field::Long(number) => (*number).into(),
        Field::UByte(number) => (*number).into(),
        Field::UShort(number) => (*number).into(),
        Field::UInt(number) => (*number).into(),
        Field::ULong(number) => (*number).into(),
        // Pictures, dates and the like are no text, and so are refused if they are used.
        _ => Value::Object(Default::default()),
    })
}

//! How much a file may hold. Together these keep any reading, or its refusal, under 1 GB.

use super::Reason;
use crate::{Error, Result};

const MB: usize = 1_000_000;

/// The largest question file. It also bounds what a workbook or a parquet file unpacks to.
pub const MAX_FILE_BYTES: usize = 200 * MB;
pub const MAX_ROW_BYTES: usize = MB;
pub const MAX_ROWS: usize = 1_000_000;
pub const MAX_COLUMNS: usize = 512;
/// How deep a row may nest. It is serde_json's limit, which the other formats adopt.
const MAX_DEPTH: usize = 128;
/// What a file's questions may take in memory.
pub const MAX_HELD_BYTES: usize = 300 * MB;

pub fn check_file(bytes: usize) -> Result<()> {
    check_whole(bytes, MAX_FILE_BYTES, "the file is larger than")
}

#[cfg(feature = "binary-formats")]
pub fn check_unpacked(bytes: usize) -> Result<()> {
    check_whole(bytes, MAX_FILE_BYTES, "the file unpacks to more than")
}

pub fn check_held(bytes: usize) -> Result<()> {
    check_whole(bytes, MAX_HELD_BYTES, "in memory, the questions take more than")
}

fn check_whole(bytes: usize, limit: usize, excess: &str) -> Result<()> {
    if bytes > limit {
        return Err(too_much(&format!("{excess} the limit of {} MB", limit / MB)));
    }
    Ok(())
}

pub fn check_rows(rows: usize) -> Result<()> {
    if rows > MAX_ROWS {
        return Err(too_much(&format!("the file has more than the limit of {MAX_ROWS} rows")));
    }
    Ok(())
}

pub fn too_much(excess: &str) -> Error {
    Error::Format(format!("{excess}; split it into several files"))
}

pub fn check_row(bytes: usize) -> Result<(), Reason> {
    if bytes > MAX_ROW_BYTES {
        return Err(format!("the row is larger than the limit of {} MB", MAX_ROW_BYTES / MB));
    }
    Ok(())
}

pub fn check_columns(columns: usize) -> Result<(), Reason> {
    if columns > MAX_COLUMNS {
        return Err(format!("the row has more than the limit of {MAX_COLUMNS} columns"));
    }
    Ok(())
}

pub fn check_depth(depth: usize) -> Result<(), Reason> {
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    Ok(())
}

pub fn too_deep() -> Reason {
    format!("the row is nested deeper than the limit of {MAX_DEPTH}")
}

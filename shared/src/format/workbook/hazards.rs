//! What a workbook shows otherwise than its cells' values, and calamine does not tell.

use std::io::{Cursor, Read};

use regex::bytes::{Captures, Regex};
use zip::ZipArchive;

use super::damaged;
use crate::Result;

struct Hazard {
    /// In the XML of a sheet, or of the shared strings.
    pattern: &'static str,
    is_real: fn(&Captures) -> bool,
    /// `$1` is the pattern's first group.
    notice: &'static str,
}

const HAZARDS: [Hazard; 4] = [
    Hazard {
        pattern: r#"<vertAlign val="su"#,
        is_real: |_| true,
        notice: "the workbook has raised or lowered text, which reads as plain, so that 10² is 102; \
                 type it as characters such as ², or as 10^2",
    },
    Hazard {
        pattern: r#"<c r="([A-Z0-9]+)"([^>]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"#,
        // A formula may give an empty text.
        is_real: |found| !String::from_utf8_lossy(&found[2]).contains(r#"t="str""#),
        notice: "formulas such as that in $1 were never computed, and read as empty; open the \
                 workbook in a spreadsheet program and save it",
    },
    Hazard {
        pattern: r#"<row r="([0-9]+)"[^>]* hidden="(?:1|true)""#,
        is_real: |_| true,
        notice: "hidden rows such as row $1 are read too",
    },
    Hazard {
        pattern: r#"<mergeCell ref="([A-Z]+([0-9]+):[A-Z]+([0-9]+))""#,
        is_real: |found| found[2] != found[3],
        notice: "merged cells such as $1 count for their first row only",
    },
];

/// Of any sheet. The workbook's size must have been checked.
pub fn notices(bytes: &[u8]) -> Result<Vec<String>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut left: Vec<_> = (HAZARDS.iter())
        .map(|hazard| (hazard, Regex::new(hazard.pattern).expect("the pattern is fixed")))
        .collect();
    let mut notices = Vec::new();
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        if !name.contains("worksheets/") && !name.ends_with("sharedstrings.xml") {
            continue;
        }
        let mut xml = Vec::new();
        part.read_to_end(&mut xml).map_err(damaged)?;
        left.retain(|(hazard, pattern)| {
            let Some(found) = pattern.captures_iter(&xml).find(hazard.is_real) else { return true };
            let mut notice = Vec::new();
            found.expand(hazard.notice.as_bytes(), &mut notice);
            notices.push(String::from_utf8_lossy(&notice).into());
            false
        });
    }
    Ok(notices)
}

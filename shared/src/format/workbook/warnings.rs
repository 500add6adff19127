//! Warns where a workbook looks different from its cells' values, which calamine does not report.

use std::io::{Cursor, Read};

use regex::bytes::{Captures, Regex};
use zip::ZipArchive;

use super::damaged;
use crate::Result;

struct WarningRule {
    /// A regular expression for the XML of a sheet or of the shared strings.
    pattern: &'static str,
    applies: fn(&Captures) -> bool,
    /// The notice for the user, in which `$1` stands for the pattern's first group.
    notice: &'static str,
}

const RULES: [WarningRule; 4] = [
    WarningRule {
        pattern: r#"<vertAlign val="su"#,
        applies: |_| true,
        notice: "the workbook has raised or lowered text, which reads as plain, so that 10² is 102; \
                 type it as characters such as ², or as 10^2",
    },
    WarningRule {
        pattern: r#"<c r="([A-Z0-9]+)"([^>]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"#,
        // A formula may give an empty text.
        applies: |found| !String::from_utf8_lossy(&found[2]).contains(r#"t="str""#),
        notice: "formulas such as that in $1 were never computed, and read as empty; open the \
                 workbook in a spreadsheet program and save it",
    },
    WarningRule {
        pattern: r#"<row r="([0-9]+)"[^>]* hidden="(?:1|true)""#,
        applies: |_| true,
        notice: "hidden rows such as row $1 are read too",
    },
    WarningRule {
        pattern: r#"<mergeCell ref="([A-Z]+([0-9]+):[A-Z]+([0-9]+))""#,
        applies: |found| found[2] != found[3],
        notice: "merged cells such as $1 count for their first row only",
    },
];

/// Returns a notice for each rule that any sheet matches. The workbook's size must have been
/// checked.
pub fn notices(bytes: &[u8]) -> Result<Vec<String>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut left: Vec<_> = (RULES.iter())
        .map(|rule| (rule, Regex::new(rule.pattern).expect("the pattern is fixed")))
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
        left.retain(|(rule, pattern)| {
            let Some(found) = pattern.captures_iter(&xml).find(rule.applies) else { return true };
            let mut notice = Vec::new();
            found.expand(rule.notice.as_bytes(), &mut notice);
            notices.push(String::from_utf8_lossy(&notice).into());
            false
        });
    }
    Ok(notices)
}

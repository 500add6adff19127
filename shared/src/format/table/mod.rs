//! Delimited text. Without a header it is MMLU's layout: the question, the options, the answer.

mod header;
mod records;

use std::collections::BTreeMap;

use super::{Draft, QuestionFile, Reason, key};
use crate::{Error, Result};
use header::Header;
use records::Record;

pub fn read(text: &str, file: &mut QuestionFile) -> Result<()> {
    let records = records::split(text)?;
    let (titles, rows) =
        records.split_at(records.iter().take_while(|row| row.filled() == 1).count());
    let Some(first) = rows.first() else {
        return match titles {
            [] => Ok(()),
            _ => Err(Error::Format(
                "the file is neither JSON Lines nor a table of question, options and answer".into(),
            )),
        };
    };
    file.notices
        .extend(titles.iter().map(|title| format!("line {}: skipped as a title", title.line)));

    if Header::recognises(&first.cells) {
        let header = Header::parse(&first.cells, &mut file.notices)
            .map_err(|reason| Error::Row { line: first.line, reason })?;
        rows[1..].iter().try_for_each(|row| file.push(row.line, header.draft(&row.cells)))?;
        file.notices.extend(header.doubt_about_numbering(&rows[1..]));
        return Ok(());
    }
    let usual = usual_width(rows);
    rows.iter().try_for_each(|row| file.push(row.line, by_position(&row.cells, usual)))
}

/// Of equally common widths, the smallest: a stray delimiter only ever adds a cell.
fn usual_width(rows: &[Record]) -> usize {
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_default() += 1);
    counts.into_iter().rev().max_by_key(|&(_, count)| count).map_or(0, |(width, _)| width)
}

fn by_position(cells: &[String], usual_width: usize) -> Result<Draft, Reason> {
    const LAYOUT: &str = "without a header, a row is the question, its options and the answer";
    let [question, options @ .., key] = cells else {
        return Err(format!("this row has a single cell; {LAYOUT}"));
    };
    if options.is_empty() {
        return Err(format!("this row has only two cells; {LAYOUT}"));
    }
    if question.parse::<u64>().is_ok() {
        return Err(format!("the first cell is the number {question}; {LAYOUT}"));
    }
    let mut draft =
        Draft { question: question.clone(), options: options.to_vec(), ..Draft::default() };
    if cells.len() != usual_width {
        draft.notices.push(format!(
            "read as {} options and an answer, where most rows have {}; look for a stray delimiter or a missing answer",
            options.len(),
            usual_width.saturating_sub(2)
        ));
    }
    draft
        .with_key(key, &key::letters(options.len()))
        .map_err(|reason| format!("{reason}; {LAYOUT}"))
}

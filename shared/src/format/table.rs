//! Delimited text. Without a header it is MMLU's layout: the question, the options, the answer.

use super::{Draft, QuestionFile, Reason, key};
use crate::{Error, Result};

/// A question, two options and an answer; or, under a header, no answer.
const MIN_CELLS: usize = 3;

struct Record {
    line: usize,
    cells: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Question,
    Option,
    Answer,
    Id,
    Subject,
    /// Under an empty heading, where a row must have nothing.
    Unnamed,
}

pub fn read(text: &str, file: &mut QuestionFile) -> Result<()> {
    let mut records = records(text, delimiter(text)).peekable();
    let mut titles = Vec::new();
    while let Some(title) = records.next_if(|record| record.filled() == 1) {
        titles.push(title.line);
    }
    if records.peek().is_none() && !titles.is_empty() {
        return Err(Error::Format(
            "the file is neither JSON Lines nor a table of question, options and answer".into(),
        ));
    }
    file.notices.extend(titles.iter().map(|line| format!("line {line}: skipped as a title")));

    let is_header = |record: &Record| {
        record.cells.iter().any(|cell| cell.eq_ignore_ascii_case("question"))
            && record.cells.iter().filter(|cell| column(cell).is_some()).count() >= MIN_CELLS
    };
    match records.next_if(is_header) {
        Some(header) => {
            let columns = header_columns(&header.cells)
                .map_err(|reason| Error::Row { line: header.line, reason })?;
            let labels = option_labels(&header.cells, &columns);
            records.try_for_each(|record| {
                file.push(record.line, under_header(record.cells, &columns, &labels))
            })
        }
        None => records.try_for_each(|record| file.push(record.line, by_position(record.cells))),
    }
}

impl Record {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// The rows that are not blank, with their cells trimmed.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    // Reading valid text from memory, with rows of any length, cannot fail.
    let found = reader.into_records().flatten().map(|record| {
        let (line, offset) =
            record.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        let blank_lines =
            text.as_bytes()[offset..].iter().take_while(|&&byte| byte == b'\n').count();
        Record {
            line: line + blank_lines,
            cells: record.iter().map(|cell| cell.trim().to_owned()).collect(),
        }
    });
    found.filter(|record| record.filled() > 0)
}

/// The delimiter that splits most of the first rows into enough cells, the last of them short.
/// Prose has commas too, but they do not set off an answer key.
fn delimiter(text: &str) -> u8 {
    let evidence = |&delimiter: &u8| {
        let rows: Vec<_> =
            records(text, delimiter).take(50).filter(|row| row.filled() >= MIN_CELLS).collect();
        let last_cells =
            rows.iter().filter_map(|row| row.cells.iter().rfind(|cell| !cell.is_empty()));
        (rows.len(), std::cmp::Reverse(last_cells.map(String::len).sum::<usize>()))
    };
    [b'|', b';', b'\t', b','].into_iter().max_by_key(evidence).unwrap_or(b',')
}

fn by_position(mut cells: Vec<String>) -> Result<Draft, Reason> {
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    let [question, options @ .., key] = &cells[..] else {
        return Err(
            "a row needs a question, its options and an answer, and this one has a single cell"
                .into(),
        );
    };
    let draft = Draft { question: question.clone(), options: options.to_vec(), ..Draft::default() };
    draft.with_key(key, &key::letters(options.len())).map_err(|reason| {
        format!("{reason}. Without a header, a row is the question, its options and the answer")
    })
}

/// `A`, `Option A` and `choice_1` all label an option.
fn option_label(heading: &str) -> Option<String> {
    let heading = heading.to_uppercase();
    let label =
        ["OPTION", "CHOICE"].iter().find_map(|word| heading.strip_prefix(word)).unwrap_or(&heading);
    let label = label.trim_start_matches([' ', '_', '-']);
    let is_letter = label.len() == 1 && label.chars().all(|letter| letter.is_ascii_alphabetic());
    (is_letter || label.parse::<u8>().is_ok()).then(|| label.to_owned())
}

fn column(heading: &str) -> Option<Column> {
    match heading.to_lowercase().as_str() {
        "question" => Some(Column::Question),
        "answer" => Some(Column::Answer),
        "id" => Some(Column::Id),
        "subject" => Some(Column::Subject),
        "" => Some(Column::Unnamed),
        _ => option_label(heading).map(|_| Column::Option),
    }
}

fn header_columns(headings: &[String]) -> Result<Vec<Column>, Reason> {
    let mut columns = Vec::new();
    for heading in headings {
        let column = column(heading).ok_or_else(|| {
            format!("the column {heading:?} is not one of question, A, B, C and so on, answer, id and subject")
        })?;
        if columns.contains(&column) && ![Column::Option, Column::Unnamed].contains(&column) {
            return Err(format!("there is more than one column {heading:?}"));
        }
        columns.push(column);
    }
    Ok(columns)
}

fn option_labels(headings: &[String], columns: &[Column]) -> Vec<String> {
    let options = headings.iter().zip(columns).filter(|&(_, &column)| column == Column::Option);
    options.filter_map(|(heading, _)| option_label(heading)).collect()
}

fn under_header(
    mut cells: Vec<String>,
    columns: &[Column],
    labels: &[String],
) -> Result<Draft, Reason> {
    cells.resize(cells.len().max(columns.len()), String::new());
    let (mut draft, mut key) = (Draft::default(), String::new());
    for (index, cell) in cells.into_iter().enumerate() {
        match columns.get(index).unwrap_or(&Column::Unnamed) {
            Column::Option => draft.options.push(cell),
            _ if cell.is_empty() => {}
            Column::Question => draft.question = cell,
            Column::Answer => key = cell,
            Column::Id => draft.id = Some(cell.into()),
            Column::Subject => draft.subject = Some(cell),
            Column::Unnamed => {
                return Err(format!(
                    "the cell {cell:?} is in column {}, which has no heading",
                    index + 1
                ));
            }
        }
    }
    draft.with_key(&key, labels)
}

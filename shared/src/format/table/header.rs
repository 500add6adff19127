//! Tables whose first row names the columns.

use super::records::Record;
use crate::format::{Draft, Reason, key};

pub struct Header {
    columns: Vec<Column>,
    /// One per option column.
    labels: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Question,
    Option,
    Answer,
    Id,
    Subject,
    Ignored,
}

impl Header {
    pub fn recognises(cells: &[String]) -> bool {
        let count = |wanted| cells.iter().filter(|cell| column(cell) == wanted).count();
        let [question, answer, options] =
            [Column::Question, Column::Answer, Column::Option].map(count);
        // Two words of a header among a first question's options do not make it one.
        let ends_in_key = cells.last().is_some_and(|cell| cell.len() == 1) && options == 1;
        (question + answer == 2 && !ends_in_key) || (question + answer > 0 && options >= 2)
    }

    pub fn parse(headings: &[String], notices: &mut Vec<String>) -> Result<Self, Reason> {
        let mut header = Self { columns: Vec::new(), labels: Vec::new() };
        for heading in headings {
            let column = column(heading);
            match column {
                Column::Option => header.labels.extend(option_label(heading)),
                Column::Ignored => notices.push(format!("the column {heading:?} is not used")),
                _ if header.columns.contains(&column) => {
                    return Err(format!("there is more than one column {heading:?}"));
                }
                _ => {}
            }
            header.columns.push(column);
        }
        if !header.columns.contains(&Column::Question) {
            return Err("the header has no column named \"question\"".into());
        }
        let count = header.labels.len();
        let numbers =
            |first: usize| (first..first + count).map(|number| number.to_string()).collect();
        let is_complete = |run: &Vec<String>| {
            run.len() == count && run.iter().all(|label| header.labels.contains(label))
        };
        if count < 2 || ![key::letters(count), numbers(0), numbers(1)].iter().any(is_complete) {
            return Err(format!(
                "the option columns must be named A, B, C and so on, or be numbered; found: {}",
                header.labels.join(", ")
            ));
        }
        Ok(header)
    }

    pub fn draft(&self, cells: &[String]) -> Result<Draft, Reason> {
        if let Some(extra) = cells.get(self.columns.len()..).and_then(<[String]>::last) {
            return Err(format!(
                "the cell {extra:?} is in column {}, which has no heading",
                cells.len()
            ));
        }
        let (mut draft, mut key) = (Draft::default(), String::new());
        for (index, column) in self.columns.iter().enumerate() {
            let cell = cells.get(index).cloned().unwrap_or_default();
            match column {
                Column::Option => draft.options.push(cell),
                _ if cell.is_empty() => {}
                Column::Question => draft.question = cell,
                Column::Answer => key = cell,
                Column::Id => draft.id = Some(cell.into()),
                Column::Subject => draft.subject = Some(cell),
                Column::Ignored => {}
            }
        }
        draft.with_key(&key, &self.labels)
    }

    /// Under `option1` to `option4`, answers of 1 to 3 might as well be counted from 0.
    pub fn doubt_about_numbering(&self, rows: &[Record]) -> Option<String> {
        let column = self.columns.iter().position(|&column| column == Column::Answer)?;
        let highest =
            rows.iter().filter_map(|row| row.cells.get(column)?.parse::<usize>().ok()).max()?;
        let counts_from_one = self.labels.contains(&self.labels.len().to_string());
        (counts_from_one && highest < self.labels.len()).then(|| {
            "the answers were read as the option columns' numbers, which start at 1".into()
        })
    }
}

fn column(heading: &str) -> Column {
    match heading.to_lowercase().as_str() {
        "question" => Column::Question,
        "answer" => Column::Answer,
        "id" => Column::Id,
        "subject" => Column::Subject,
        _ if option_label(heading).is_some() => Column::Option,
        _ => Column::Ignored,
    }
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

//! A table without a header is laid out as MMLU is: the question, its options, the answer.

use std::collections::BTreeMap;

use super::Record;
use crate::format::{Collector, Draft, Reason, key};

const LAYOUT: &str = "without a header, a row is the question, its options and the answer, and \
                      `--question-column` names an unusual header";

pub struct Headerless {
    /// The number of empty columns to the left of the table.
    margin: usize,
    /// How many questions have each number of options.
    widths: BTreeMap<usize, usize>,
}

/// Whether the last cell could be the answer to the others.
pub fn ends_in_key(row: &Record) -> bool {
    let [_, options @ .., last] = &row.cells[..] else { return false };
    let is_label = |label: &String| label.eq_ignore_ascii_case(key::bare(last));
    let is_number =
        key::whole_number(last).is_some_and(|number| usize::from(number) <= options.len());
    options.len() >= 2
        && (is_number || options.contains(last) || key::letters(options.len()).iter().any(is_label))
}

impl Headerless {
    pub fn new(first: &[Record]) -> Self {
        let margin = |row: &Record| row.cells.iter().take_while(|cell| cell.is_empty()).count();
        Self { margin: first.iter().map(margin).min().unwrap_or(0), widths: BTreeMap::new() }
    }

    /// A column of ids, subjects or points would shift every row, and each would still read.
    pub fn check_for_extra_column(&self, first: &[Record]) -> Result<(), Reason> {
        let rows: Vec<_> = first
            .iter()
            .map(|row| &row.cells[self.margin..])
            .filter(|cells| cells.len() > 4)
            .collect();
        let all = |is_so: &dyn Fn(&[String]) -> bool| {
            2 * rows.len() > first.len() && rows.iter().all(|cells| is_so(cells))
        };
        let is_id = |cell: &str| {
            !cell.contains(' ')
                && cell.ends_with(|letter: char| letter.is_ascii_digit())
                && cell.starts_with(char::is_alphabetic)
        };
        let asks = |cell: &String| cell.ends_with(['?', ':']);
        let asks_second = |cells: &[String]| {
            cells.iter().enumerate().all(|(index, cell)| asks(cell) == (index == 1))
        };
        let ends_in_points = |cells: &[String]| {
            let [_, options @ .., key, points] = cells else { return false };
            let is_letter = |cell| key::letters(options.len()).contains(cell);
            is_letter(key) && !options.iter().any(is_letter) && key::whole_number(points).is_some()
        };
        let extra = match () {
            () if all(&|cells| is_id(&cells[0]) || asks_second(cells)) => "before the question",
            () if all(&ends_in_points) => "after the answer",
            () => return Ok(()),
        };
        Err(format!(
            "there seems to be a column {extra}; add a header such as `id,question,A,B,answer,points`, or give `--format mmlu` if there is none"
        ))
    }

    pub fn draft(&mut self, mut row: Record) -> Result<Draft, Reason> {
        if let Some((_, fault)) = row.faults.pop() {
            return Err(fault);
        }
        if row.cells.drain(..self.margin.min(row.cells.len())).any(|cell| !cell.is_empty()) {
            return Err(format!("this row starts further left than those before it; {LAYOUT}"));
        }
        let lacks_answer = row.empty_at_end == 1 && !ends_in_key(&row) && !has_key_form(&row);
        row.cells.extend(lacks_answer.then(String::new));
        let [question, options @ .., key] = &row.cells[..] else { return Err(LAYOUT.into()) };
        if options.len() < 2 {
            return Err(format!("this row has only {} cells; {LAYOUT}", row.cells.len()));
        }
        if question.trim_end_matches(['.', ')']).parse::<u64>().is_ok() {
            return Err(format!("the first cell is the number {question}; {LAYOUT}"));
        }
        *self.widths.entry(options.len()).or_default() += 1;
        let mut draft = Draft::new(question.clone(), options.to_vec()).unlabelled();
        draft
            .notices
            .extend(lacks_answer.then(|| "the last cell is empty, so there is no answer".into()));
        draft
            .with_key(key, &key::letters(options.len()))
            .map_err(|reason| format!("{reason}; {LAYOUT}"))
    }

    pub fn notice_odd_widths(self, collector: &mut Collector) {
        // Of equally common widths the smallest wins, since a stray delimiter only ever adds a
        // cell.
        let usual = self.widths.into_iter().rev().max_by_key(|&(_, count)| count);
        let usual = usual.map_or(0, |(width, _)| width);
        for draft in collector.drafts().filter(|draft| draft.options.len() != usual) {
            draft.notices.push(format!(
                "read as {} options and an answer, where most rows have {usual}; look for a stray delimiter",
                draft.options.len(),
            ));
        }
    }
}

/// A capital letter beyond the options is more likely a wrong key than an option.
fn has_key_form(row: &Record) -> bool {
    row.cells.last().is_some_and(|last| matches!(key::bare(last).as_bytes(), [b'A'..=b'Z']))
}

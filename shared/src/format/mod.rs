//! Question files. The format is recognised by content, never by the file's name.

mod json_lines;
mod key;
mod table;
mod text;

use crate::question::check_answer;
use crate::{Error, Example, Question, Result};
#[doc(hidden)] // For the trainer only.
pub use text::decode;

/// What a question file holds.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct QuestionFile {
    pub rows: Vec<Row>,
    /// What was odd but could be read, for the user to see.
    pub notices: Vec<String>,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Row {
    /// The line of the file on which the row starts, from 1.
    pub line: usize,
    pub example: Example,
}

/// Reads anyorder's JSON Lines, ARC's and CommonsenseQA's JSON Lines, or MMLU's CSV.
pub fn read(bytes: &[u8]) -> Result<QuestionFile> {
    let mut file = QuestionFile::default();
    let text = decode(bytes, &mut file.notices)?;
    if json_lines::recognises(&text) {
        json_lines::read(&text, &mut file)?;
    } else {
        table::read(&text, &mut file)?;
    }
    if file.rows.is_empty() {
        return Err(Error::Format("the file has no questions".into()));
    }
    Ok(file)
}

/// A row as a format found it.
#[derive(Default)]
struct Draft {
    id: Option<serde_json::Value>,
    subject: Option<String>,
    question: String,
    options: Vec<String>,
    answer: Option<usize>,
    notices: Vec<String>,
}

/// Why a row cannot be read. The line is added in one place.
type Reason = String;

impl QuestionFile {
    fn push(&mut self, line: usize, draft: Result<Draft, Reason>) -> Result<()> {
        let mut notices = Vec::new();
        let example = draft.and_then(|draft| draft.finish(&mut notices));
        self.rows
            .push(Row { line, example: example.map_err(|reason| Error::Row { line, reason })? });
        self.notices.extend(notices.iter().map(|notice| format!("line {line}: {notice}")));
        Ok(())
    }
}

impl Draft {
    fn finish(mut self, notices: &mut Vec<String>) -> Result<Example, Reason> {
        notices.append(&mut self.notices);
        let is_empty = |option: &String| option.trim().is_empty();
        if let Some(answer) = self.answer {
            check_answer(answer, self.options.len()).map_err(|error| error.to_string())?;
            if is_empty(&self.options[answer]) {
                return Err(format!("the right answer, option {}, is empty", answer + 1));
            }
            self.answer = Some(
                answer - self.options[..answer].iter().filter(|option| is_empty(option)).count(),
            );
        }
        for (index, _) in self.options.iter().enumerate().filter(|(_, option)| is_empty(option)) {
            notices.push(format!("option {} is empty and was dropped", index + 1));
        }
        self.options.retain(|option| !is_empty(option));

        let example = Question::new(&self.question, &self.options)
            .and_then(|question| Example::new(question, self.answer));
        let mut example = example.map_err(|error| error.to_string())?;
        (example.id, example.subject) = (self.id, self.subject);
        Ok(example)
    }
}

#[cfg(test)]
mod tests;

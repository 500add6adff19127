//! Collects the draft rows that each format finds, and turns them into validated questions.

use serde_json::Value;

use super::key::{self, Key};
use super::{QuestionFile, Reason, Row, Settings, Skipped, at, limits};
use crate::question::check_answer;
use crate::{Error, Example, Question, Result};

/// What a string takes in memory beyond its text, and a row beyond its strings.
const STRING_OVERHEAD: usize = 40;
const ROW_OVERHEAD: usize = size_of::<(usize, Draft)>();

/// A row as a format found it.
#[derive(Default)]
pub struct Draft {
    pub id: Option<Value>,
    pub subject: Option<String>,
    pub question: String,
    pub options: Vec<String>,
    pub key: Key,
    pub notices: Vec<String>,
    /// What the row is instead, if it is not a question to ask.
    pub skip: Option<&'static str>,
}

pub struct Collector<'a> {
    pub settings: &'a Settings,
    pub file: QuestionFile,
    /// Each draft with its line. They are kept until the end of the file, which may show how its
    /// answers are numbered.
    drafts: Vec<(usize, Draft)>,
    held_bytes: usize,
}

impl<'a> Collector<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self { settings, file: QuestionFile::default(), drafts: Vec::new(), held_bytes: 0 }
    }

    pub fn push(&mut self, line: usize, draft: Result<Draft, Reason>) -> Result<()> {
        let mut draft = draft.map_err(at(line))?;
        limits::check_rows(self.drafts.len() + self.file.skipped.len() + 1)?;
        if let Some(reason) = draft.skip {
            self.file.skipped.push(Skipped { line, reason });
            return Ok(());
        }
        draft.notices.extend(notice_of_empty(&draft.options));
        draft.options.shrink_to_fit();
        self.held_bytes += draft.held_bytes();
        limits::check_held(self.held_bytes)?;
        self.drafts.push((line, draft));
        Ok(())
    }

    pub fn skip(&mut self, line: usize, reason: &'static str) -> Result<()> {
        self.push(line, Ok(Draft::skipped(reason)))
    }

    pub fn drafts(&mut self) -> impl Iterator<Item = &mut Draft> {
        self.drafts.iter_mut().map(|(_, draft)| draft)
    }

    pub fn finish(self) -> Result<QuestionFile> {
        let Self { settings, mut file, mut drafts, .. } = self;
        file.notices.extend(key::settle_numbers(&mut drafts, settings.answer_numbers)?);
        let finish = |(line, mut draft): (usize, Draft)| {
            let notices = draft.notices.drain(..);
            file.notices.extend(notices.map(|notice| format!("line {line}: {notice}")));
            Ok(Row { line, example: draft.example().map_err(at(line))? })
        };
        file.rows = drafts.into_iter().map(finish).collect::<Result<_>>()?;
        match (file.rows.first(), file.skipped.first()) {
            (Some(_), _) => Ok(file),
            (None, None) => Err(Error::Format("the file has no questions".into())),
            (None, Some(Skipped { line, reason })) => Err(Error::Format(format!(
                "read as {}, the file has no multiple-choice question: line {line} is {reason}",
                file.description
            ))),
        }
    }
}

impl Draft {
    pub fn new(question: String, options: Vec<String>) -> Self {
        Self { question, options, ..Self::default() }
    }

    pub fn skipped(reason: &'static str) -> Self {
        Self { skip: Some(reason), ..Self::default() }
    }

    pub fn noting(mut self, notice: &str) -> Self {
        self.notices.push(notice.into());
        self
    }

    fn held_bytes(&self) -> usize {
        let id = self.id.as_ref().map(Value::to_string);
        let strings = [&self.options, &self.notices].into_iter().flatten();
        let strings = strings.chain([&self.question]).chain(&self.subject).chain(&id);
        ROW_OVERHEAD + strings.map(|text| text.len() + STRING_OVERHEAD).sum::<usize>()
    }

    fn example(mut self) -> Result<Example, Reason> {
        let mut answer = self.key.index();
        if let Some(index) = &mut answer {
            check_answer(*index, self.options.len()).map_err(|error| error.to_string())?;
            if is_empty(&self.options[*index]) {
                return Err(format!("the right answer, option {}, is empty", *index + 1));
            }
            *index -= self.options[..*index].iter().filter(|option| is_empty(option)).count();
        }
        self.options.retain(|option| !is_empty(option));
        let example = Question::new(&self.question, &self.options)
            .and_then(|question| Example::new(question, answer));
        let mut example = example.map_err(|error| error.to_string())?;
        example.id = self.id;
        example.subject = self.subject.filter(|subject| !is_empty(subject));
        Ok(example)
    }
}

fn is_empty(text: &str) -> bool {
    text.trim().is_empty()
}

fn notice_of_empty(options: &[String]) -> Option<String> {
    let empty = (1..).zip(options).filter(|(_, option)| is_empty(option));
    match &empty.map(|(number, _): (usize, _)| number.to_string()).collect::<Vec<_>>()[..] {
        [] => None,
        [only] => Some(format!("option {only} is empty and was dropped")),
        several => Some(format!("options {} are empty and were dropped", several.join(", "))),
    }
}

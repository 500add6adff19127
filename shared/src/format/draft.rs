//! A row as a format found it, and the validated example that it becomes.

use serde_json::Value;

use super::key::Key;
use super::{Reason, Settings};
use crate::question::check_answer;
use crate::{Example, Question};

/// What a string takes in memory beyond its text, and a row beyond its strings.
const STRING_OVERHEAD: usize = 40;
const ROW_OVERHEAD: usize = size_of::<(usize, Draft)>();

pub const SEVERAL_RIGHT: &str = "a question with several right options";

#[derive(Default)]
pub struct Draft {
    pub id: Option<Value>,
    pub subject: Option<String>,
    pub context: String,
    pub question: String,
    pub options: Vec<String>,
    pub pinned: Vec<usize>,
    /// The name and the value of each other column that is kept.
    pub columns: Vec<(String, String)>,
    pub key: Key,
    pub notices: Vec<String>,
    /// What the row is instead, if it is not a question to ask.
    pub skip: Option<&'static str>,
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

    /// Sets the answer from what each option earns, as a share of the question's full credit.
    pub fn with_credits(self, credits: &[f64]) -> Self {
        let having = |is_so: fn(f64) -> bool| {
            Vec::from_iter((0..credits.len()).filter(|&index| is_so(credits[index])))
        };
        match (&having(|credit| credit >= 1.0)[..], having(|credit| credit > 0.0).len()) {
            (&[], 0 | 1) => Self::skipped("a question without a right option"),
            (&[right], 1) => Self { key: Key::Known(right), ..self },
            (&[right], _) => Self { key: Key::Known(right), ..self }
                .noting("an option with partial credit counts as wrong"),
            _ => Self::skipped(SEVERAL_RIGHT),
        }
    }

    pub fn held_bytes(&self) -> usize {
        let id = self.id.as_ref().map(Value::to_string);
        let strings = [&self.options, &self.notices].into_iter().flatten();
        let strings = strings.chain([&self.question]).chain(&self.subject).chain(&id);
        let strings = strings.chain(self.columns.iter().flat_map(|(name, value)| [name, value]));
        let text: usize = strings.map(|text| text.len() + STRING_OVERHEAD).sum();
        ROW_OVERHEAD + self.context.len() + text
    }

    /// The format's notices, and one about any empty options.
    pub fn take_notices(&mut self) -> Vec<String> {
        let empty = (1..).zip(&self.options).filter(|(_, option)| is_empty(option));
        let numbers = Vec::from_iter(empty.map(|(number, _): (usize, _)| number.to_string()));
        self.notices.extend(match &numbers[..] {
            [] => None,
            [only] => Some(format!("option {only} is empty and was dropped")),
            several => Some(format!("options {} are empty and were dropped", several.join(", "))),
        });
        std::mem::take(&mut self.notices)
    }

    pub fn example(self, settings: &Settings) -> Result<Example, Reason> {
        let count = self.options.len();
        let kept = Vec::from_iter((0..count).filter(|&index| !is_empty(&self.options[index])));
        let place = |index: usize| kept.iter().position(|&own| own == index);
        let placed_answer = |index: usize| {
            check_answer(index, count).map_err(|error| error.to_string())?;
            place(index).ok_or(format!("the right answer, option {}, is empty", index + 1))
        };
        let answer = self.key.index()?.map(placed_answer).transpose()?;
        let subject = self.subject.filter(|subject| !is_empty(subject));
        let id = self.id.as_ref().map(|id| id.as_str().map_or_else(|| id.to_string(), Into::into));
        let is_wanted = |(name, _): &(&str, _)| settings.columns.iter().any(|own| own == name);
        let known = [("subject", &subject), ("id", &id)].into_iter().filter(is_wanted);
        let columns = (known.filter_map(|(name, value)| Some((name, value.as_ref()?))))
            .chain(self.columns.iter().map(|(name, value)| (name.as_str(), value)));

        let build = || {
            let question = Question::new(&self.question, kept.iter().map(|&at| &self.options[at]))?;
            let question =
                columns.fold(question, |own, (name, value)| own.with_column(name, value));
            // A pin past the options stays there, to be refused.
            let pinned =
                self.pinned.iter().filter_map(|&at| place(at).or((at >= count).then_some(at)));
            Example::new(question.with_context(&self.context).with_pinned(pinned)?, answer)
        };
        let mut example = build().map_err(|error| error.to_string())?;
        (example.id, example.subject) = (self.id, subject);
        let has_moved = kept.last().is_some_and(|&last| last >= kept.len());
        example.option_indices = has_moved.then_some(kept);
        Ok(example)
    }
}

fn is_empty(text: &str) -> bool {
    text.trim().is_empty()
}

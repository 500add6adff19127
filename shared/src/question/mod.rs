//! Questions, which are valid by construction, and the orders of their options.

mod permutation;
mod pins;
mod positional;
mod sample;

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};
pub use permutation::Permutation;
pub use sample::split_off_sample;

const MAX_OPTIONS: usize = 256;

/// A question and at least two options, all trimmed and none empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Question {
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<String>,
    #[serde(rename = "question")]
    text: String,
    options: Vec<String>,
    /// In ascending order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pinned: Vec<usize>,
    /// The row's other values that a template shows, by the names of their columns.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    columns: BTreeMap<String, String>,
}

impl Question {
    /// Fails on an empty text, and on fewer than two options or more than 256.
    pub fn new(text: &str, options: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let text = text.trim().to_owned();
        let options: Vec<String> =
            (options.into_iter()).map(|option| option.as_ref().trim().to_owned()).collect();
        if text.is_empty() {
            return Err(Error::Question("the question is empty".into()));
        }
        if options.len() < 2 {
            return Err(Error::Question(format!(
                "a question needs at least two options, and this one has {}",
                options.len()
            )));
        }
        if options.len() > MAX_OPTIONS {
            return Err(Error::Question(format!(
                "the question has {} options, and the limit is {MAX_OPTIONS}",
                options.len()
            )));
        }
        if let Some(index) = options.iter().position(String::is_empty) {
            return Err(Error::Question(format!("option {} is empty", index + 1)));
        }
        Ok(Self::unchecked(text, options))
    }

    fn unchecked(text: String, options: Vec<String>) -> Self {
        Self { context: None, text, options, pinned: Vec::new(), columns: BTreeMap::new() }
    }

    /// Adds a passage, which the model reads before the question. A blank one is none.
    pub fn with_context(self, context: &str) -> Self {
        Self { context: Some(context.trim().to_owned()).filter(|text| !text.is_empty()), ..self }
    }

    /// Adds the value that a template shows in place of `{name}`.
    pub fn with_column(mut self, name: &str, value: &str) -> Self {
        self.columns.insert(name.into(), value.trim().into());
        self
    }

    /// A content-free question, with `filler` as its text, as each option and in each of
    /// `columns`. `filler` may be empty.
    #[cfg(feature = "train")]
    pub(crate) fn without_content(filler: &str, options: usize, columns: &[&str]) -> Self {
        let question = Self::unchecked(filler.into(), vec![filler.into(); options]);
        columns.iter().fold(question, |question, name| question.with_column(name, filler))
    }

    /// The passage that the question is about, if it has one.
    pub fn context(&self) -> Option<&str> {
        self.context.as_deref()
    }

    /// What [`Self::with_column`] has added, by name.
    #[doc(hidden)]
    pub fn columns(&self) -> &BTreeMap<String, String> {
        &self.columns
    }

    /// The question itself, without its options.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The options, in their given order.
    pub fn options(&self) -> &[String] {
        &self.options
    }

    /// Whether an option refers to others by their place, as `All of the above` and `Both A and B`
    /// do. Another order then makes it another question, unless a pin keeps the meaning. Only
    /// English is recognised.
    pub fn depends_on_position(&self) -> bool {
        let mut options = self.options.iter().enumerate();
        options.any(|(slot, option)| positional::is_pointer(option) && !self.is_anchored(slot))
            || positional::any_names_others(&self.options)
    }

    /// The same question with its options shown in `order`. A pin stays on its option.
    pub fn reordered(&self, order: &Permutation) -> Self {
        let slots = order.option_in_slot().iter().enumerate();
        let pinned = slots.filter(|(_, option)| self.pinned.contains(option));
        Self {
            context: self.context.clone(),
            text: self.text.clone(),
            options: order.arrange(&self.options),
            pinned: pinned.map(|(slot, _)| slot).collect(),
            columns: self.columns.clone(),
        }
    }
}

/// A question as JSON has it, with any `answer` of the type `A`.
#[derive(Deserialize)]
pub(crate) struct Unchecked<A = IgnoredAny> {
    pub answer: Option<A>,
    context: Option<String>,
    question: String,
    options: Vec<String>,
    #[serde(default)]
    pinned: Vec<usize>,
    #[serde(default)]
    columns: BTreeMap<String, String>,
}

impl<A> TryFrom<Unchecked<A>> for Question {
    type Error = Error;

    fn try_from(raw: Unchecked<A>) -> Result<Self> {
        let question = Self { columns: raw.columns, ..Self::new(&raw.question, raw.options)? };
        question.with_context(&raw.context.unwrap_or_default()).with_pinned(raw.pinned)
    }
}

/// A question with what a data file knows about it. Scoring takes only the [`Question`], so it
/// cannot see the answer.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Example {
    /// The question's id as the file gave it, which is a string or a number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<serde_json::Value>,
    /// The question's subject, by which results are also broken down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(flatten)]
    question: Question,
    answer: Option<usize>,
    /// The index that each option has in its file, if an empty one was dropped there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub option_indices: Option<Vec<usize>>,
}

impl Example {
    /// Fails if `answer`, the right option's index, is not within the options.
    pub fn new(question: Question, answer: Option<usize>) -> Result<Self> {
        if let Some(answer) = answer {
            check_answer(answer, question.options.len())?;
        }
        Ok(Self { id: None, subject: None, question, answer, option_indices: None })
    }

    /// Changes the question by `change`, which must leave the options as they are.
    #[doc(hidden)]
    pub fn map_question(self, change: impl FnOnce(Question) -> Question) -> Self {
        Self { question: change(self.question), ..self }
    }

    /// The question, without its answer.
    pub fn question(&self) -> &Question {
        &self.question
    }

    /// The index of the right option, where it is known.
    pub fn answer(&self) -> Option<usize> {
        self.answer
    }

    /// Whether `option` is right. Grading is by text, so an option equal to the right one is right
    /// too.
    pub fn is_right(&self, option: usize) -> Option<bool> {
        let options = &self.question.options;
        Some(options.get(option) == options.get(self.answer?))
    }
}

pub(crate) fn check_answer(answer: usize, count: usize) -> Result<()> {
    if answer >= count {
        let last = count.saturating_sub(1);
        return Err(Error::Question(format!(
            "the answer is {answer}, but the options are numbered 0 to {last}"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refusals_name_the_cause() {
        let refusal =
            |text, options: &[&str]| Question::new(text, options).unwrap_err().to_string();
        assert_eq!(refusal(" ", &["a", "b"]), "the question is empty");
        assert_eq!(refusal("q", &["a", " \n"]), "option 2 is empty");
        assert!(refusal("q", &["a"]).contains("at least two options"));
    }

    #[test]
    fn deserialising_validates() {
        assert!(serde_json::from_str::<Question>(r#"{"question":"q","options":["a"]}"#).is_err());
    }

    #[test]
    fn either_twin_is_right() {
        let example =
            Example::new(Question::new("q", ["x", "y", " x "]).unwrap(), Some(2)).unwrap();
        let grades = [0, 1, 2].map(|option| example.is_right(option));
        assert_eq!(grades, [Some(true), Some(false), Some(true)]);
    }
}

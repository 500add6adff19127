//! The wording of a prompt. It is data: no other code asks which template it has, only what that
//! template's [`Wording`] holds.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::Pieces;
use crate::{Error, Question, Result};

const QUESTION: &str = "{question}";
const OPTION: &str = "{option}";
const LETTER: &str = "{letter}";
const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// How a question is written out for the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Template {
    /// Bulleted options.
    #[default]
    List,
    /// Quoted options.
    Paper,
    /// Lettered options, whose letter is scored.
    Letters,
}

/// The four strings of a template. Each may hold `{question}`, and the two that are written for
/// each option may also hold `{option}` and `{letter}`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Wording<'a> {
    pub prefix: &'a str,
    /// How each option is shown. `None` shows no options.
    pub option: Option<&'a str>,
    pub suffix: &'a str,
    /// What is scored for each option.
    pub answer: &'a str,
    /// Whether each piece is tokenised as a text of its own, as in the code of SBP's authors.
    pub is_tokenised_apart: bool,
}

/// A template that comes with anyorder.
struct BuiltIn {
    name: &'static str,
    summary: &'static str,
    wording: Wording<'static>,
}

const LIST: BuiltIn = BuiltIn {
    name: "list",
    summary: "A bulleted list; the option's text is scored",
    wording: Wording {
        prefix: "Question: {question}\nOptions:",
        option: Some("\n- {option}"),
        suffix: "\nAnswer:",
        answer: " {option}",
        is_tokenised_apart: false,
    },
};

const PAPER: BuiltIn = BuiltIn {
    name: "paper",
    summary: "Quoted options, as the SBP authors wrote them",
    wording: Wording {
        prefix: "{question}",
        option: Some("\"{option}\" "),
        suffix: "Answer: ",
        answer: "{option}",
        is_tokenised_apart: true,
    },
};

const LETTERED: BuiltIn = BuiltIn {
    name: "letters",
    summary: "A lettered list; the letter is scored",
    wording: Wording { option: Some("\n{letter}. {option}"), answer: " {letter}", ..LIST.wording },
};

impl Template {
    /// Every template, in the order that help lists them.
    pub const ALL: &[Self] = &[Self::List, Self::Paper, Self::Letters];

    fn built_in(self) -> &'static BuiltIn {
        match self {
            Self::List => &LIST,
            Self::Paper => &PAPER,
            Self::Letters => &LETTERED,
        }
    }

    /// Its name on the command line and in all files.
    pub fn name(self) -> &'static str {
        self.built_in().name
    }

    /// One line that describes it to a user.
    pub fn summary(self) -> &'static str {
        self.built_in().summary
    }

    pub(crate) fn wording(self) -> Wording<'static> {
        self.built_in().wording
    }
}

impl Wording<'_> {
    /// Whether an option or its answer carries a letter, which gives away its position.
    pub fn has_letters(self) -> bool {
        self.option.into_iter().chain([self.answer]).any(|pattern| pattern.contains(LETTER))
    }

    /// Whether the answers are bare letters, which a model's likeliest next tokens can score.
    pub fn answers_with_letters(self) -> bool {
        self.answer.trim() == LETTER
    }

    /// Writes out a question with its options in the order that they have.
    pub fn pieces(self, question: &Question) -> Result<Pieces> {
        let (text, options) = (question.text(), question.options());
        if self.has_letters() && options.len() > LETTERS.len() {
            return Err(Error::Question(format!(
                "the letters template names at most 26 options, and this question has {}",
                options.len()
            )));
        }
        let for_each_option = |pattern: &str| {
            let piece = |(slot, option): (usize, &String)| {
                let letter = LETTERS.get(slot..=slot).unwrap_or_default();
                fill(pattern, &[(QUESTION, text), (OPTION, option), (LETTER, letter)])
            };
            options.iter().enumerate().map(piece).collect()
        };
        Ok(Pieces {
            prefix: fill(self.prefix, &[(QUESTION, text)]),
            options: self.option.map(for_each_option).unwrap_or_default(),
            suffix: fill(self.suffix, &[(QUESTION, text)]),
            answers: for_each_option(self.answer),
        })
    }
}

/// Replaces the placeholders in one pass, so that a question which contains one stays text.
fn fill(mut pattern: &str, values: &[(&str, &str)]) -> String {
    let mut text = String::new();
    while let Some((at, name, value)) =
        values.iter().filter_map(|&(name, value)| Some((pattern.find(name)?, name, value))).min()
    {
        text.extend([&pattern[..at], value]);
        pattern = &pattern[at + name.len()..];
    }
    text + pattern
}

impl fmt::Display for Template {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Template {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        (Self::ALL.iter().copied().find(|template| template.name() == name))
            .ok_or_else(|| Error::Prompting(format!("there is no template named `{name}`")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_in_a_users_text_stays_text() {
        let question = Question::new("Is {option} set?", ["{letter}", "{question}"]).unwrap();
        let pieces = Template::Letters.wording().pieces(&question).unwrap();
        assert_eq!(pieces.prefix, "Question: Is {option} set?\nOptions:");
        assert_eq!(pieces.options, ["\nA. {letter}", "\nB. {question}"]);
        assert_eq!(pieces.answers, [" A", " B"]);
    }
}

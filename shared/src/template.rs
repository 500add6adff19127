//! The wording of a prompt.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Question, Result};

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

/// A prompt's text, in the pieces that are tokenised apart so that none depends on a neighbour.
pub(crate) struct Pieces {
    pub prefix: String,
    pub options: Vec<String>,
    pub suffix: &'static str,
    /// What is scored for each option.
    pub answers: Vec<String>,
}

impl Template {
    /// In the order that help lists them.
    pub const ALL: &[Self] = &[Self::List, Self::Paper, Self::Letters];

    /// As the command line and all files have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::List => "list",
            Self::Paper => "paper",
            Self::Letters => "letters",
        }
    }

    /// One line for a user.
    pub fn summary(self) -> &'static str {
        match self {
            Self::List => "A bulleted list; the option's text is scored",
            Self::Paper => "Quoted options, as the SBP authors wrote them",
            Self::Letters => "A lettered list; the letter is scored",
        }
    }

    pub(crate) fn pieces(self, question: &Question) -> Result<Pieces> {
        let (text, options) = (question.text(), question.options());
        let each = |piece: fn(&String) -> String| options.iter().map(piece).collect();
        let list = Pieces {
            prefix: format!("Question: {text}\nOptions:"),
            options: each(|option| format!("\n- {option}")),
            suffix: "\nAnswer:",
            answers: each(|option| format!(" {option}")),
        };
        match self {
            Self::List => Ok(list),
            Self::Paper => Ok(Pieces {
                prefix: text.to_owned(),
                options: each(|option| format!("\"{option}\" ")),
                suffix: "Answer: ",
                answers: options.to_vec(),
            }),
            Self::Letters if options.len() > 26 => Err(Error::Question(format!(
                "the letters template names at most 26 options, and this question has {}",
                options.len()
            ))),
            Self::Letters => {
                let (options, answers) = (('A'..='Z').zip(options))
                    .map(|(letter, option)| (format!("\n{letter}. {option}"), format!(" {letter}")))
                    .unzip();
                Ok(Pieces { options, answers, ..list })
            }
        }
    }
}

impl Pieces {
    /// The `list` wording with no options shown.
    pub fn cloze(question: &Question) -> Result<Self> {
        Ok(Self {
            prefix: format!("Question: {}", question.text()),
            options: Vec::new(),
            ..Template::List.pieces(question)?
        })
    }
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

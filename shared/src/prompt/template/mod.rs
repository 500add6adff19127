//! The wording of a prompt. It is data: no other code asks which template it has, only what that
//! template's [`Wording`] holds.

mod custom;
mod pattern;
mod wording;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Framing, Result};
pub use custom::CustomTemplate;
pub(crate) use wording::Wording;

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
    /// A user's own, whose strings are in [`Framing::template`]. [`Self::ALL`] does not list it.
    Custom,
}

/// A template together with its strings, if they are a user's.
#[derive(Debug, Clone, PartialEq)]
pub enum TemplateChoice {
    /// One of [`Template::ALL`].
    BuiltIn(Template),
    /// One from a file.
    Custom(Box<CustomTemplate>),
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
        system: None,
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
        system: None,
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
    /// Every built-in template, in the order that help lists them.
    pub const ALL: &[Self] = &[Self::List, Self::Paper, Self::Letters];

    fn built_in(self) -> Option<&'static BuiltIn> {
        match self {
            Self::List => Some(&LIST),
            Self::Paper => Some(&PAPER),
            Self::Letters => Some(&LETTERED),
            Self::Custom => None,
        }
    }

    /// Its name on the command line and in all files.
    pub fn name(self) -> &'static str {
        self.built_in().map_or("custom", |built_in| built_in.name)
    }

    /// One line that describes it to a user.
    pub fn summary(self) -> &'static str {
        self.built_in().map_or("Your own wording, from a TOML file", |built_in| built_in.summary)
    }

    /// The strings of a built-in template.
    pub(crate) fn wording(self) -> Option<Wording<'static>> {
        self.built_in().map(|built_in| built_in.wording)
    }
}

impl TemplateChoice {
    /// What a stored `template` and `framing` stand for together.
    pub fn of(template: Template, framing: &Framing) -> Self {
        match (template, &framing.template) {
            (Template::Custom, Some(custom)) => Self::Custom(custom.clone()),
            _ => Self::BuiltIn(template),
        }
    }

    /// Names it in a message that sets it against `other`, which may be an edited file of the same
    /// name.
    pub fn named_beside(&self, other: &Self) -> String {
        match self != other && self.to_string() == other.to_string() {
            true => format!("another wording of the {self} template"),
            false => format!("the {self} template"),
        }
    }

    /// The columns of a row that it shows, beside the question, its context and its options.
    pub fn columns(&self) -> Vec<&str> {
        match self {
            Self::BuiltIn(_) => Vec::new(),
            Self::Custom(custom) => custom.wording().columns(),
        }
    }
}

impl From<Template> for TemplateChoice {
    fn from(template: Template) -> Self {
        Self::BuiltIn(template)
    }
}

impl fmt::Display for TemplateChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::BuiltIn(template) => template.name(),
            Self::Custom(custom) => custom.name(),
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

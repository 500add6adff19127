//! What surrounds a question in its prompt: worked examples and a chat turn; and how its pieces
//! are tokenised.

use serde::{Deserialize, Serialize};

use crate::question::Unchecked;
use crate::{CustomTemplate, Error, Example, Question, Result};

/// What surrounds a question in its prompt. The default adds nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Framing {
    /// The strings that [`Template::Custom`](crate::Template::Custom) stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<Box<CustomTemplate>>,
    /// Worked examples, shown before the question in its layout and with their right answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shots: Vec<Shot>,
    /// The markup that makes the prompt a turn of a chat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat: Option<Chat>,
    /// In a chat whose template has a system message, the markup before that message and from it
    /// up to the user's. It takes the place of the chat's `before`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system_turn: Option<Chat>,
    /// The day that the chat template wrote into the prompt, as `2026-12-29`, if it asked for one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat_date: Option<String>,
    /// Whether text that follows a special token of the chat gets SentencePiece's leading `▁`.
    /// `None` leaves that to `tokenizer.json`, which transformers overrides for a `LlamaTokenizer`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub space_after_special: Option<bool>,
    /// How the pieces become tokens. Files of format version 1 keep the rule that they were made
    /// under.
    #[serde(default, skip_serializing_if = "Tokenising::is_running")]
    pub tokenising: Tokenising,
}

/// How the pieces of a prompt become tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Tokenising {
    /// Each piece is tokenised as it would be in the middle of the text. Only the first gets a
    /// start token or SentencePiece's leading `▁`, and none gets an end token.
    #[default]
    Running,
    /// The rule of format version 1: each piece as a text of its own, and the first with any start
    /// and end tokens.
    Isolated,
}

impl Tokenising {
    fn is_running(&self) -> bool {
        *self == Self::Running
    }
}

impl Framing {
    pub(crate) const fn plain(tokenising: Tokenising) -> Self {
        Self {
            template: None,
            shots: Vec::new(),
            chat: None,
            system_turn: None,
            chat_date: None,
            space_after_special: None,
            tokenising,
        }
    }

    /// What precedes the first prefix: a chat's markup, a system message as plain text, and more
    /// markup. Without a turn of its own, the message is the first paragraph.
    pub(crate) fn opening<'a>(&'a self, system: Option<&'a str>) -> [&'a str; 3] {
        match (&self.chat, &self.system_turn, system) {
            (Some(_), Some(turn), Some(system)) => [&turn.before, system, &turn.after],
            (chat, ..) => {
                let before = chat.as_ref().map_or("", |chat| &chat.before);
                system.map_or([before, "", ""], |system| [before, system, "\n\n"])
            }
        }
    }

    /// Restores the tokenising rule of a framing that was read from a file of format `version`.
    #[doc(hidden)]
    pub fn migrate(&mut self, version: u32) {
        if version == 1 {
            self.tokenising = Tokenising::Isolated;
        }
    }
}

/// A question and the index of its right option.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<usize>")]
pub struct Shot {
    #[serde(flatten)]
    question: Question,
    pub(crate) answer: usize,
}

/// What a chat template puts around one message of the user's. This is the only text in which a
/// tokenizer's special-token strings are read as special tokens.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Chat {
    /// The text before the message. It includes any start token, so the tokenizer adds none.
    pub before: String,
    /// The text after the message, up to where the assistant's reply begins.
    pub after: String,
}

impl TryFrom<Unchecked<usize>> for Shot {
    type Error = Error;

    fn try_from(raw: Unchecked<usize>) -> Result<Self> {
        let answer = raw.answer;
        Self::new(&Example::new(raw.try_into()?, answer)?)
    }
}

impl Shot {
    /// Fails if the example has no answer.
    pub fn new(example: &Example) -> Result<Self> {
        let answer = (example.answer())
            .ok_or_else(|| Error::Question("a worked example needs an answer".into()))?;
        Ok(Self { question: example.question().clone(), answer })
    }

    /// The worked example's question.
    pub fn question(&self) -> &Question {
        &self.question
    }
}

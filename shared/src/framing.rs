//! What surrounds a question in its prompt: worked examples, and a chat turn.

use serde::{Deserialize, Serialize};

use crate::{Error, Example, Question, Result};

/// The default adds nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Framing {
    /// Shown before the question, in its layout and with their right answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shots: Vec<Shot>,
    /// What makes the prompt a turn of a chat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat: Option<Chat>,
}

/// A question and the index of its right option.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Shot {
    #[serde(flatten)]
    question: Question,
    pub(crate) answer: usize,
}

/// What a chat template puts around one message of the user's. Here alone, a tokenizer's
/// special-token strings are special.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Chat {
    /// With any start token, so the tokenizer adds none.
    pub before: String,
    /// Up to where the assistant's reply begins.
    pub after: String,
}

impl Shot {
    /// Fails if the example has no answer.
    pub fn new(example: &Example) -> Result<Self> {
        let answer = (example.answer())
            .ok_or_else(|| Error::Question("a worked example needs an answer".into()))?;
        Ok(Self { question: example.question().clone(), answer })
    }

    /// What is asked.
    pub fn question(&self) -> &Question {
        &self.question
    }
}

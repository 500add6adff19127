//! The very text that a model is shown, for the page to display.

use serde::{Deserialize, Serialize};

use crate::Prompt;
use crate::prompt::Placement;

/// A prompt in its first order. `before`, `options` and `after` together are the whole text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PromptText {
    pub before: String,
    pub options: Vec<String>,
    pub after: String,
    /// The continuations that are scored.
    pub answers: Vec<String>,
    /// Whether the options stand side by side.
    pub is_parallel: bool,
    /// How many orders the method shows.
    pub orders: usize,
}

impl PromptText {
    pub(super) fn of(prompt: &Prompt) -> Option<Self> {
        let request = prompt.requests.first()?;
        let (mut before, after) = (request.text(), request.closing());
        let options = request.question.options.clone();
        before.truncate(before.len() - options.concat().len() - after.len());
        Some(Self {
            before,
            options,
            after,
            answers: request.question.answers.clone(),
            is_parallel: request.placement == Placement::Parallel,
            orders: prompt.requests.len(),
        })
    }
}

//! A prompt's layout, with the text that a page needs to draw it.

use std::iter::repeat_n;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Prompter, Question, Result};

/// The tokens before the answers, with the options in the question's own order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Diagram(pub Vec<DrawnToken>);

/// One token of a [`Diagram`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DrawnToken {
    pub text: String,
    pub position: usize,
    /// The indices of the tokens that this one attends to.
    pub sees: [Range<usize>; 2],
    /// The option that the token is part of, if any.
    pub option: Option<usize>,
}

impl Diagram {
    /// Lays out `question` as it stands. `prompter` must have causal attention and no framing.
    pub(super) fn of(prompter: &Prompter, question: &Question) -> Result<Self> {
        let prompt = prompter.as_given(question)?;
        let request = &prompt.requests[0];
        let layout = &request.encoded()?.layout;
        let before_options = layout.tokens().iter().take_while(|token| token.set == 0).count();
        let mut options = vec![None; before_options];
        let mut encoder = prompter.encoder.pieces_of(request);
        for (option, piece) in request.question.options.iter().enumerate() {
            options.extend(repeat_n(Some(option), encoder.piece(piece)?.len()));
        }
        options.resize(layout.prompt_length(), None);
        let tokens = layout.tokens().iter().zip(layout.attention_ranges()).zip(options);
        let drawn = tokens.map(|((token, sees), option)| {
            let text = prompter.encoder.tokenizer.decode(&[token.id])?;
            Ok(DrawnToken { text, position: token.position, sees, option })
        });
        drawn.collect::<Result<_>>().map(Self)
    }
}

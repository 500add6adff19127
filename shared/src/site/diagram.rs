//! A prompt's layout, with the text that a page needs to draw it.

use std::iter::repeat_n;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Permutation, Prompter, Question, Result};

/// The tokens before the answers, with the options in the question's own order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Diagram(pub Vec<DrawnToken>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DrawnToken {
    pub text: String,
    pub position: usize,
    /// The tokens that it attends to.
    pub sees: [Range<usize>; 2],
    /// The option that it is part of.
    pub option: Option<usize>,
}

impl Diagram {
    /// `prompter` has a causal layout and no framing.
    pub(super) fn of(prompter: &Prompter, question: &Question) -> Result<Self> {
        let given = Permutation::identity(question.options().len());
        let layout = prompter.in_orders(question, &[given])?.showings.remove(0).layout;
        let before_options = layout.tokens().iter().take_while(|token| token.set == 0).count();
        let mut options = vec![None; before_options];
        let pieces = prompter.prompting.template().pieces(question)?.options;
        let mut writer = prompter.writer();
        for (option, piece) in pieces.iter().enumerate() {
            options.extend(repeat_n(Some(option), writer.piece(piece)?.len()));
        }
        options.resize(layout.prompt_length(), None);
        let tokens = layout.tokens().iter().zip(layout.sights()).zip(options);
        let drawn = tokens.map(|((token, sees), option)| {
            let text = prompter.tokenizer.decode(&[token.id])?;
            Ok(DrawnToken { text, position: token.position, sees, option })
        });
        drawn.collect::<Result<_>>().map(Self)
    }
}

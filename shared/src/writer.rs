//! The pieces of one prompt, as token ids.

use std::collections::HashMap;

use crate::{Chat, Error, Result, Tokenizer};

/// Tokenises each distinct piece once, since the orders of a question repeat them.
pub(crate) struct Writer<'a> {
    tokenizer: &'a Tokenizer,
    chat: Option<&'a Chat>,
    known: HashMap<(Reading, String), Vec<u32>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reading {
    Opening,
    Piece,
    Markup,
}

impl<'a> Writer<'a> {
    pub fn new(tokenizer: &'a Tokenizer, chat: Option<&'a Chat>) -> Self {
        Self { tokenizer, chat, known: HashMap::new() }
    }

    /// The first piece, after the start of the chat or else any start token.
    pub fn opening(&mut self, text: &str) -> Result<Vec<u32>> {
        match self.chat {
            Some(chat) => {
                Ok([self.read(Reading::Markup, &chat.before)?, self.piece(text)?].concat())
            }
            None => self.read(Reading::Opening, text),
        }
    }

    pub fn piece(&mut self, text: &str) -> Result<Vec<u32>> {
        self.read(Reading::Piece, text)
    }

    pub fn nonempty_piece(&mut self, text: &str) -> Result<Vec<u32>> {
        let ids = self.piece(text)?;
        if ids.is_empty() {
            return Err(Error::Question(format!(
                "the model's tokenizer has no tokens for {text:?}"
            )));
        }
        Ok(ids)
    }

    /// Empty outside a chat.
    pub fn end_of_turn(&mut self) -> Result<Vec<u32>> {
        self.chat.map_or(Ok(Vec::new()), |chat| self.read(Reading::Markup, &chat.after))
    }

    /// In a chat, the suffix opens the assistant's reply.
    pub fn closing(&mut self, suffix: &str) -> Result<Vec<u32>> {
        let suffix = if self.chat.is_some() { suffix.trim_start() } else { suffix };
        Ok([self.end_of_turn()?, self.nonempty_piece(suffix)?].concat())
    }

    fn read(&mut self, reading: Reading, text: &str) -> Result<Vec<u32>> {
        let key = (reading, text.to_owned());
        if let Some(ids) = self.known.get(&key) {
            return Ok(ids.clone());
        }
        let ids = match reading {
            Reading::Opening => self.tokenizer.opening(text),
            Reading::Piece => self.tokenizer.piece(text),
            Reading::Markup => self.tokenizer.markup(text),
        }?;
        self.known.insert(key, ids.clone());
        Ok(ids)
    }
}

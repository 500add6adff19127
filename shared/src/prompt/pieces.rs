//! Tokenising the pieces of one question's prompts.

use std::collections::HashMap;

use super::request::BETWEEN_SHOTS;
use super::tokenizer::Place;
use crate::{Error, Framing, Result, Tokenising, Tokenizer};

/// Tokenises each distinct piece once, since the orders of a question repeat them.
pub(crate) struct PieceEncoder<'a> {
    tokenizer: &'a Tokenizer,
    framing: &'a Framing,
    /// Where every piece but the first is taken to stand.
    place: Place,
    system: Option<&'a str>,
    known: HashMap<(Role, String), Vec<u32>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Opening,
    Piece,
    Closing,
}

impl<'a> PieceEncoder<'a> {
    /// An encoder that gives pieces the ids that they have in the whole text, unless the framing
    /// has the rule of format version 1.
    pub fn running(tokenizer: &'a Tokenizer, framing: &'a Framing) -> Self {
        let place = match framing.tokenising {
            Tokenising::Running => Place::Middle,
            Tokenising::Isolated => Place::Start,
        };
        Self { place, ..Self::apart(tokenizer, framing) }
    }

    /// An encoder that takes each piece as a text of its own, as the code of SBP's authors does.
    pub fn apart(tokenizer: &'a Tokenizer, framing: &'a Framing) -> Self {
        Self { tokenizer, framing, place: Place::Start, system: None, known: HashMap::new() }
    }

    /// Has the opening begin with a system message.
    pub fn with_system(self, system: Option<&'a str>) -> Self {
        Self { system, ..self }
    }

    /// The first piece, after the start of the chat or else any start token.
    pub fn opening(&mut self, text: &str) -> Result<Vec<u32>> {
        self.read(Role::Opening, text)
    }

    /// A prefix that follows a worked example. The blank line between them is part of it, because
    /// many tokenizers split a run of line breaks by what comes next.
    pub fn after_shot(&mut self, prefix: &str) -> Result<Vec<u32>> {
        match self.place {
            Place::Middle => self.piece(&format!("{BETWEEN_SHOTS}{prefix}")),
            Place::Start => Ok([self.piece(BETWEEN_SHOTS)?, self.piece(prefix)?].concat()),
        }
    }

    pub fn piece(&mut self, text: &str) -> Result<Vec<u32>> {
        self.read(Role::Piece, text)
    }

    pub fn nonempty_piece(&mut self, text: &str) -> Result<Vec<u32>> {
        nonempty(self.piece(text)?, text)
    }

    /// What ends the user's turn and opens the assistant's. Outside a chat, that is nothing.
    pub fn end_of_turn(&mut self) -> Result<Vec<u32>> {
        self.read(Role::Closing, "")
    }

    /// The last piece before the answers. In a chat, `suffix` opens the assistant's reply.
    pub fn closing(&mut self, suffix: &str) -> Result<Vec<u32>> {
        nonempty(self.read(Role::Closing, suffix)?, suffix)
    }

    fn read(&mut self, role: Role, text: &str) -> Result<Vec<u32>> {
        let key = (role, text.to_owned());
        if let Some(ids) = self.known.get(&key) {
            return Ok(ids.clone());
        }
        let Self { tokenizer, framing, place, system, .. } = *self;
        let opening = framing.opening(system);
        let plain_opening = || opening.concat() + text;
        let ids = match (role, &framing.chat) {
            (Role::Opening, Some(_)) => self.marked_up(opening, text, Place::Start)?,
            (Role::Closing, Some(chat)) => {
                self.marked_up([&chat.after, "", ""], text.trim_start(), place)?
            }
            (Role::Opening, None) if framing.tokenising == Tokenising::Isolated => {
                tokenizer.whole(&plain_opening())?
            }
            (Role::Opening, None) => {
                [tokenizer.start_tokens(), &tokenizer.piece(&plain_opening(), Place::Start)?]
                    .concat()
            }
            (Role::Piece | Role::Closing, _) => tokenizer.piece(text, place)?,
        };
        self.known.insert(key, ids.clone());
        Ok(ids)
    }

    fn marked_up(&self, parts: [&str; 3], text: &str, place: Place) -> Result<Vec<u32>> {
        let [markup, system, more_markup] = parts;
        let after_special = (self.framing.space_after_special)
            .filter(|_| self.framing.tokenising == Tokenising::Running)
            .map(|has_space| if has_space { Place::Start } else { Place::Middle });
        let ids = |text| {
            self.tokenizer.marked_up([[markup, system], [more_markup, text]], place, after_special)
        };
        match self.place {
            Place::Middle => ids(text),
            Place::Start => Ok([ids("")?, self.tokenizer.piece(text, Place::Start)?].concat()),
        }
    }
}

fn nonempty(ids: Vec<u32>, text: &str) -> Result<Vec<u32>> {
    if ids.is_empty() {
        return Err(Error::Question(format!("the model's tokenizer has no tokens for {text:?}")));
    }
    Ok(ids)
}

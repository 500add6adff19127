//! Text to token ids, and back.

use std::ops::Range;
use std::sync::OnceLock;

use tokenizers::{
    AddedVocabulary, Model, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer,
};

use crate::{Error, Result};

/// A stand-in for the text before a piece, which absorbs whatever the tokenizer puts at the start
/// of a text.
const ANCHOR: &str = "a";

/// A Hugging Face tokenizer that reads special-token strings as ordinary text and never truncates.
#[derive(Clone)]
pub struct Tokenizer {
    plain: tokenizers::Tokenizer,
    /// What the tokenizer puts before a text, such as `<s>`.
    start: Vec<u32>,
    /// A copy that does find special tokens, made when a chat template first needs it.
    for_markup: OnceLock<AddedVocabulary>,
}

/// Where a piece stands. SentencePiece puts a `▁` before a text, and none before a part of one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Start,
    Middle,
}

impl Tokenizer {
    /// Reads a `tokenizer.json`.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut plain = tokenizers::Tokenizer::from_bytes(bytes).map_err(failure)?;
        plain.set_encode_special_tokens(true);
        plain.with_padding(None).with_truncation(None).map_err(failure)?;
        let framed = plain.encode_fast(ANCHOR, true).map_err(failure)?;
        let added = framed.get_special_tokens_mask().iter().take_while(|&&mask| mask == 1).count();
        Ok(Self { start: framed.get_ids()[..added].to_vec(), plain, for_markup: OnceLock::new() })
    }

    /// The text of `ids`, without special tokens.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        self.plain.decode(ids, true).map_err(failure)
    }

    /// A token as the vocabulary spells it.
    pub(crate) fn spelling(&self, id: u32) -> String {
        self.plain.id_to_token(id).unwrap_or_default()
    }

    /// Decodes text as it is generated. The function takes each token in turn, and returns the text
    /// that it completes, which is empty while a character still lacks some of its bytes.
    #[doc(hidden)]
    pub fn decode_stream(&self) -> impl FnMut(u32) -> Result<String> {
        let mut stream = self.plain.decode_stream(true);
        move |id| stream.step(id).map(Option::unwrap_or_default).map_err(failure)
    }

    pub(crate) fn start_tokens(&self) -> &[u32] {
        &self.start
    }

    /// Tokenises a whole text, with any start and end tokens that the tokenizer adds.
    pub(crate) fn whole(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.plain.encode_fast(text, true).map_err(failure)?.get_ids().to_vec())
    }

    /// Tokenises one piece. One in the middle is split into words after an anchor, which is cut off
    /// before any merge. So the piece gets no leading `▁`, and none of its tokens holds the anchor.
    pub(crate) fn piece(&self, text: &str, place: Place) -> Result<Vec<u32>> {
        let anchor = if place == Place::Middle { ANCHOR } else { "" };
        let words = self.words(self.plain.get_added_vocabulary(), &format!("{anchor}{text}"))?;
        let mut ids = Vec::new();
        let words = words.get_splits(OffsetReferential::Normalized, OffsetType::None);
        let mut pending = Some(anchor);
        for (mut word, _, added) in words {
            if let Some(anchor) = pending {
                let Some((_, rest)) = word.split_once(anchor) else { continue };
                (word, pending) = (rest, None);
            }
            match added {
                Some(tokens) => ids.extend(tokens.iter().map(|token| token.id)),
                None if word.is_empty() => {}
                None => {
                    let tokens = self.plain.get_model().tokenize(word).map_err(failure)?;
                    ids.extend(tokens.iter().map(|token| token.id));
                }
            }
        }
        Ok(ids)
    }

    /// Tokenises pairs of a chat template's markup, in which special tokens count, and a text, in
    /// which they do not. `after_special` overrides how the tokenizer reads what follows such a
    /// token.
    pub(crate) fn marked_up(
        &self,
        turns: [[&str; 2]; 2],
        mut place: Place,
        after_special: Option<Place>,
    ) -> Result<Vec<u32>> {
        let (mut ids, mut plain) = (Vec::new(), String::new());
        for [markup, text] in turns {
            let mut done = 0;
            for (id, span) in self.special_tokens(markup) {
                plain += &markup[done..span.start.max(done)];
                ids.extend(self.piece(&std::mem::take(&mut plain), place)?);
                ids.push(id);
                done = span.end;
                place = after_special.map_or_else(|| self.place_after(&markup[span]), Ok)?;
            }
            plain.extend([&markup[done..], text]);
        }
        ids.extend(self.piece(&plain, place)?);
        Ok(ids)
    }

    /// The special tokens in `markup`, each with its byte range, which includes any whitespace that
    /// it strips.
    fn special_tokens(&self, markup: &str) -> Vec<(u32, Range<usize>)> {
        let vocabulary = self.markup_vocabulary();
        let parts = vocabulary.extract_and_normalize(self.plain.get_normalizer(), markup);
        let known = vocabulary.get_added_tokens_decoder();
        let parts = parts.get_splits(OffsetReferential::Original, OffsetType::Byte).into_iter();
        let added = parts
            .filter_map(|(_, (start, end), tokens)| Some((tokens.as_ref()?[0].id, start..end)));
        added.filter(|(id, _)| known.get(id).is_some_and(|token| token.special)).collect()
    }

    /// Finds out whether this tokenizer starts a text anew after a special token, or goes on.
    fn place_after(&self, special: &str) -> Result<Place> {
        let words = |text: &str| -> Result<Vec<String>> {
            let words = self.words(self.markup_vocabulary(), text)?;
            let words = words.get_splits(OffsetReferential::Normalized, OffsetType::None);
            Ok(words.into_iter().map(|(word, ..)| word.to_owned()).collect())
        };
        let starts_anew = words(&format!("{special}{ANCHOR}"))?.ends_with(&words(ANCHOR)?);
        Ok(if starts_anew { Place::Start } else { Place::Middle })
    }

    fn words(&self, added: &AddedVocabulary, text: &str) -> Result<PreTokenizedString> {
        let mut words = added.extract_and_normalize(self.plain.get_normalizer(), text);
        if let Some(splitter) = self.plain.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut words).map_err(failure)?;
        }
        Ok(words)
    }

    fn markup_vocabulary(&self) -> &AddedVocabulary {
        self.for_markup.get_or_init(|| {
            let mut copy = self.plain.get_added_vocabulary().clone();
            copy.set_encode_special_tokens(false);
            copy
        })
    }
}

fn failure(error: tokenizers::Error) -> Error {
    Error::Tokenizer(error.to_string())
}

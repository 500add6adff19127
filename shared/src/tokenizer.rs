//! Text to token ids, and back.

use std::sync::OnceLock;

use crate::{Error, Result};

/// A Hugging Face tokenizer that reads special-token strings as ordinary text and never truncates.
#[derive(Clone)]
pub struct Tokenizer {
    plain: tokenizers::Tokenizer,
    /// A copy that does read special tokens, made when a chat template first needs it.
    for_markup: OnceLock<tokenizers::Tokenizer>,
}

impl Tokenizer {
    /// Reads a `tokenizer.json`.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut plain = tokenizers::Tokenizer::from_bytes(bytes).map_err(failure)?;
        plain.set_encode_special_tokens(true);
        plain.with_padding(None).with_truncation(None).map_err(failure)?;
        Ok(Self { plain, for_markup: OnceLock::new() })
    }

    /// The text of `ids`, without special tokens.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        self.plain.decode(ids, true).map_err(failure)
    }

    /// The piece that opens a prompt, with any start token that the tokenizer adds.
    pub(crate) fn opening(&self, text: &str) -> Result<Vec<u32>> {
        encode(&self.plain, text, true)
    }

    pub(crate) fn piece(&self, text: &str) -> Result<Vec<u32>> {
        encode(&self.plain, text, false)
    }

    pub(crate) fn markup(&self, text: &str) -> Result<Vec<u32>> {
        let tokenizer = self.for_markup.get_or_init(|| {
            let mut copy = self.plain.clone();
            copy.set_encode_special_tokens(false);
            copy
        });
        encode(tokenizer, text, false)
    }
}

fn encode(tokenizer: &tokenizers::Tokenizer, text: &str, adds_start: bool) -> Result<Vec<u32>> {
    Ok(tokenizer.encode_fast(text, adds_start).map_err(failure)?.get_ids().to_vec())
}

fn failure(error: tokenizers::Error) -> Error {
    Error::Tokenizer(error.to_string())
}

//! Text to token ids.

use crate::{Error, Result};

/// A Hugging Face tokenizer that reads special-token strings as ordinary text and never truncates.
pub struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    /// Reads a `tokenizer.json`.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut tokenizer = tokenizers::Tokenizer::from_bytes(bytes).map_err(failure)?;
        tokenizer.set_encode_special_tokens(true);
        tokenizer.with_padding(None).with_truncation(None).map_err(failure)?;
        Ok(Self(tokenizer))
    }

    /// The piece that opens a prompt, with any start token that the tokenizer adds.
    pub(crate) fn opening(&self, text: &str) -> Result<Vec<u32>> {
        self.encode(text, true)
    }

    pub(crate) fn piece(&self, text: &str) -> Result<Vec<u32>> {
        self.encode(text, false)
    }

    fn encode(&self, text: &str, add_special_tokens: bool) -> Result<Vec<u32>> {
        let encoding = self.0.encode_fast(text, add_special_tokens).map_err(failure)?;
        Ok(encoding.get_ids().to_vec())
    }
}

fn failure(error: tokenizers::Error) -> Error {
    Error::Tokenizer(error.to_string())
}

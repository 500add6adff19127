//! A file per architecture, each translating its `config.json` into a [`ModelConfig`].

mod gpt2;
mod llama;

use std::num::{NonZeroU16, NonZeroU32};

use crate::{Error, ModelConfig, Result};

type Parser = fn(&[u8]) -> Result<ModelConfig>;

/// By `model_type`.
pub(super) const FAMILIES: &[(&str, Parser)] = &[("llama", llama::parse), ("gpt2", gpt2::parse)];

// Narrow types keep a damaged file from dividing by zero or asking for absurd allocations.
type Count = NonZeroU16;
type Size = NonZeroU32;

fn count(value: Count) -> usize {
    value.get().into()
}

fn size(value: Size) -> usize {
    value.get() as usize
}

fn unsupported(field: &str, value: impl std::fmt::Display) -> Error {
    Error::Config(format!("{field} `{value}` is not supported"))
}

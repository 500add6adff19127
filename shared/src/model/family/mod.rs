//! A file per architecture, each translating its `config.json` into a [`ModelConfig`].

mod falcon;
mod gpt2;
mod llama;
mod qwen2;
mod qwen3;

use std::num::{NonZeroU16, NonZeroU32};

use crate::{Error, ModelConfig, Result};

type Parser = fn(&[u8]) -> Result<ModelConfig>;

/// By `model_type`.
pub(super) const FAMILIES: &[(&str, Parser)] = &[
    ("llama", llama::parse),
    ("qwen2", qwen2::parse),
    ("qwen3", qwen3::parse),
    ("falcon", falcon::parse),
    ("gpt2", gpt2::parse),
];

// Narrow types keep a damaged file from dividing by zero or asking for absurd allocations.
type Count = NonZeroU16;
type Size = NonZeroU32;

fn count(value: Count) -> usize {
    value.get().into()
}

fn size(value: Size) -> usize {
    value.get() as usize
}

fn head_dim(hidden: usize, heads: usize) -> Result<usize> {
    if !hidden.is_multiple_of(heads) {
        return Err(Error::Config(format!("{hidden} channels do not divide into {heads} heads")));
    }
    Ok(hidden / heads)
}

fn unsupported(field: &str, value: impl std::fmt::Display) -> Error {
    Error::Config(format!("{field} `{value}` is not supported"))
}

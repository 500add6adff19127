//! A file per architecture, each translating its `config.json` into a [`ModelConfig`].

mod falcon;
mod fields;
mod gemma2;
mod gemma3;
mod gpt2;
mod llama;
mod mistral;
mod multimodal;
mod olmo2;
mod phi3;
mod qwen2;
mod qwen3;
mod smollm3;

use std::num::{NonZeroU16, NonZeroU32};

use crate::{Error, ModelConfig, Result};
use fields::Fields;

type Parser = fn(Fields) -> Result<ModelConfig>;

/// By `model_type`.
const FAMILIES: &[(&str, Parser)] = &[
    ("llama", llama::parse),
    ("mistral", mistral::parse),
    ("ministral", mistral::parse_with_layer_types),
    ("qwen2", qwen2::parse),
    ("qwen3", qwen3::parse),
    ("gemma2", gemma2::parse),
    ("gemma3_text", gemma3::parse),
    ("phi3", phi3::parse),
    ("olmo2", olmo2::parse),
    ("smollm3", smollm3::parse),
    ("falcon", falcon::parse),
    ("gpt2", gpt2::parse),
];

pub(super) fn parse(bytes: &[u8]) -> Result<ModelConfig> {
    let fields = Fields::parse(bytes)?;
    if fields.get::<serde_json::Value>("quantization_config")?.is_some() {
        return Err(Error::Config("quantised models are not supported; use the original".into()));
    }
    multimodal::parse(&fields)?.map_or_else(|| parse_text_model(fields), Ok)
}

fn parse_text_model(fields: Fields) -> Result<ModelConfig> {
    let model_type = fields.model_type()?;
    let Some((_, parse)) = FAMILIES.iter().find(|(name, _)| *name == model_type) else {
        let known: Vec<_> = FAMILIES.iter().map(|(name, _)| *name).collect();
        return Err(Error::Config(format!(
            "model_type `{model_type}` is not supported; these are: {}",
            known.join(", ")
        )));
    };
    parse(fields)
}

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

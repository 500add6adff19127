//! The supported architectures, each in a file that translates its `config.json` into a
//! [`ModelConfig`].
//!
//! A family has no forward pass of its own. It names its modules and sets the decoder's options,
//! most often by starting from `llama`. To add one, write its `parse` and list it in `FAMILIES`.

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

use serde_json::Value;

use crate::{Error, ModelConfig, Result};
use fields::Fields;

type Parser = fn(Fields) -> Result<ModelConfig>;

/// The parser for each `model_type`.
const FAMILIES: &[(&str, Parser)] = &[
    ("llama", llama::parse),
    ("mistral", mistral::parse),
    ("ministral", mistral::parse),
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

/// The names are copied at compile time, so that the web page can have them without the parsers.
const MODEL_TYPES: [&str; FAMILIES.len()] = {
    let (mut names, mut index) = ([""; FAMILIES.len()], 0);
    while index < names.len() {
        names[index] = FAMILIES[index].0;
        index += 1;
    }
    names
};

/// Refuses what no family can run, without reading any of a family's own fields.
pub(super) fn check_kind(config: &Value) -> Result<()> {
    if !config["quantization_config"].is_null() {
        return Err(Error::Config("quantised models are not supported; use the original".into()));
    }
    match config["model_type"].as_str() {
        Some(name) if !MODEL_TYPES.contains(&name) && !multimodal::is_wrapper(name) => {
            Err(unknown(name))
        }
        _ => Ok(()),
    }
}

pub(super) fn parse(bytes: &[u8]) -> Result<ModelConfig> {
    let fields = Fields::parse(bytes)?;
    check_kind(&Value::Object(fields.0.clone()))?;
    multimodal::parse(&fields)?.map_or_else(|| parse_text_model(fields), Ok)
}

fn parse_text_model(fields: Fields) -> Result<ModelConfig> {
    let model_type = fields.model_type()?;
    let family = FAMILIES.iter().find(|(name, _)| *name == model_type);
    family.ok_or_else(|| unknown(&model_type))?.1(fields)
}

fn unknown(model_type: &str) -> Error {
    let known = MODEL_TYPES.join(", ");
    Error::Config(format!("model_type `{model_type}` is not supported; these are: {known}"))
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

/// transformers has two names for GELU's tanh approximation.
fn require_tanh_gelu(field: &str, activation: Option<String>) -> Result<()> {
    match activation.as_deref() {
        None | Some("gelu_new" | "gelu_pytorch_tanh") => Ok(()),
        Some(other) => Err(unsupported(field, other)),
    }
}

fn unsupported(field: &str, value: impl std::fmt::Display) -> Error {
    Error::Config(format!("{field} `{value}` is not supported"))
}

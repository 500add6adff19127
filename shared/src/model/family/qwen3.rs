//! Qwen3: Qwen2 with a norm on each head's query and key, and with Llama's biases.

use serde_json::json;

use super::{Fields, llama, qwen2};
use crate::model::modules::{ModuleNames, NormSpan};
use crate::{ModelConfig, Result};

const NAMES: ModuleNames = ModuleNames {
    query_key_norms: Some((llama::QUERY_KEY_NORMS, NormSpan::EachHead)),
    ..llama::NAMES
};

pub(super) fn parse(fields: Fields) -> Result<ModelConfig> {
    let fields = fields.with_defaults(json!({"head_dim": 128}));
    Ok(ModelConfig { names: &NAMES, ..qwen2::with_windows(fields)? })
}

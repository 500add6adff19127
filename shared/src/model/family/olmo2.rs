//! OLMo 2: Llama with its norms after attention and the MLP, and with one across all queries and
//! one across all keys.

use serde_json::json;

use super::{Fields, llama};
use crate::model::modules::{ModuleNames, NormSpan};
use crate::{ModelConfig, Result};

const NAMES: ModuleNames = ModuleNames {
    attention_norm: None,
    query_key_norms: Some((llama::QUERY_KEY_NORMS, NormSpan::AllHeads)),
    mlp_norm: None,
    output_norms: Some(llama::OUTPUT_NORMS),
    ..llama::NAMES
};

pub(super) fn parse(fields: Fields) -> Result<ModelConfig> {
    let fields = fields.with_defaults(json!({"rms_norm_eps": 1e-5}));
    Ok(ModelConfig { names: &NAMES, ..llama::parse(fields)? })
}

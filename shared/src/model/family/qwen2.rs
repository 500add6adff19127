//! Qwen2 and Qwen2.5: Llama with biases on the queries, keys and values, and perhaps a sliding
//! window in the later layers.

use serde_json::json;

use super::{Fields, llama};
use crate::model::config::Biases;
use crate::{ModelConfig, Result};

pub(super) fn parse(fields: Fields) -> Result<ModelConfig> {
    let biases = Biases { attention_input: true, attention_output: false, mlp: false };
    Ok(ModelConfig { biases, ..with_windows(fields)? })
}

pub(super) fn with_windows(fields: Fields) -> Result<ModelConfig> {
    let fields =
        fields.with_defaults(json!({"max_position_embeddings": 32768, "sliding_window": 4096}));
    let mut config = llama::parse(fields.clone())?;
    if fields.get("use_sliding_window")? == Some(true) {
        let first = fields.get("max_window_layers")?.unwrap_or(28);
        config.windows = fields.windows(config.layers, |layer| layer >= first)?;
    }
    Ok(config)
}

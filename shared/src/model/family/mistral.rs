//! Mistral: Llama with a sliding window in every layer, or in those that Ministral lists.

use serde_json::json;

use super::{Fields, llama};
use crate::model::config::Biases;
use crate::{ModelConfig, Result};

pub(super) fn parse(fields: Fields) -> Result<ModelConfig> {
    let fields = fields.with_defaults(json!({
        "vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 14336,
        "num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8,
        "max_position_embeddings": 131072, "sliding_window": 4096,
    }));
    let config = llama::parse(fields.clone())?;
    let windows = fields.windows(config.layers, |_| true)?;
    Ok(ModelConfig { windows, biases: Biases::everywhere(false), ..config })
}

//! Qwen2 and Qwen2.5: Llama with biases on the queries, keys and values.

use serde::Deserialize;

use super::{llama, unsupported};
use crate::model::config::{Biases, from_json};
use crate::{ModelConfig, Result};

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    use_sliding_window: bool,
}

pub(super) fn parse(bytes: &[u8]) -> Result<ModelConfig> {
    if from_json::<Config>(bytes)?.use_sliding_window {
        return Err(unsupported("use_sliding_window", true));
    }
    let biases = Biases { attention_input: true, attention_output: false, mlp: false };
    Ok(ModelConfig { biases, ..llama::parse(bytes)? })
}

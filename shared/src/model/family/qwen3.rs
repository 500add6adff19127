//! Qwen3: Qwen2 with a norm on each head's query and key, and with Llama's biases.

use super::{llama, qwen2};
use crate::model::config::Names;
use crate::{ModelConfig, Result};

const NAMES: Names =
    Names { head_norms: Some(["self_attn.q_norm", "self_attn.k_norm"]), ..llama::NAMES };

pub(super) fn parse(bytes: &[u8]) -> Result<ModelConfig> {
    Ok(ModelConfig { names: &NAMES, biases: llama::parse(bytes)?.biases, ..qwen2::parse(bytes)? })
}

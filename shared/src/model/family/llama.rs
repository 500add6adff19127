//! Llama and the models that share its architecture, such as Vicuna and SmolLM2.

use serde::Deserialize;

use super::{Count, Size, count, size, unsupported};
use crate::model::config::{
    AttentionInput, Biases, MlpInput, Names, NormKind, Positions, from_json,
};
use crate::model::rotary::RopeFields;
use crate::{ModelConfig, Result};

pub(super) const NAMES: Names = Names {
    body: "model",
    token_embeddings: "embed_tokens",
    blocks: "layers",
    attention_norm: "input_layernorm",
    attention_input: AttentionInput::Separate {
        query: "self_attn.q_proj",
        key: "self_attn.k_proj",
        value: "self_attn.v_proj",
    },
    head_norms: None,
    attention_output: "self_attn.o_proj",
    mlp_norm: Some("post_attention_layernorm"),
    mlp_input: MlpInput::Swiglu { gate: "mlp.gate_proj", up: "mlp.up_proj" },
    mlp_output: "mlp.down_proj",
    final_norm: "norm",
    transposed_weights: false,
};

/// A missing field takes the default that transformers gives it.
#[derive(Deserialize)]
struct Config {
    vocab_size: Size,
    hidden_size: Size,
    intermediate_size: Size,
    num_hidden_layers: Count,
    num_attention_heads: Count,
    num_key_value_heads: Option<Count>,
    head_dim: Option<Count>,
    max_position_embeddings: Option<Size>,
    hidden_act: Option<String>,
    rms_norm_eps: Option<f32>,
    #[serde(flatten)]
    rope: RopeFields,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
    #[serde(default)]
    tie_word_embeddings: bool,
}

pub(super) fn parse(bytes: &[u8]) -> Result<ModelConfig> {
    let config: Config = from_json(bytes)?;
    if let Some(activation) = config.hidden_act.filter(|name| name != "silu") {
        return Err(unsupported("hidden_act", activation));
    }
    let (hidden, heads) = (size(config.hidden_size), count(config.num_attention_heads));
    let head_dim = config.head_dim.map_or(hidden / heads, count);
    Ok(ModelConfig {
        vocabulary: size(config.vocab_size),
        context: config.max_position_embeddings.map_or(2048, size),
        layers: count(config.num_hidden_layers),
        hidden,
        intermediate: size(config.intermediate_size),
        heads,
        key_value_heads: config.num_key_value_heads.map_or(heads, count),
        head_dim,
        fused_groups: 1,
        parallel: false,
        norm: NormKind::RootMeanSquare,
        norm_epsilon: config.rms_norm_eps.unwrap_or(1e-6),
        positions: Positions::Rotary { frequencies: config.rope.frequencies(head_dim)? },
        biases: Biases { mlp: config.mlp_bias, ..Biases::everywhere(config.attention_bias) },
        tied_head: config.tie_word_embeddings,
        names: &NAMES,
        precision: Default::default(),
    })
}

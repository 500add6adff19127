//! Llama and the models that share its architecture, such as SmolLM2.

use serde::Deserialize;

use super::{Count, Size, count, size, unsupported};
use crate::model::config::{AttentionInput, MlpInput, Names, NormKind, Positions, from_json};
use crate::model::rotary::RopeParameters;
use crate::{ModelConfig, Result};

const NAMES: Names = Names {
    body: "model",
    token_embeddings: "embed_tokens",
    blocks: "layers",
    attention_norm: "input_layernorm",
    attention_input: AttentionInput::Separate {
        query: "self_attn.q_proj",
        key: "self_attn.k_proj",
        value: "self_attn.v_proj",
    },
    attention_output: "self_attn.o_proj",
    mlp_norm: "post_attention_layernorm",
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
    rope_theta: Option<f32>,
    /// The older name of `rope_parameters`.
    rope_scaling: Option<RopeParameters>,
    rope_parameters: Option<RopeParameters>,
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
    let rope = config.rope_scaling.or(config.rope_parameters).unwrap_or_default();
    Ok(ModelConfig {
        vocabulary: size(config.vocab_size),
        context: config.max_position_embeddings.map_or(2048, size),
        layers: count(config.num_hidden_layers),
        hidden,
        intermediate: size(config.intermediate_size),
        heads,
        key_value_heads: config.num_key_value_heads.map_or(heads, count),
        head_dim,
        norm: NormKind::RootMeanSquare,
        norm_epsilon: config.rms_norm_eps.unwrap_or(1e-6),
        positions: Positions::Rotary {
            frequencies: rope.frequencies(config.rope_theta, head_dim)?,
        },
        attention_bias: config.attention_bias,
        mlp_bias: config.mlp_bias,
        tied_head: config.tie_word_embeddings,
        names: &NAMES,
        precision: Default::default(),
    })
}

//! GPT-2.

use serde::Deserialize;

use super::{Count, Fields, Size, count, head_dim, require_tanh_gelu, size, unsupported};
use crate::model::config::{Biases, NormKind, Positions};
use crate::model::modules::{AttentionInput, Gelu, MlpInput, ModuleNames};
use crate::{ModelConfig, Result};

const NAMES: ModuleNames = ModuleNames {
    body: "transformer",
    token_embeddings: "wte",
    blocks: "h",
    attention_norm: Some("ln_1"),
    attention_input: AttentionInput::Fused("attn.c_attn"),
    query_key_norms: None,
    attention_output: "attn.c_proj",
    mlp_norm: Some("ln_2"),
    mlp_input: MlpInput::Gelu("mlp.c_fc", Gelu::Tanh),
    mlp_output: "mlp.c_proj",
    output_norms: None,
    final_norm: "ln_f",
    transposed_weights: true,
};

/// A missing field takes the default that transformers gives it.
#[derive(Deserialize)]
struct Config {
    vocab_size: Size,
    n_positions: Size,
    n_embd: Size,
    n_layer: Count,
    n_head: Count,
    n_inner: Option<Size>,
    activation_function: Option<String>,
    layer_norm_epsilon: Option<f32>,
    scale_attn_weights: Option<bool>,
    #[serde(default)]
    scale_attn_by_inverse_layer_idx: bool,
    tie_word_embeddings: Option<bool>,
}

pub(super) fn parse(fields: Fields) -> Result<ModelConfig> {
    let config: Config = fields.read()?;
    require_tanh_gelu("activation_function", config.activation_function)?;
    if config.scale_attn_weights == Some(false) {
        return Err(unsupported("scale_attn_weights", false));
    }
    if config.scale_attn_by_inverse_layer_idx {
        return Err(unsupported("scale_attn_by_inverse_layer_idx", true));
    }
    let (hidden, heads) = (size(config.n_embd), count(config.n_head));
    Ok(ModelConfig {
        vocabulary: size(config.vocab_size),
        context: size(config.n_positions),
        layers: count(config.n_layer),
        hidden,
        intermediate: config.n_inner.map_or(4 * hidden, size),
        heads,
        key_value_heads: heads,
        head_dim: head_dim(hidden, heads)?,
        fused_groups: 1,
        parallel: false,
        norm: NormKind::Layer,
        norm_epsilon: config.layer_norm_epsilon.unwrap_or(1e-5),
        positions: Positions::Learned { table: "wpe" },
        windows: vec![None; count(config.n_layer)],
        scaling: Default::default(),
        biases: Biases::everywhere(true),
        tied_head: config.tie_word_embeddings.unwrap_or(true),
        names: &NAMES,
        nested_body: None,
        precision: Default::default(),
        memory: None,
    })
}

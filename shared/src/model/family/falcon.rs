//! Falcon, whose blocks mostly run attention and the MLP side by side.

use serde::Deserialize;

use super::{Count, Fields, Size, count, head_dim, size, unsupported};
use crate::model::config::{Biases, NormKind, Positions};
use crate::model::modules::{AttentionInput, Gelu, MlpInput, ModuleNames};
use crate::model::rotary::RopeFields;
use crate::{Error, ModelConfig, Result};

/// Attention and the MLP share one norm, as in Falcon-7B and Falcon-11B.
const ONE_NORM: ModuleNames = ModuleNames {
    body: "transformer",
    token_embeddings: "word_embeddings",
    blocks: "h",
    attention_norm: Some("input_layernorm"),
    attention_input: AttentionInput::Fused("self_attention.query_key_value"),
    query_key_norms: None,
    attention_output: "self_attention.dense",
    mlp_norm: None,
    mlp_input: MlpInput::Gelu("mlp.dense_h_to_4h", Gelu::Exact),
    mlp_output: "mlp.dense_4h_to_h",
    output_norms: None,
    final_norm: "ln_f",
    transposed_weights: false,
};

/// Attention and the MLP each have a norm, as in Falcon-40B.
const TWO_NORMS: ModuleNames =
    ModuleNames { attention_norm: Some("ln_attn"), mlp_norm: Some("ln_mlp"), ..ONE_NORM };

const IN_SERIES: ModuleNames =
    ModuleNames { mlp_norm: Some("post_attention_layernorm"), ..ONE_NORM };

/// A missing field takes the default that transformers gives it.
#[derive(Deserialize)]
struct Config {
    vocab_size: Size,
    hidden_size: Size,
    ffn_hidden_size: Option<Size>,
    num_hidden_layers: Count,
    num_attention_heads: Count,
    num_kv_heads: Option<Count>,
    num_ln_in_parallel_attn: Option<u8>,
    max_position_embeddings: Option<Size>,
    activation: Option<String>,
    layer_norm_epsilon: Option<f32>,
    #[serde(default)]
    alibi: bool,
    #[serde(default)]
    bias: bool,
    #[serde(default)]
    new_decoder_architecture: bool,
    multi_query: Option<bool>,
    parallel_attn: Option<bool>,
    tie_word_embeddings: Option<bool>,
}

pub(super) fn parse(fields: Fields) -> Result<ModelConfig> {
    let config: Config = fields.read()?;
    if config.alibi {
        return Err(unsupported("alibi", true));
    }
    if let Some(activation) = config.activation.filter(|name| name != "gelu") {
        return Err(unsupported("activation", activation));
    }
    let (is_new, parallel) = (config.new_decoder_architecture, config.parallel_attn != Some(false));
    let names = match (is_new, parallel, config.num_ln_in_parallel_attn) {
        (false, false, _) => &IN_SERIES,
        (false, true, None) | (_, true, Some(1)) => &ONE_NORM,
        (true, true, None | Some(2)) => &TWO_NORMS,
        (_, true, Some(norms)) => return Err(unsupported("num_ln_in_parallel_attn", norms)),
        (true, false, _) => {
            return Err(Error::Config("new_decoder_architecture needs parallel_attn".into()));
        }
    };
    let (hidden, heads) = (size(config.hidden_size), count(config.num_attention_heads));
    let head_dim = head_dim(hidden, heads)?;
    let key_value_heads = match (is_new, config.multi_query) {
        (true, _) => config.num_kv_heads.map_or(heads, count),
        (false, Some(false)) => heads,
        (false, _) => 1,
    };
    let context = config.max_position_embeddings.map_or(2048, size);
    let layers = count(config.num_hidden_layers);
    let rotary = fields.read::<RopeFields>()?.parameters().rotary(head_dim, head_dim, context)?;
    Ok(ModelConfig {
        vocabulary: size(config.vocab_size),
        context,
        layers,
        hidden,
        intermediate: config.ffn_hidden_size.map_or(4 * hidden, size),
        heads,
        key_value_heads,
        head_dim,
        fused_groups: key_value_heads,
        parallel,
        norm: NormKind::Layer,
        norm_epsilon: config.layer_norm_epsilon.unwrap_or(1e-5),
        positions: Positions::alike(rotary, layers),
        windows: vec![None; layers],
        scaling: Default::default(),
        biases: Biases::everywhere(config.bias),
        tied_head: config.tie_word_embeddings.unwrap_or(true),
        names,
        nested_body: None,
        precision: Default::default(),
        memory: None,
    })
}

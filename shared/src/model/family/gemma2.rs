//! Gemma 2: norms on both sides of attention and the MLP, a GELU gate, soft caps, and a sliding
//! window in every other layer.

use serde::Deserialize;
use serde_json::json;

use super::{Fields, llama, require_tanh_gelu, unsupported};
use crate::kernel::GateActivation;
use crate::model::config::{NormKind, Scaling};
use crate::model::modules::ModuleNames;
use crate::{ModelConfig, Result};

pub(super) const NAMES: ModuleNames = ModuleNames {
    mlp_norm: Some("pre_feedforward_layernorm"),
    mlp_input: llama::gated(GateActivation::GELU_TANH),
    output_norms: Some(llama::OUTPUT_NORMS),
    ..llama::NAMES
};

#[derive(Deserialize)]
struct Config {
    hidden_activation: Option<String>,
    query_pre_attn_scalar: f32,
    attn_logit_softcapping: Option<f32>,
    final_logit_softcapping: Option<f32>,
    use_bidirectional_attention: Option<bool>,
}

pub(super) fn parse(fields: Fields) -> Result<ModelConfig> {
    let fields = with_defaults(fields).with_defaults(json!({
        "vocab_size": 256000, "max_position_embeddings": 8192,
        "attn_logit_softcapping": 50.0, "final_logit_softcapping": 30.0,
    }));
    let config = from_llama(llama::parse(fields.clone())?, &fields)?;
    Ok(ModelConfig { windows: fields.windows(config.layers, |layer| layer % 2 == 0)?, ..config })
}

/// Fills in the defaults that Gemma 2 and Gemma 3 share.
pub(super) fn with_defaults(mut fields: Fields) -> Fields {
    // Published files still have `hidden_act`, but transformers reads `hidden_activation` alone.
    fields.0.remove("hidden_act");
    fields.with_defaults(json!({
        "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26,
        "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
        "query_pre_attn_scalar": 256, "sliding_window": 4096, "tie_word_embeddings": true,
    }))
}

pub(super) fn from_llama(llama: ModelConfig, fields: &Fields) -> Result<ModelConfig> {
    let config: Config = fields.read()?;
    require_tanh_gelu("hidden_activation", config.hidden_activation)?;
    if config.use_bidirectional_attention == Some(true) {
        return Err(unsupported("use_bidirectional_attention", true));
    }
    let scaling = Scaling {
        embeddings: Some((llama.hidden as f32).sqrt()),
        attention: Some(1.0 / config.query_pre_attn_scalar.sqrt()),
        attention_softcap: config.attn_logit_softcapping,
        logit_softcap: config.final_logit_softcapping,
    };
    Ok(ModelConfig { names: &NAMES, norm: NormKind::ZeroCentred, scaling, ..llama })
}

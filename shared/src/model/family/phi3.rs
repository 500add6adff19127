//! Phi-3 and Phi-4: Llama with fused projections, LongRoPE, and perhaps a rotation of only part of
//! each head.

use serde_json::json;

use super::{Fields, llama};
use crate::model::config::Biases;
use crate::model::modules::{AttentionInput, MlpInput, ModuleNames};
use crate::model::rotary::RopeFields;
use crate::{ModelConfig, Result};

const NAMES: ModuleNames = ModuleNames {
    attention_input: AttentionInput::Fused("self_attn.qkv_proj"),
    mlp_input: MlpInput::FusedSwiglu("mlp.gate_up_proj"),
    ..llama::NAMES
};

pub(super) fn parse(fields: Fields) -> Result<ModelConfig> {
    let fields = fields.with_defaults(json!({
        "max_position_embeddings": 4096, "original_max_position_embeddings": 4096,
        "rms_norm_eps": 1e-5,
    }));
    let mut rope = fields.read::<RopeFields>()?.parameters();
    // The first checkpoints have these names for LongRoPE.
    if matches!(rope.kind(), "su" | "yarn") {
        rope.rope_type = Some("longrope".into());
    }
    let config = llama::parse_with(&fields, |head_dim, context| {
        let rotated = head_dim as f64 * rope.partial_rotary_factor.unwrap_or(1.0);
        rope.rotary(rotated as usize, head_dim, context)
    })?;
    let windows = vec![fields.sliding_window()?; config.layers];
    Ok(ModelConfig { names: &NAMES, windows, biases: Biases::everywhere(false), ..config })
}

//! Gemma 3's text model: Gemma 2 with norms on the queries and keys in place of attention's soft
//! cap, and with one rotation for the sliding layers and another for the rest.

use serde::Deserialize;
use serde_json::json;

use super::{Count, Fields, count, gemma2, llama};
use crate::model::config::Positions;
use crate::model::modules::{ModuleNames, NormSpan};
use crate::model::rotary::RopeParameters;
use crate::{ModelConfig, Result};

const NAMES: ModuleNames = ModuleNames {
    query_key_norms: Some((llama::QUERY_KEY_NORMS, NormSpan::EachHead)),
    ..gemma2::NAMES
};

#[derive(Deserialize)]
struct Config {
    sliding_window_pattern: Count,
    rope_theta: f32,
    rope_local_base_freq: f32,
    /// Older files give the RoPE parameters of the full-attention layers here.
    rope_scaling: Option<RopeParameters>,
    rope_parameters: Option<ByLayerType>,
}

#[derive(Default, Deserialize)]
struct ByLayerType {
    full_attention: Option<RopeParameters>,
    sliding_attention: Option<RopeParameters>,
}

pub(super) fn parse(fields: Fields) -> Result<ModelConfig> {
    let fields = gemma2::with_defaults(fields).with_defaults(json!({
        "vocab_size": 262208, "max_position_embeddings": 131072, "sliding_window_pattern": 6,
        "rope_theta": 1e6, "rope_local_base_freq": 1e4,
    }));
    let gemma: Config = fields.read()?;
    let ByLayerType { full_attention, sliding_attention } =
        gemma.rope_parameters.unwrap_or_default();
    let mut full = gemma.rope_scaling.or(full_attention).unwrap_or_default();
    let mut sliding = sliding_attention.unwrap_or_default();
    full.rope_theta.get_or_insert(gemma.rope_theta);
    sliding.rope_theta.get_or_insert(gemma.rope_local_base_freq);

    let llama = llama::parse_with(&fields, |dim, context| full.rotary(dim, dim, context))?;
    let mut config = gemma2::from_llama(llama, &fields)?;
    let ModelConfig { layers, head_dim, context, .. } = config;
    let slides = |layer: usize| !(layer + 1).is_multiple_of(count(gemma.sliding_window_pattern));
    let by_layer = fields.sliding_layers(layers, slides)?.into_iter();
    config.positions = Positions::Rotary {
        kinds: vec![config.rotaries()[0].clone(), sliding.rotary(head_dim, head_dim, context)?],
        by_layer: by_layer.map(|slides| Some(usize::from(slides))).collect(),
    };
    // transformers keeps the field, and does not apply it.
    config.scaling.attention_softcap = None;
    Ok(ModelConfig { names: &NAMES, windows: fields.windows(layers, slides)?, ..config })
}

//! SmolLM3: Llama in which some layers have no positions.

use serde_json::json;

use super::{Count, Fields, count, llama};
use crate::model::config::Positions;
use crate::{ModelConfig, Result};

pub(super) fn parse(fields: Fields) -> Result<ModelConfig> {
    let fields = fields.with_defaults(json!({
        "num_key_value_heads": 4, "max_position_embeddings": 32768, "rope_theta": 2e6,
        "tie_word_embeddings": true,
    }));
    let config = llama::parse(fields.clone())?;
    let interval = fields.get::<Count>("no_rope_layer_interval")?.map_or(4, count);
    // Despite its name, the list has a 1 for each layer that rotates.
    let rotates: Vec<bool> = match fields.by_layer::<u8>("no_rope_layers", config.layers)? {
        Some(flags) => flags.into_iter().map(|flag| flag != 0).collect(),
        None => (1..=config.layers).map(|number| number % interval != 0).collect(),
    };
    let slides = fields.get("use_sliding_window")? == Some(true);
    let windows = fields.windows(config.layers, |layer| slides && !rotates[layer])?;
    let positions = Positions::Rotary {
        kinds: config.rotaries().to_vec(),
        by_layer: rotates.into_iter().map(|rotates| rotates.then_some(0)).collect(),
    };
    Ok(ModelConfig { positions, windows, ..config })
}

//! The frequencies of rotary position embeddings.

use std::f32::consts::TAU;

use serde::Deserialize;

use crate::{Error, Result};

/// What a `config.json` says of them, in either of its forms.
#[derive(Deserialize)]
pub(super) struct RopeFields {
    rope_theta: Option<f32>,
    /// The older name of `rope_parameters`.
    rope_scaling: Option<RopeParameters>,
    rope_parameters: Option<RopeParameters>,
}

impl RopeFields {
    pub fn frequencies(self, head_dim: usize) -> Result<Vec<f32>> {
        let parameters = self.rope_scaling.or(self.rope_parameters).unwrap_or_default();
        parameters.frequencies(self.rope_theta, head_dim)
    }
}

#[derive(Default, Deserialize)]
struct RopeParameters {
    rope_type: Option<String>,
    /// The older name of `rope_type`; some files have both.
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: Option<f32>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
    original_max_position_embeddings: Option<f32>,
}

impl RopeParameters {
    /// In f32 throughout, as in transformers. `theta` is the one at the top level of older files.
    fn frequencies(&self, theta: Option<f32>, head_dim: usize) -> Result<Vec<f32>> {
        if head_dim == 0 || !head_dim.is_multiple_of(2) {
            return Err(Error::Config(format!(
                "a head of {head_dim} channels cannot be rotated in pairs"
            )));
        }
        let theta = self.rope_theta.or(theta).unwrap_or(10_000.0);
        let unscaled = (0..head_dim)
            .step_by(2)
            .map(|channel| 1.0 / theta.powf(channel as f32 / head_dim as f32));
        let kind = self.rope_type.as_deref().or(self.r#type.as_deref()).unwrap_or("default");
        let required = |value: Option<f32>, field| {
            value.ok_or_else(|| Error::Config(format!("rope type `{kind}` needs `{field}`")))
        };
        match kind {
            // `dynamic` scales only beyond the context, where nothing is run.
            "default" | "dynamic" => Ok(unscaled.collect()),
            "linear" => {
                let factor = required(self.factor, "factor")?;
                Ok(unscaled.map(|frequency| frequency / factor).collect())
            }
            "llama3" => {
                let factor = required(self.factor, "factor")?;
                let low = required(self.low_freq_factor, "low_freq_factor")?;
                let high = required(self.high_freq_factor, "high_freq_factor")?;
                let context = required(
                    self.original_max_position_embeddings,
                    "original_max_position_embeddings",
                )?;
                // Channels that turn often within the original context stay; slow ones are stretched.
                let stretch = |frequency: f32| {
                    let turns = context * frequency / TAU;
                    let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
                    kept * frequency + (1.0 - kept) * frequency / factor
                };
                Ok(unscaled.map(stretch).collect())
            }
            _ => Err(Error::Config(format!("rope type `{kind}` is not supported"))),
        }
    }
}

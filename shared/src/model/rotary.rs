//! The frequencies of rotary position embeddings, for each of transformers' rope types.

use std::f32::consts::TAU;

use serde::Deserialize;

use crate::kernel::Rope;
use crate::{Error, Result};

/// A layer's rotation. LongRoPE has a second one, which a prompt takes whole once it is long.
#[derive(Debug, Clone)]
pub(crate) struct Rotary {
    pub short: Rope,
    /// LongRoPE's rotation for long prompts, after the most positions that a short prompt may have.
    pub long: Option<(usize, Rope)>,
}

impl Rotary {
    pub fn rope(&self, is_long: bool) -> &Rope {
        self.long.as_ref().filter(|_| is_long).map_or(&self.short, |(_, long)| long)
    }
}

/// The RoPE fields of a `config.json`, in both their older and their newer form.
#[derive(Deserialize)]
pub(super) struct RopeFields {
    rope_theta: Option<f32>,
    partial_rotary_factor: Option<f64>,
    original_max_position_embeddings: Option<f32>,
    /// The older name of `rope_parameters`.
    rope_scaling: Option<RopeParameters>,
    rope_parameters: Option<RopeParameters>,
}

impl RopeFields {
    /// Gathers the parameters, including those that older files keep at the top level.
    pub fn parameters(self) -> RopeParameters {
        let parameters = self.rope_scaling.or(self.rope_parameters).unwrap_or_default();
        RopeParameters {
            rope_theta: parameters.rope_theta.or(self.rope_theta),
            partial_rotary_factor: parameters.partial_rotary_factor.or(self.partial_rotary_factor),
            original_max_position_embeddings: (self.original_max_position_embeddings)
                .or(parameters.original_max_position_embeddings),
            ..parameters
        }
    }
}

#[derive(Default, Deserialize)]
pub(super) struct RopeParameters {
    pub rope_type: Option<String>,
    /// The older name of `rope_type`; some files have both.
    r#type: Option<String>,
    pub rope_theta: Option<f32>,
    /// The share of each head that is rotated. Most families ignore it, so the others apply it
    /// themselves.
    pub partial_rotary_factor: Option<f64>,
    original_max_position_embeddings: Option<f32>,
    factor: Option<f32>,
    attention_factor: Option<f32>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
    beta_fast: Option<f32>,
    beta_slow: Option<f32>,
    mscale: Option<f32>,
    mscale_all_dim: Option<f32>,
    truncate: Option<bool>,
    short_factor: Option<Vec<f32>>,
    long_factor: Option<Vec<f32>>,
}

impl RopeParameters {
    pub fn kind(&self) -> &str {
        self.rope_type.as_deref().or(self.r#type.as_deref()).unwrap_or("default")
    }

    /// Builds the rotation of each head's first `rotated` channels, in f32 as transformers does.
    pub fn rotary(&self, rotated: usize, head_dim: usize, context: usize) -> Result<Rotary> {
        if rotated == 0 || rotated > head_dim || !rotated.is_multiple_of(2) {
            return Err(Error::Config(format!(
                "{rotated} of a head's {head_dim} channels cannot be rotated in pairs"
            )));
        }
        let unscaled: Vec<_> = (0..rotated)
            .step_by(2)
            .map(|channel| 1.0 / self.theta().powf(channel as f32 / rotated as f32))
            .collect();
        let original = self.original_max_position_embeddings.unwrap_or(context as f32);
        let factor = self.factor.unwrap_or(context as f32 / original);
        let rope =
            |frequencies, attention_scaling| Rope { frequencies, attention_scaling, head_dim };
        let short = match self.kind() {
            // `dynamic` scales only beyond the context, where nothing is run.
            "default" | "dynamic" => rope(unscaled, 1.0),
            "linear" => {
                let factor = self.required(self.factor, "factor")?;
                rope(unscaled.iter().map(|frequency| frequency / factor).collect(), 1.0)
            }
            "llama3" => rope(self.llama3(&unscaled)?, 1.0),
            "yarn" => {
                rope(self.yarn(&unscaled, factor, original), self.yarn_attention_scaling(factor))
            }
            "longrope" => {
                let attention_scaling = (self.attention_factor)
                    .unwrap_or((1.0 + factor.max(1.0).ln() / original.ln()).sqrt());
                let short = self.divided(&unscaled, &self.short_factor, "short_factor")?;
                let long = self.divided(&unscaled, &self.long_factor, "long_factor")?;
                let long = Some((original as usize, rope(long, attention_scaling)));
                return Ok(Rotary { short: rope(short, attention_scaling), long });
            }
            kind => return Err(Error::Config(format!("rope type `{kind}` is not supported"))),
        };
        Ok(Rotary { short, long: None })
    }

    fn theta(&self) -> f32 {
        self.rope_theta.unwrap_or(10_000.0)
    }

    fn required<T>(&self, value: Option<T>, field: &str) -> Result<T> {
        value.ok_or_else(|| Error::Config(format!("rope type `{}` needs `{field}`", self.kind())))
    }

    /// Channels that turn often within the original context stay, and slow ones are stretched.
    fn llama3(&self, unscaled: &[f32]) -> Result<Vec<f32>> {
        let factor = self.required(self.factor, "factor")?;
        let low = self.required(self.low_freq_factor, "low_freq_factor")?;
        let high = self.required(self.high_freq_factor, "high_freq_factor")?;
        let original = self
            .required(self.original_max_position_embeddings, "original_max_position_embeddings")?;
        let interpolate = |&frequency: &f32| {
            let turns = original * frequency / TAU;
            let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
            kept * frequency + (1.0 - kept) * frequency / factor
        };
        Ok(unscaled.iter().map(interpolate).collect())
    }

    /// Interpolates the slow frequencies as `llama3` does, but with a blend that is linear in the
    /// pair's index.
    fn yarn(&self, unscaled: &[f32], factor: f32, original: f32) -> Vec<f32> {
        let pairs = unscaled.len() as f32;
        let pair_turning = |turns: f32| pairs * (original / (turns * TAU)).ln() / self.theta().ln();
        let mut low = pair_turning(self.beta_fast.unwrap_or(32.0));
        let mut high = pair_turning(self.beta_slow.unwrap_or(1.0));
        if self.truncate != Some(false) {
            (low, high) = (low.floor(), high.ceil());
        }
        let (low, high) = (low.max(0.0), high.min(2.0 * pairs - 1.0));
        let span = if high == low { 0.001 } else { high - low };
        let interpolate = |(pair, &frequency): (usize, &f32)| {
            let stretched = ((pair as f32 - low) / span).clamp(0.0, 1.0);
            stretched * frequency / factor + (1.0 - stretched) * frequency
        };
        unscaled.iter().enumerate().map(interpolate).collect()
    }

    fn yarn_attention_scaling(&self, factor: f32) -> f32 {
        let grown = |mscale: f32| 1.0 + 0.1 * mscale * factor.max(1.0).ln();
        self.attention_factor.unwrap_or(match self.mscale.zip(self.mscale_all_dim) {
            Some((mscale, all)) if mscale != 0.0 && all != 0.0 => grown(mscale) / grown(all),
            _ => grown(1.0),
        })
    }

    fn divided(&self, unscaled: &[f32], by: &Option<Vec<f32>>, field: &str) -> Result<Vec<f32>> {
        let (factors, pairs) = (self.required(by.as_ref(), field)?, unscaled.len());
        if factors.len() != pairs {
            return Err(Error::Config(format!(
                "`{field}` has {} values, for {pairs} pairs of channels",
                factors.len()
            )));
        }
        Ok(unscaled.iter().zip(factors).map(|(frequency, factor)| frequency / factor).collect())
    }
}

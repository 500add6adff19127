//! Reading and writing PEFT's two files.

use std::collections::BTreeMap;

use super::peft_config::{BASE_MODEL, PeftConfig};
use crate::files::encode_tensors;
use crate::{Adapter, Error, ModelConfig, Result, Weights};

impl Adapter {
    /// The name of PEFT's settings in an adapter's folder.
    pub const CONFIG_FILE: &str = "adapter_config.json";
    /// The name of the file of factors in an adapter's folder.
    pub const WEIGHTS_FILE: &str = "adapter_model.safetensors";

    /// Reads a PEFT adapter for the model of `config`. Every tensor is used, or this fails and names it.
    pub fn from_peft(
        config: &ModelConfig,
        adapter_config: &[u8],
        adapter_weights: &[u8],
    ) -> Result<Self> {
        let (peft, fields) = PeftConfig::parse(adapter_config)?;
        let weights = Weights::parse([(Self::WEIGHTS_FILE, adapter_weights)])?;
        let mut adapter = Self::empty(fields);
        let made_for = adapter
            .base_model()
            .map(|name| format!(" (it was made for {name})"))
            .unwrap_or_default();
        let misfit = |reason: String| {
            Error::Adapter(format!("the adapter does not fit this model{made_for}: {reason}"))
        };

        let mut unused = BTreeMap::new();
        for name in weights.names().filter(|name| !is_for_images(config, name)) {
            if let Some(twin) = unused.insert(canonical_name(config, name), name) {
                return Err(Error::Adapter(format!(
                    "the tensors `{twin}` and `{name}` are for the same factor"
                )));
            }
        }
        let mut absent = None;
        for projection in config.projections() {
            if !peft.adapts(&projection.module) {
                continue;
            }
            let (rank, scale) = peft.rank_and_scale(&projection.module);
            let names =
                ["A", "B"].map(|letter| format!("{}.lora_{letter}.weight", projection.module));
            let [lora_a, lora_b] =
                match names.each_ref().map(|name| unused.remove(&canonical_name(config, name))) {
                    [Some(lora_a), Some(lora_b)] => [lora_a, lora_b],
                    [lora_a, _] => {
                        absent.get_or_insert(names[usize::from(lora_a.is_some())].clone());
                        continue;
                    }
                };
            let read = |name, shape: [usize; 2]| {
                weights
                    .matrix(name, &shape)
                    .map(|matrix| matrix.to_vec())
                    .map_err(|error| misfit(error.to_string()))
            };
            let factors = [
                read(lora_a, [rank, projection.inputs])?,
                read(lora_b, [projection.outputs, rank])?,
            ];
            adapter.push(projection, rank, scale, factors);
        }
        if let Some(name) = unused.values().next() {
            return Err(misfit(format!(
                "the tensor `{name}` belongs to no linear layer that the adapter targets"
            )));
        }
        if let Some(name) = absent {
            return Err(misfit(format!("the tensor `{name}` is missing")));
        }
        if adapter.modules.is_empty() {
            return Err(misfit("it targets none of the model's linear layers".into()));
        }
        Ok(adapter)
    }

    /// The content of [`Self::CONFIG_FILE`].
    pub fn peft_config(&self, base_model: &str, dropout: f64) -> String {
        let mut fields = self.peft_config.clone();
        fields.insert(BASE_MODEL.into(), base_model.into());
        fields.insert("lora_dropout".into(), dropout.into());
        format!("{:#}\n", serde_json::Value::Object(fields))
    }

    /// The content of [`Self::WEIGHTS_FILE`].
    pub fn peft_weights(&self) -> Result<Vec<u8>> {
        let tensors = self.factors().map(|factor| (factor.name, factor.shape, factor.range));
        encode_tensors(&self.values, tensors).map_err(Error::Adapter)
    }
}

/// The factors of a multimodal model's other parts never meet a text.
fn is_for_images(config: &ModelConfig, name: &str) -> bool {
    const PARTS: [&str; 4] = ["vision_tower", "vision_model", "multi_modal_projector", "connector"];
    config.nested_body.is_some() && name.split('.').any(|part| PARTS.contains(&part))
}

/// A tensor's name without the wrappers and the adapter's name, which vary with how it was saved.
fn canonical_name(config: &ModelConfig, name: &str) -> String {
    let is_wrapper = |part: &&str| {
        ["base_model", "model"].contains(part)
            || config.body().split('.').any(|prefix| prefix == *part)
    };
    let parts = name.split('.').skip_while(is_wrapper).filter(|&part| part != "default");
    parts.collect::<Vec<_>>().join(".")
}

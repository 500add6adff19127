//! LoRA adapters, held on the host.
//!
//! An [`Adapter`] keeps all its factors in one flat list. `peft` and `peft_config` read and write
//! PEFT's two files, `manifest` is anyorder's own record beside them, and `merge` folds the factors
//! into the base weights.

mod manifest;
mod merge;
mod peft;
mod peft_config;

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::model::{Identity, Projection};
use crate::{Error, ModelConfig, Result};
pub use manifest::Manifest;

/// Low-rank factors for some of a model's linear layers. All their values lie in one list, which
/// is what gradients and optimisers work on.
#[derive(Debug, Clone)]
pub struct Adapter {
    modules: Vec<Module>,
    values: Vec<f32>,
    /// The `adapter_config.json` that describes these factors.
    peft_config: serde_json::Map<String, serde_json::Value>,
    base: Option<Identity>,
}

/// The shape of a new adapter.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LoraSettings {
    /// The inner size of each pair of factors.
    pub rank: usize,
    /// The update is scaled by `alpha / rank`.
    pub alpha: f32,
    /// The layers that get factors.
    pub targets: Targets,
}

/// Which linear layers of the blocks are adapted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Targets {
    /// Queries, keys, values and the attention's output.
    Attention,
    /// The attention's layers and the MLP's.
    All,
}

/// One adapted layer.
#[derive(Debug, Clone)]
pub(crate) struct Module {
    pub projection: Projection,
    pub rank: usize,
    pub scale: f32,
    /// Where its values start in the adapter's list.
    offset: usize,
}

pub(crate) struct Factor {
    /// The tensor's name in a PEFT file.
    pub name: String,
    pub shape: [usize; 2],
    pub range: Range<usize>,
}

impl Module {
    /// Where the factors A and B lie among the adapter's values.
    pub fn ranges(&self) -> [Range<usize>; 2] {
        let middle = self.offset + self.rank * self.projection.inputs;
        [self.offset..middle, middle..middle + self.projection.outputs * self.rank]
    }

    /// Describes the factors A and B, in that order.
    pub fn factors(&self) -> [Factor; 2] {
        let (Projection { module, inputs, outputs, .. }, [of_a, of_b]) =
            (&self.projection, self.ranges());
        [("A", [self.rank, *inputs], of_a), ("B", [*outputs, self.rank], of_b)].map(
            |(letter, shape, range)| Factor {
                name: format!("base_model.model.{module}.lora_{letter}.weight"),
                shape,
                range,
            },
        )
    }
}

impl Adapter {
    /// An adapter that changes nothing yet: A is uniform within `1 / sqrt(inputs)` and B is zero.
    #[doc(hidden)]
    pub fn untrained(config: &ModelConfig, settings: LoraSettings, seed: u64) -> Self {
        let LoraSettings { rank, alpha, targets } = settings;
        let mut projections = config.projections();
        projections.retain(|projection| projection.in_attention || targets == Targets::All);
        let mut adapter = Self::empty(peft_config::describe(config, &projections, settings));
        let mut random = fastrand::Rng::with_seed(seed);
        for projection in projections {
            let bound = 1.0 / (projection.inputs as f32).sqrt();
            let lora_a =
                (0..rank * projection.inputs).map(|_| (random.f32() * 2.0 - 1.0) * bound).collect();
            let lora_b = vec![0.0; projection.outputs * rank];
            adapter.push(projection, rank, alpha / rank as f32, [lora_a, lora_b]);
        }
        adapter
    }

    fn empty(peft_config: serde_json::Map<String, serde_json::Value>) -> Self {
        Self { modules: Vec::new(), values: Vec::new(), peft_config, base: None }
    }

    fn push(&mut self, projection: Projection, rank: usize, scale: f32, factors: [Vec<f32>; 2]) {
        self.modules.push(Module { projection, rank, scale, offset: self.values.len() });
        self.values.extend(factors.into_iter().flatten());
    }

    /// Binds the adapter to the base model in `manifest`, so that every other model refuses it.
    pub fn bound_to(self, manifest: &Manifest) -> Self {
        let (fingerprint, digest) =
            (manifest.base_fingerprint.clone(), manifest.base_digest.clone());
        Self { base: Some(Identity { fingerprint, digest }), ..self }
    }

    /// All factors' values, in one list.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// All factors' values, for an optimiser to update.
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// Each factor's PEFT name, and its place among the values.
    pub fn factor_ranges(&self) -> impl Iterator<Item = (String, Range<usize>)> {
        self.factors().map(|factor| (factor.name, factor.range))
    }

    /// The model that the adapter says it was made for: a hub id, or a folder on its maker's machine.
    pub fn base_model(&self) -> Option<&str> {
        self.peft_config.get(peft_config::BASE_MODEL)?.as_str().filter(|name| !name.is_empty())
    }

    /// Returns [`Self::base_model`], unless that is `model`. The owner's part of the names is
    /// ignored, since mirrors and renamed organisations hold the same weights.
    #[doc(hidden)]
    pub fn other_base_than(&self, model: &str) -> Option<&str> {
        let short = |name: &str| {
            name.trim_end_matches('/').rsplit('/').next().unwrap_or(name).to_lowercase()
        };
        self.base_model().filter(|base| short(base) != short(model))
    }

    /// Whether it names one of Unsloth's copies as its base. Those have names of their own and are
    /// often quantised, so only the shapes can tie the adapter to the original.
    #[doc(hidden)]
    pub fn names_a_repackaged_base(&self) -> bool {
        let name = self.base_model().unwrap_or_default().to_lowercase();
        name.starts_with("unsloth/") || name.ends_with("-bnb-4bit") || name.ends_with("-bnb-8bit")
    }

    pub(crate) fn modules(&self) -> &[Module] {
        &self.modules
    }

    fn factors(&self) -> impl Iterator<Item = Factor> {
        self.modules.iter().flat_map(Module::factors)
    }

    /// Fails unless it was made for this model.
    #[doc(hidden)]
    pub fn check_base(&self, config: &ModelConfig, model: &Identity) -> Result<()> {
        let projections = config.projections();
        let projections: HashSet<_> = projections.iter().collect();
        let fits = self.modules.iter().all(|module| projections.contains(&module.projection));
        if fits && self.base.as_ref().is_none_or(|base| base.admits(model)) {
            return Ok(());
        }
        let made_for = self.base_model().unwrap_or("another model");
        Err(Error::Adapter(format!(
            "the adapter was made for {made_for}, and this model's weights are different"
        )))
    }
}

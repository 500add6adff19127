//! The forward pass of every family.
//!
//! Positions and visibility are inputs, so any layout runs here. Activations are
//! `[rows, channels]` throughout. `K` holds the weights; `G` is `K`, or `K` under autodiff.

use std::ops::Range;

use burn::tensor::{Tensor, backend::Backend};

use super::block::{Block, Norm, soft_capped};
use super::ranked::RankedAttention;
use super::seam::Seam;
use super::{Batch, Cache, Identity, Lora};
use crate::kernel::{Frozen, Graph, Kernels, Rotation, indices};
use crate::pause::pause;
use crate::{Adapter, Error, ModelConfig, Result};

/// The logits of this many values fill WebGPU's default limit for a binding.
const LOGITS_AT_ONCE: usize = 1 << 25;

pub(crate) struct Decoder<K: Kernels> {
    pub config: ModelConfig,
    pub device: K::Device,
    pub identity: Identity,
    /// What the frozen matrices take on the device.
    pub(super) weight_bytes: u64,
    pub(super) token_embeddings: K::Weight,
    pub(super) position_embeddings: Option<K::Weight>,
    pub(super) blocks: Vec<Block<K>>,
    pub(super) final_norm: Norm<K>,
    pub(super) head: Frozen<K>,
}

/// What all blocks of one pass share.
pub(crate) struct Pass<'a, K: Kernels> {
    pub(super) config: &'a ModelConfig,
    pub(super) attention: Attention<K>,
    pub(super) cache: Option<&'a Cache<K>>,
    pub(super) seam: Seam<K>,
    readers: &'a [usize],
}

pub(super) enum Attention<K: Kernels> {
    /// The batch has settled all positions.
    Fixed {
        rotations: Vec<Rotation<K>>,
        visibility: K::Visibility,
    },
    Ranked(RankedAttention<K>),
}

impl<K: Kernels> Pass<'_, K> {
    /// After the last attention, only the rows that are read still matter.
    pub(super) fn rows_needed_after<B: Backend>(
        &self,
        layer: usize,
        rows: Tensor<B, 2>,
    ) -> Tensor<B, 2> {
        if layer + 1 < self.config.layers { rows } else { self.read_rows(rows) }
    }

    pub(super) fn read_rows<B: Backend>(&self, rows: Tensor<B, 2>) -> Tensor<B, 2> {
        let readers = indices(self.readers, &rows.device());
        rows.select(0, readers)
    }
}

impl<K: Kernels> Decoder<K> {
    /// The log-probability of each of the batch's targets, as `[targets, 1]`.
    pub async fn forward(&self, batch: &Batch, lora: &Lora<K>) -> Result<Tensor<K, 2>> {
        Ok(self.log_probs(self.read(batch, lora, None).await?, batch))
    }

    /// The logits at the batch's readers. Its rows also see those in `cache`, and are added to it.
    pub async fn logits(
        &self,
        batch: &Batch,
        lora: &Lora<K>,
        cache: &Cache<K>,
    ) -> Result<Tensor<K, 2>> {
        let read = self.final_norm.forward(self.read(batch, lora, Some(cache)).await?);
        Ok(self.unembed(read))
    }

    /// From rows that have passed the final norm to their logits.
    pub(super) fn unembed<G: Graph<K>>(&self, rows: Tensor<G, 2>) -> Tensor<G, 2> {
        let logits = G::apply([rows], |[rows]| K::project(rows, &self.head));
        soft_capped(logits, self.config.scaling.logit_softcap)
    }

    /// A power of two, and a multiple of any device's padding.
    pub(super) fn readers_at_once(&self) -> usize {
        1 << (LOGITS_AT_ONCE / self.config.vocabulary).clamp(64, 512).ilog2()
    }

    async fn read(
        &self,
        batch: &Batch,
        lora: &Lora<K>,
        cache: Option<&Cache<K>>,
    ) -> Result<Tensor<K, 2>> {
        self.check_scoring_memory(batch)?;
        let (pass, mut hidden) = self.begin(batch, cache)?;
        for layer in 0..self.blocks.len() {
            hidden = self.run_blocks(layer..layer + 1, hidden, &pass, lora);
            pause().await;
        }
        Ok(hidden)
    }

    /// Also returns the first block's input.
    pub fn begin<'a>(
        &'a self,
        batch: &'a Batch,
        cache: Option<&'a Cache<K>>,
    ) -> Result<(Pass<'a, K>, Tensor<K, 2>)> {
        self.check_ids(batch.targets.ids.iter())?;
        let mut embedded = self.embed(&batch.ids)?;
        let Self { config, device, .. } = self;
        if let Some(scale) = config.scaling.embeddings {
            embedded = embedded * scale;
        }
        let ropes = config.rotaries().iter().map(|rotary| rotary.rope(batch.inside.is_long));
        let attention = if batch.ranked.is_empty() {
            Attention::Fixed {
                rotations: ropes
                    .map(|rope| Rotation::new(&batch.positions, rope, device))
                    .collect(),
                visibility: K::visibility(&batch.sequences, device),
            }
        } else {
            Attention::Ranked(RankedAttention::new(batch, ropes, device))
        };
        let seam = Seam::new(batch.inside.edits.as_deref(), config, device)?;
        let pass = Pass { config, attention, cache, seam, readers: &batch.readers };
        if let Some(table) = &self.position_embeddings {
            embedded = embedded + K::embed(table, &batch.positions);
        }
        Ok((pass, embedded))
    }

    pub fn embed(&self, ids: &[usize]) -> Result<Tensor<K, 2>> {
        self.check_ids(ids.iter())?;
        Ok(K::embed(&self.token_embeddings, ids))
    }

    pub fn run_blocks<G: Graph<K>>(
        &self,
        layers: Range<usize>,
        input: Tensor<G, 2>,
        pass: &Pass<K>,
        lora: &Lora<G>,
    ) -> Tensor<G, 2> {
        layers.fold(input, |hidden, layer| self.blocks[layer].forward(layer, hidden, pass, lora))
    }

    /// From the last block's output to `[targets, 1]`.
    pub fn log_probs<G: Graph<K>>(&self, hidden: Tensor<G, 2>, batch: &Batch) -> Tensor<G, 2> {
        let read = self.final_norm.forward(hidden);
        let (readers, at_once) = (batch.targets.readers(), self.readers_at_once());
        let log_probs = (0..readers).step_by(at_once).map(|first| {
            let targets = batch.targets.part(first..readers.min(first + at_once));
            let logits = self.unembed(read.clone().narrow(0, first, targets.readers()));
            G::apply([logits], |[logits]| K::log_probs(logits, &targets))
        });
        Tensor::cat(log_probs.collect(), 0)
    }

    /// Puts an adapter on the device, unless it was made for another model.
    pub fn accept(&self, adapter: &Adapter) -> Result<Lora<K>> {
        adapter.check_base(&self.config, &self.identity)?;
        Ok(Lora::upload(adapter, &self.device))
    }

    fn check_ids<'a>(&self, mut ids: impl Iterator<Item = &'a usize>) -> Result<()> {
        let vocabulary = self.config.vocabulary;
        match ids.find(|&&id| id >= vocabulary) {
            Some(id) => Err(Error::Tokenizer(format!(
                "it gave token {id}, but the model has only {vocabulary}; they do not belong together"
            ))),
            None => Ok(()),
        }
    }
}

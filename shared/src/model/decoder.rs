//! The forward pass of every family.
//!
//! Positions and visibility are inputs, so any layout runs here. Activations are
//! `[rows, channels]` throughout. `K` holds the weights; `G` is `K`, or `K` under autodiff.

use std::ops::Range;

use burn::tensor::{Tensor, backend::Backend};

use super::block::{Block, Norm};
use super::config::Positions;
use super::{Batch, Cache, Lora};
use crate::kernel::{Frozen, Graph, Kernels, Rotation, indices};
use crate::{Adapter, Error, ModelConfig, Result};

pub(crate) struct Decoder<K: Kernels> {
    pub config: ModelConfig,
    pub device: K::Device,
    /// Tells these weights from those of another model of the same shape.
    pub fingerprint: String,
    pub(super) token_embeddings: K::Weight,
    pub(super) position_embeddings: Option<K::Weight>,
    pub(super) blocks: Vec<Block<K>>,
    pub(super) final_norm: Norm<K>,
    pub(super) head: Frozen<K>,
}

/// What all blocks of one pass share.
pub(crate) struct Pass<'a, K: Kernels> {
    pub(super) config: &'a ModelConfig,
    pub(super) rotation: Option<Rotation<K>>,
    pub(super) visibility: K::Visibility,
    pub(super) cache: Option<&'a Cache<K>>,
    readers: &'a [usize],
}

impl<K: Kernels> Pass<'_, K> {
    /// After the last attention, only the rows that are read still matter.
    pub(super) fn rows_needed_after<B: Backend>(
        &self,
        layer: usize,
        rows: Tensor<B, 2>,
    ) -> Tensor<B, 2> {
        if layer + 1 < self.config.layers {
            return rows;
        }
        let readers = indices(self.readers, &rows.device());
        rows.select(0, readers)
    }
}

impl<K: Kernels> Decoder<K> {
    /// The log-probability of each of the batch's targets, as `[targets, 1]`.
    pub fn forward(&self, batch: &Batch, lora: &Lora<K>) -> Result<Tensor<K, 2>> {
        Ok(self.log_probs(self.read(batch, lora, None)?, batch))
    }

    /// The logits at the batch's readers. Its rows also see those in `cache`, and are added to it.
    pub fn logits(&self, batch: &Batch, lora: &Lora<K>, cache: &Cache<K>) -> Result<Tensor<K, 2>> {
        let read = self.final_norm.forward(self.read(batch, lora, Some(cache))?);
        Ok(K::project(read, &self.head).output)
    }

    fn read(
        &self,
        batch: &Batch,
        lora: &Lora<K>,
        cache: Option<&Cache<K>>,
    ) -> Result<Tensor<K, 2>> {
        let (pass, embedded) = self.begin(batch, cache)?;
        Ok(self.run_blocks(0..self.blocks.len(), embedded, &pass, lora))
    }

    /// Also returns the first block's input.
    pub fn begin<'a>(
        &'a self,
        batch: &'a Batch,
        cache: Option<&'a Cache<K>>,
    ) -> Result<(Pass<'a, K>, Tensor<K, 2>)> {
        self.check_ids(batch)?;
        let pass = Pass {
            config: &self.config,
            rotation: match &self.config.positions {
                Positions::Rotary { frequencies } => {
                    Some(Rotation::new(&batch.positions, frequencies, &self.device))
                }
                Positions::Learned { .. } => None,
            },
            visibility: K::visibility(&batch.sequences, &self.device),
            cache,
            readers: &batch.readers,
        };
        let mut embedded = K::embed(&self.token_embeddings, &batch.ids);
        if let Some(table) = &self.position_embeddings {
            embedded = embedded + K::embed(table, &batch.positions);
        }
        Ok((pass, embedded))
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
        let mut first = 0;
        let log_probs = batch.targets.iter().map(|targets| {
            let read = read.clone().narrow(0, first, targets.readers());
            first += targets.readers();
            let logits = G::apply([read], |[read]| K::project(read, &self.head));
            G::apply([logits], |[logits]| K::log_probs(logits, targets))
        });
        Tensor::cat(log_probs.collect(), 0)
    }

    /// Puts an adapter on the device, unless it was made for another model.
    pub fn accept(&self, adapter: &Adapter) -> Result<Lora<K>> {
        adapter.check_base(&self.config, &self.fingerprint)?;
        Ok(Lora::upload(adapter, &self.device))
    }

    fn check_ids(&self, batch: &Batch) -> Result<()> {
        let vocabulary = self.config.vocabulary;
        let targets = batch.targets.iter().flat_map(|targets| &targets.ids);
        match batch.ids.iter().chain(targets).find(|&&id| id >= vocabulary) {
            Some(id) => Err(Error::Tokenizer(format!(
                "it gave token {id}, but the model has only {vocabulary}; they do not belong together"
            ))),
            None => Ok(()),
        }
    }
}

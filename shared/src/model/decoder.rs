//! The forward pass of every family.
//!
//! Positions and visibility are inputs, so any layout runs here. Activations are
//! `[rows, channels]` throughout. `K` holds the weights; `G` is `K`, or `K` under autodiff.

use std::ops::Range;

use burn::tensor::{Tensor, backend::Backend};

use super::block::{Block, Norm, soft_capped};
use super::hooks::Hooks;
use super::pause::pause;
use super::ranked::RankedAttention;
use super::{Batch, Identity, KvCache, Lora};
use crate::kernel::{FrozenLinear, Graph, Kernels, Rotation, indices};
use crate::{Adapter, Error, ModelConfig, Result};

/// This many f32 logits fill WebGPU's default limit for a binding.
const LOGITS_AT_ONCE: usize = 1 << 25;

pub(crate) struct Decoder<K: Kernels> {
    pub config: ModelConfig,
    pub device: K::Device,
    pub identity: Identity,
    /// The bytes that the frozen matrices take on the device.
    pub(super) weight_bytes: u64,
    pub(super) token_embeddings: K::Weight,
    pub(super) position_embeddings: Option<K::Weight>,
    pub(super) blocks: Vec<Block<K>>,
    pub(super) final_norm: Norm<K>,
    pub(super) head: FrozenLinear<K>,
}

/// What all blocks of one pass share.
pub(crate) struct Pass<'a, K: Kernels> {
    pub(super) config: &'a ModelConfig,
    pub(super) attention: Attention<K>,
    pub(super) cache: Option<&'a KvCache<K>>,
    pub(super) hooks: Hooks<K>,
    /// The rows whose logits are needed.
    logit_rows: &'a [usize],
}

pub(super) enum Attention<K: Kernels> {
    /// Ordinary attention, in which the batch fixes every token's position.
    Fixed { rotations: Vec<Rotation<K>>, visibility: K::Visibility },
    /// PINE's attention, in which each head chooses the options' positions.
    Ranked(RankedAttention<K>),
}

impl<K: Kernels> Pass<'_, K> {
    /// Keeps only the logit rows in the last layer, since no later attention needs the others.
    pub(super) fn rows_needed_after<B: Backend>(
        &self,
        layer: usize,
        rows: Tensor<B, 2>,
    ) -> Tensor<B, 2> {
        if layer + 1 < self.config.layers { rows } else { self.read_rows(rows) }
    }

    pub(super) fn read_rows<B: Backend>(&self, rows: Tensor<B, 2>) -> Tensor<B, 2> {
        let logit_rows = indices(self.logit_rows, &rows.device());
        rows.select(0, logit_rows)
    }
}

impl<K: Kernels> Decoder<K> {
    /// Returns the log-probability of each of the batch's targets, as `[targets, 1]`.
    pub async fn forward(&self, batch: &Batch, lora: &Lora<K>) -> Result<Tensor<K, 2>> {
        Ok(self.log_probs(self.hidden_states(batch, lora, None).await?, batch))
    }

    /// Returns the logits, as `[logit_rows, vocabulary]`. The batch's rows also attend to those in
    /// `cache`, and are added to it.
    pub async fn logits(
        &self,
        batch: &Batch,
        lora: &Lora<K>,
        cache: &KvCache<K>,
    ) -> Result<Tensor<K, 2>> {
        let normed = self.final_norm.forward(self.hidden_states(batch, lora, Some(cache)).await?);
        Ok(self.unembed(normed))
    }

    /// Applies the LM head to rows that have passed the final norm.
    ///
    /// # Shapes
    /// `[rows, hidden]` to `[rows, vocabulary]`
    pub(super) fn unembed<G: Graph<K>>(&self, rows: Tensor<G, 2>) -> Tensor<G, 2> {
        let logits = G::apply([rows], |[rows]| K::project(rows, &self.head));
        soft_capped(logits, self.config.scaling.logit_softcap)
    }

    /// How many rows the LM head takes at once. It is a power of two, and a multiple of any
    /// device's padding.
    pub(super) fn logit_rows_at_once(&self) -> usize {
        1 << (LOGITS_AT_ONCE / self.config.vocabulary).clamp(64, 512).ilog2()
    }

    /// Runs every block, and returns the last hidden states as `[logit_rows, hidden]`.
    async fn hidden_states(
        &self,
        batch: &Batch,
        lora: &Lora<K>,
        cache: Option<&KvCache<K>>,
    ) -> Result<Tensor<K, 2>> {
        self.check_scoring_memory(batch)?;
        let (pass, mut hidden) = self.start_pass(batch, cache)?;
        for layer in 0..self.blocks.len() {
            hidden = self.run_blocks(layer..layer + 1, hidden, &pass, lora);
            pause().await;
        }
        Ok(hidden)
    }

    /// Prepares what the blocks of a pass share, and the first block's input, `[rows, hidden]`.
    pub fn start_pass<'a>(
        &'a self,
        batch: &'a Batch,
        cache: Option<&'a KvCache<K>>,
    ) -> Result<(Pass<'a, K>, Tensor<K, 2>)> {
        self.check_ids(batch.targets.ids.iter())?;
        let mut embedded = self.embed(&batch.ids)?;
        let Self { config, device, .. } = self;
        if let Some(scale) = config.scaling.embeddings {
            embedded = embedded * scale;
        }
        let ropes = config.rotaries().iter().map(|rotary| rotary.rope(batch.intervention.is_long));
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
        let hooks = Hooks::new(batch.intervention.edits.as_deref(), config, device)?;
        let pass = Pass { config, attention, cache, hooks, logit_rows: &batch.logit_rows };
        if let Some(table) = &self.position_embeddings {
            embedded = embedded + K::embed(table, &batch.positions);
        }
        Ok((pass, embedded))
    }

    /// Looks up token embeddings, as `[ids, hidden]`.
    pub fn embed(&self, ids: &[usize]) -> Result<Tensor<K, 2>> {
        self.check_ids(ids.iter())?;
        Ok(K::embed(&self.token_embeddings, ids))
    }

    /// Runs a range of the blocks.
    ///
    /// # Shapes
    /// `[rows, hidden]` to `[rows, hidden]`, or to `[logit_rows, hidden]` if the range has the last
    /// block.
    pub fn run_blocks<G: Graph<K>>(
        &self,
        layers: Range<usize>,
        input: Tensor<G, 2>,
        pass: &Pass<K>,
        lora: &Lora<G>,
    ) -> Tensor<G, 2> {
        layers.fold(input, |hidden, layer| self.blocks[layer].forward(layer, hidden, pass, lora))
    }

    /// Turns the last block's output into the log-probabilities of the batch's targets.
    ///
    /// # Shapes
    /// `[logit_rows, hidden]` to `[targets, 1]`
    pub fn log_probs<G: Graph<K>>(&self, hidden: Tensor<G, 2>, batch: &Batch) -> Tensor<G, 2> {
        let normed = self.final_norm.forward(hidden);
        let (logit_rows, at_once) = (batch.targets.logit_rows(), self.logit_rows_at_once());
        let log_probs = (0..logit_rows).step_by(at_once).map(|first| {
            let targets = batch.targets.part(first..logit_rows.min(first + at_once));
            let logits = self.unembed(normed.clone().narrow(0, first, targets.logit_rows()));
            G::apply([logits], |[logits]| K::log_probs(logits, &targets))
        });
        Tensor::cat(log_probs.collect(), 0)
    }

    /// Puts an adapter on the device, unless it was made for another model.
    pub fn upload_adapter(&self, adapter: &Adapter) -> Result<Lora<K>> {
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

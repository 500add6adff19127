//! Estimates of what work will take on the device, so that it is refused before it starts.
//!
//! They count the large tensors only, and so err on the low side: what they refuse cannot fit.

use super::{Batch, Decoder};
use crate::kernel::Kernels;
use crate::{ModelConfig, Result, Work};

impl ModelConfig {
    /// Has work that would need more than `bytes` on the device end with
    /// [`Error::Memory`](crate::Error::Memory).
    #[doc(hidden)] // For the trainer only.
    pub fn with_memory(self, bytes: Option<u64>) -> Self {
        Self { memory: bytes, ..self }
    }

    /// The values of all frozen matrices.
    pub(super) fn weight_count(&self) -> u64 {
        let table = self.vocabulary as u64 * self.hidden as u64;
        let projections = self.projections();
        let sizes = projections.iter().map(|own| own.inputs as u64 * own.outputs as u64);
        sizes.fold(if self.tied_head { table } else { 2 * table }, u64::saturating_add)
    }

    pub(super) fn check_memory(&self, work: Work, needed: u64) -> Result<()> {
        work.check_memory(needed, self.memory)
    }

    /// The activations that one block makes of one row, and keeps for a backward pass.
    fn values_per_row(&self) -> u64 {
        let attention = 2 * (self.heads + self.key_value_heads) * self.head_dim;
        (4 * self.hidden + attention + 3 * self.intermediate) as u64
    }
}

impl<K: Kernels> Decoder<K> {
    pub(super) fn check_scoring_memory(&self, batch: &Batch) -> Result<()> {
        let config = &self.config;
        let block = batch.ids.len() as u64 * config.values_per_row();
        // Each ranked layout has three tables of all pairs, and its scores are copied three times.
        let pairs = batch.ranked.iter().map(|layout| (layout.tokens() as u64).pow(2));
        let ranked =
            3 * pairs.clone().sum::<u64>() + 3 * config.heads as u64 * pairs.max().unwrap_or(0);
        let logits =
            batch.readers.len().min(self.readers_at_once()) as u64 * config.vocabulary as u64;
        let work = if ranked > 0 { Work::Ranking } else { Work::Scoring };
        config.check_memory(work, self.weight_bytes + 4 * (block + ranked).max(logits))
    }

    /// For a training pass with this many `rows` and `readers`, and an adapter of `trained` values.
    #[cfg(feature = "train")]
    pub fn check_training_memory(
        &self,
        [rows, readers, trained]: [usize; 3],
        recompute: bool,
    ) -> Result<()> {
        let config = &self.config;
        let (layers, block) = (config.layers as u64, config.values_per_row());
        let per_row =
            if recompute { layers * config.hidden as u64 + block } else { layers * block };
        let logits = (readers + readers.min(self.readers_at_once())) * config.vocabulary;
        // The factors, a pass's gradient and the sum of those.
        let values = rows as u64 * per_row + logits as u64 + 3 * trained as u64;
        config.check_memory(Work::Training, self.weight_bytes + 4 * values)
    }
}

//! Estimates of what work will take on the device, so that it is refused before it starts.
//!
//! They count the large tensors only, and so err on the low side: what they refuse cannot fit.

use super::{Batch, Decoder};
use crate::kernel::Kernels;
use crate::{ModelConfig, Result, Work};

impl ModelConfig {
    /// Sets a limit, so that work which needs more than `bytes` on the device fails with
    /// [`Error::Memory`](crate::Error::Memory).
    #[doc(hidden)]
    pub fn with_memory(self, bytes: Option<u64>) -> Self {
        Self { memory: bytes, ..self }
    }

    /// The number of values in all frozen matrices.
    pub(super) fn weight_count(&self) -> u64 {
        let table = self.vocabulary as u64 * self.hidden as u64;
        let projections = self.projections();
        let sizes = projections
            .iter()
            .map(|projection| projection.inputs as u64 * projection.outputs as u64);
        sizes.fold(if self.tied_head { table } else { 2 * table }, u64::saturating_add)
    }

    pub(super) fn check_memory(&self, work: Work, needed: u64) -> Result<()> {
        work.check_memory(needed, self.memory)
    }

    /// The number of activations that one block makes of one row, and keeps for a backward pass.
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
            batch.logit_rows.len().min(self.logit_rows_at_once()) as u64 * config.vocabulary as u64;
        let work = if ranked > 0 { Work::Ranking } else { Work::Scoring };
        config.check_memory(work, self.weight_bytes + 4 * (block + ranked).max(logits))
    }

    /// Fails if a training pass of this size would not fit. `trained` counts the adapter's values.
    #[cfg(feature = "train")]
    pub fn check_training_memory(
        &self,
        [rows, logit_rows, trained]: [usize; 3],
        recompute: bool,
    ) -> Result<()> {
        let config = &self.config;
        let (layers, block) = (config.layers as u64, config.values_per_row());
        let per_row =
            if recompute { layers * config.hidden as u64 + block } else { layers * block };
        let logits = (logit_rows + logit_rows.min(self.logit_rows_at_once())) * config.vocabulary;
        // The adapter is held three times: as factors, as a pass's gradient, and as the summed
        // gradient.
        let values = rows as u64 * per_row + logits as u64 + 3 * trained as u64;
        config.check_memory(Work::Training, self.weight_bytes + 4 * values)
    }
}

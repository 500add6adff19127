//! The gradient of one pass, with or without recomputing its activations.

use burn::backend::Autodiff;
use burn::tensor::Tensor;

use crate::kernel::{Graph, Kernels, upload};
use crate::model::engine::read_back;
use crate::model::{Batch, Decoder, Lora};
use crate::{Adapter, Error, Result};

impl<K: Kernels> Decoder<K> {
    /// Returns the gradient of the adapter's values for one pass. `loss_gradient` gets the
    /// log-probability of each target, and returns the loss's gradient with respect to each.
    ///
    /// With `recompute`, only each block's input is kept, and the block runs again when the
    /// backward pass reaches it. This is gradient checkpointing. Without it, all blocks are one
    /// segment.
    pub(super) async fn backward(
        &self,
        batch: &Batch,
        adapter: &Adapter,
        lora: &Lora<K>,
        recompute: bool,
        mut loss_gradient: impl FnMut(&[f32]) -> Result<Vec<f32>>,
    ) -> Result<Tensor<K, 1>> {
        let layers = self.config.layers;
        let length = if recompute { 1 } else { layers };
        let (pass, mut hidden) = self.start_pass(batch, None)?;
        let mut segments = Vec::new();
        for first in (0..layers).step_by(length) {
            segments.push((first..first + length, hidden.clone()));
            if first + length < layers {
                hidden = self.run_blocks(first..first + length, hidden, &pass, lora);
            }
        }

        let mut by_factor = vec![None; 2 * adapter.modules().len()];
        let mut grad_from_later = None;
        while let Some((segment, input)) = segments.pop() {
            let (tracked, factors) = lora.tracked::<Autodiff<K>>(adapter);
            let input = Autodiff::<K>::constant(input).set_require_grad(recompute);
            let mut output = self.run_blocks(segment, input.clone(), &pass, &tracked);
            let grad_output = match grad_from_later {
                Some(grad_output) => grad_output,
                None => {
                    output = self.log_probs(output, batch);
                    let values = read_back(output.clone().inner()).await?;
                    upload(loss_gradient(&values)?, [values.len(), 1], &self.device)
                }
            };
            let gradients = (output * Autodiff::<K>::constant(grad_output)).sum().backward();
            grad_from_later = input.grad(&gradients);
            for (kept, factor) in by_factor.iter_mut().zip(factors) {
                *kept = kept.take().or_else(|| Some(factor.grad(&gradients)?.flatten::<1>(0, 1)));
            }
        }
        let all: Option<Vec<_>> = by_factor.into_iter().collect();
        Ok(Tensor::cat(all.ok_or_else(|| Error::Device("a factor got no gradient".into()))?, 0))
    }
}

//! The gradient of one pass, with or without recomputing its activations.

use burn::backend::Autodiff;
use burn::tensor::Tensor;

use crate::kernel::{Graph, Kernels, upload};
use crate::model::{Batch, Decoder, Lora};
use crate::scorer::read_back;
use crate::{Adapter, Error, Result};

impl<K: Kernels> Decoder<K> {
    /// `slopes` gets the log-probability of each target, and returns the loss's derivative by each.
    ///
    /// With `recompute`, only each block's input is kept, and the block runs again when the
    /// backward pass reaches it. Without, all blocks are one stretch.
    pub(super) async fn backward(
        &self,
        batch: &Batch,
        adapter: &Adapter,
        lora: &Lora<K>,
        recompute: bool,
        mut slopes: impl FnMut(&[f32]) -> Result<Vec<f32>>,
    ) -> Result<Tensor<K, 1>> {
        let layers = self.config.layers;
        let length = if recompute { 1 } else { layers };
        let (pass, mut hidden) = self.begin(batch, None)?;
        let mut stretches = Vec::new();
        for first in (0..layers).step_by(length) {
            stretches.push((first..first + length, hidden.clone()));
            if first + length < layers {
                hidden = self.run_blocks(first..first + length, hidden, &pass, lora);
            }
        }

        let mut by_factor = vec![None; 2 * adapter.modules().len()];
        let mut later_slope = None;
        while let Some((stretch, input)) = stretches.pop() {
            let (tracked, factors) = lora.tracked::<Autodiff<K>>(adapter);
            let input = Autodiff::<K>::constant(input).set_require_grad(recompute);
            let mut output = self.run_blocks(stretch, input.clone(), &pass, &tracked);
            let slope = match later_slope {
                Some(slope) => slope,
                None => {
                    output = self.log_probs(output, batch);
                    let values = read_back(output.clone().inner()).await?;
                    upload(slopes(&values)?, [values.len(), 1], &self.device)
                }
            };
            let gradients = (output * Autodiff::<K>::constant(slope)).sum().backward();
            later_slope = input.grad(&gradients);
            for (kept, factor) in by_factor.iter_mut().zip(factors) {
                *kept = kept.take().or_else(|| Some(factor.grad(&gradients)?.flatten::<1>(0, 1)));
            }
        }
        let all: Option<Vec<_>> = by_factor.into_iter().collect();
        Ok(Tensor::cat(all.ok_or_else(|| Error::Device("a factor got no gradient".into()))?, 0))
    }
}

//! burn's AdamW over an adapter's flat list of values, on the host.
//!
//! An adapter is small. One update here replaces thousands of tiny kernel launches on a GPU.

use anyorder_shared::Cpu;
use burn::optim::{AdamWConfig, AdamWState, AdaptiveMomentumState, SimpleOptimizer};
use burn::tensor::Tensor;

const MAX_GRADIENT_NORM: f64 = 1.0;
const WARM_UP_SHARE: f64 = 0.1;

pub struct Optimizer {
    /// The running means of the gradient and of its square.
    pub moments: [Vec<f32>; 2],
}

impl Optimizer {
    pub fn new(length: usize) -> Self {
        Self { moments: [vec![0.0; length], vec![0.0; length]] }
    }

    pub fn update(
        &mut self,
        values: &mut [f32],
        gradient: &[f32],
        gradient_norm: f64,
        lr: f64,
        steps_done: usize,
    ) {
        let tensor = |values: &[f32]| Tensor::<Cpu, 1>::from_floats(values, &Default::default());
        let write = |tensor: Tensor<Cpu, 1>, values: &mut [f32]| {
            values
                .copy_from_slice(tensor.into_data().as_slice().expect("the CPU's tensors are f32"));
        };
        let clipped = tensor(gradient) * (MAX_GRADIENT_NORM / (gradient_norm + 1e-6)).min(1.0);
        let [first, second] = &mut self.moments;
        let state =
            AdamWState::new(AdaptiveMomentumState::new(steps_done, tensor(first), tensor(second)));

        let adamw = AdamWConfig::new().with_epsilon(1e-8).with_weight_decay(0.0).build();
        let (updated, state) = adamw.step(lr, tensor(values), clipped, Some(state));
        let momentum = state.expect("AdamW always returns its state").momentum;
        write(updated, values);
        write(momentum.moment_1, first);
        write(momentum.moment_2, second);
    }
}

pub fn norm(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt()
}

/// The share of the peak learning rate at `step`, counted from 0: a linear warm-up, then a linear
/// decay that reaches zero after the last step. No step is spent at a rate of zero.
pub fn schedule(step: usize, steps: usize) -> f64 {
    let warm_up = (steps as f64 * WARM_UP_SHARE).ceil() as usize;
    if step < warm_up {
        (step + 1) as f64 / warm_up as f64
    } else {
        (steps - step) as f64 / (steps - warm_up) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_rises_for_a_tenth_of_the_run_and_then_falls() {
        let rates = [0, 4, 9, 10, 55, 99].map(|step| schedule(step, 100));
        assert_eq!(rates, [0.1, 0.5, 1.0, 1.0, 0.5, 1.0 / 90.0]);
        assert_eq!(schedule(0, 1), 1.0);
    }
}

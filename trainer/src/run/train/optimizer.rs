//! AdamW without weight decay, over an adapter's flat list of values, on the host.
//!
//! An adapter is small. One loop here replaces thousands of tiny kernel launches on a GPU.

use rayon::prelude::*;

const BETAS: [f64; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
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
        let clip = (MAX_GRADIENT_NORM / (gradient_norm + 1e-6)).min(1.0) as f32;
        let [first_rate, second_rate] = BETAS.map(|beta| (1.0 - beta) as f32);
        // The moments start at zero, and so fall short of the means by these factors.
        let [first_bias, second_bias] = BETAS.map(|beta| 1.0 - beta.powf(steps_done as f64 + 1.0));
        let (step_size, root_bias) = ((lr / first_bias) as f32, second_bias.sqrt() as f32);

        let [first, second] = &mut self.moments;
        (values, gradient, first, second).into_par_iter().with_min_len(16_384).for_each(
            |(value, &grad, first, second)| {
                let grad = grad * clip;
                *first += first_rate * (grad - *first);
                *second += second_rate * (grad * grad - *second);
                *value -= step_size * *first / (second.sqrt() / root_bias + EPSILON);
            },
        );
    }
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

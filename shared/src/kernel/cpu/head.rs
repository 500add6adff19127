//! The log-softmax of the logits, at the targets only.

use super::simd::{exp, log_sum_exp};
use super::{Matrix, threads};
use crate::kernel::Targets;

pub struct Head {
    /// The logits are `[logit_rows, vocabulary]`.
    logits: Matrix,
    /// The log-sum-exp of each row of the logits.
    log_sums: Vec<f32>,
    targets: Targets,
}

impl Head {
    pub fn new(logits: Matrix, targets: Targets) -> Self {
        let log_sums = threads::map(
            (0..logits.rows).collect(),
            #[inline(always)]
            |logit_row| log_sum_exp(logits.row(logit_row)),
        );
        Self { logits, log_sums, targets }
    }

    /// Returns the log-probability of each target, as `[targets, 1]`.
    pub fn forward(&self) -> Matrix {
        let of_row = |logit_row| {
            let ids = &self.targets.ids[self.targets.of(logit_row)];
            ids.iter().map(move |&id| self.logits.row(logit_row)[id] - self.log_sums[logit_row])
        };
        Matrix::new((0..self.logits.rows).flat_map(of_row).collect(), self.targets.ids.len(), 1)
    }

    /// A log-probability rises with its own logit, and falls with each logit by its probability.
    pub fn backward(&self, grad_output: &Matrix) -> Matrix {
        Matrix::from_rows(
            self.logits.rows,
            self.logits.columns,
            #[inline(always)]
            |logit_row, output| {
                let range = self.targets.of(logit_row);
                let (ids, grad_targets) =
                    (&self.targets.ids[range.clone()], &grad_output.values()[range]);
                let (total, log_sum) = (grad_targets.iter().sum::<f32>(), self.log_sums[logit_row]);
                for (output, logit) in output.iter_mut().zip(self.logits.row(logit_row)) {
                    *output = -total * exp(logit - log_sum);
                }
                for (&id, grad_output) in ids.iter().zip(grad_targets) {
                    output[id] += grad_output;
                }
            },
        )
    }
}

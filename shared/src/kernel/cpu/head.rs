//! The log-softmax of the logits, at the targets only.

use super::simd::{exp, log_sum_exp};
use super::{Matrix, threads};
use crate::kernel::Targets;

pub struct Head {
    /// `[readers, vocabulary]`
    logits: Matrix,
    /// By reader.
    log_sums: Vec<f32>,
    targets: Targets,
}

impl Head {
    pub fn new(logits: Matrix, targets: Targets) -> Self {
        let log_sums = threads::map(
            (0..logits.rows).collect(),
            #[inline(always)]
            |reader| log_sum_exp(logits.row(reader)),
        );
        Self { logits, log_sums, targets }
    }

    /// `[targets, 1]`
    pub fn forward(&self) -> Matrix {
        let of_reader = |reader| {
            let ids = &self.targets.ids[self.targets.of(reader)];
            ids.iter().map(move |&id| self.logits.row(reader)[id] - self.log_sums[reader])
        };
        Matrix::new((0..self.logits.rows).flat_map(of_reader).collect(), self.targets.ids.len(), 1)
    }

    /// A log-probability rises with its own logit, and falls with each logit by its probability.
    pub fn backward(&self, slope: &Matrix) -> Matrix {
        Matrix::from_rows(
            self.logits.rows,
            self.logits.columns,
            #[inline(always)]
            |reader, output| {
                let own = self.targets.of(reader);
                let (ids, slopes) = (&self.targets.ids[own.clone()], &slope.values()[own]);
                let (total, log_sum) = (slopes.iter().sum::<f32>(), self.log_sums[reader]);
                for (output, logit) in output.iter_mut().zip(self.logits.row(reader)) {
                    *output = -total * exp(logit - log_sum);
                }
                for (&id, slope) in ids.iter().zip(slopes) {
                    output[id] += slope;
                }
            },
        )
    }
}

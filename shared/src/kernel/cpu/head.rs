//! The output head, fused with its log-softmax.

use super::simd::softmax;
use super::{Matrix, threads};

/// A forward pass through the head, with what its backward pass needs.
pub struct Head {
    /// `[readouts, 1]`
    pub log_probs: Matrix,
    /// `[readouts, vocabulary]`
    probabilities: Matrix,
    /// `[vocabulary, hidden]`
    weight: Matrix,
    targets: Vec<usize>,
}

impl Head {
    pub fn forward(hidden: &Matrix, weight: Matrix, targets: &[usize]) -> Self {
        let mut probabilities = hidden.view().times(weight.view().transposed(), 1.0);
        let rows = probabilities.values_mut().chunks_mut(weight.rows).zip(targets).collect();
        let log_probs = threads::map(
            rows,
            #[inline(always)]
            |(logits, &target): (&mut [f32], &usize)| logits[target] - softmax(logits),
        );
        Self {
            log_probs: Matrix::new(log_probs, hidden.rows, 1),
            probabilities,
            weight,
            targets: targets.to_vec(),
        }
    }

    /// A log-probability rises towards its target's row of the head, and away from the expected row.
    pub fn backward(&self, slope: &Matrix) -> Matrix {
        let expected = self.probabilities.view().times(self.weight.view(), 1.0);
        Matrix::from_rows(expected.rows, expected.columns, |readout, output| {
            let rows = self.weight.row(self.targets[readout]).iter().zip(expected.row(readout));
            let slope = slope.values()[readout];
            for (output, (target, expected)) in output.iter_mut().zip(rows) {
                *output = slope * (target - expected);
            }
        })
    }
}

//! The log-softmax of the logits, at the targets only.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::launch::{CUBE, List, Matrix, UNITS, across_cube, get, set};
use crate::kernel::Targets;

pub struct Head<R: CubeRuntime> {
    /// The log-probability of each target, as `[targets, 1]`.
    pub log_probs: Matrix<R>,
    /// The logits are `[logit_rows, vocabulary]`.
    logits: Matrix<R>,
    /// The log-sum-exp of each row of the logits, as `[logit_rows, 1]`.
    log_sums: Matrix<R>,
    ids: List<R>,
    bounds: List<R>,
}

impl<R: CubeRuntime> Head<R> {
    pub fn new(logits: Matrix<R>, targets: &Targets) -> Self {
        let [ids, bounds] =
            [&targets.ids, &targets.bounds].map(|list| List::new(list, &logits.0.device));
        let [log_probs, log_sums] =
            [targets.ids.len(), logits.shape()[0]].map(|rows| logits.blank([rows, 1]));
        read_targets::launch(
            logits.client(),
            logits.cube_per_row(),
            CUBE,
            logits.argument(),
            ids.argument(),
            bounds.argument(),
            log_probs.argument(),
            log_sums.argument(),
        );
        Self { log_probs, logits, log_sums, ids, bounds }
    }

    pub fn backward(&self, grad_output: &Matrix<R>) -> Matrix<R> {
        let output = self.logits.blank(self.logits.shape());
        read_targets_backward::launch(
            output.client(),
            output.unit_per_value(CUBE),
            CUBE,
            self.logits.argument(),
            self.log_sums.argument(),
            self.ids.argument(),
            self.bounds.argument(),
            grad_output.argument(),
            output.argument(),
        );
        output
    }
}

#[cube(launch)]
fn read_targets(
    logits: &Tensor<f32>,
    ids: &Tensor<u32>,
    bounds: &Tensor<u32>,
    log_probs: &mut Tensor<f32>,
    log_sums: &mut Tensor<f32>,
) {
    let (logit_row, unit) = (CUBE_POS, UNIT_POS as usize);
    let mut own_largest = get(logits, logit_row, 0);
    for id in range_stepped(unit, logits.shape(1), UNITS) {
        own_largest = max(own_largest, get(logits, logit_row, id));
    }
    let largest = across_cube(own_largest, true);
    let mut sum = 0.0f32;
    for id in range_stepped(unit, logits.shape(1), UNITS) {
        sum += f32::exp(get(logits, logit_row, id) - largest);
    }
    let log_sum = largest + f32::ln(across_cube(sum, false));
    if unit == 0 {
        log_sums[logit_row] = log_sum;
        for target in bounds[logit_row] as usize..bounds[logit_row + 1] as usize {
            log_probs[target] = get(logits, logit_row, ids[target] as usize) - log_sum;
        }
    }
}

/// A log-probability rises with its own logit, and falls with each logit by its probability.
#[cube(launch)]
fn read_targets_backward(
    logits: &Tensor<f32>,
    log_sums: &Tensor<f32>,
    ids: &Tensor<u32>,
    bounds: &Tensor<u32>,
    grad_output: &Tensor<f32>,
    output: &mut Tensor<f32>,
) {
    let (logit_row, id) = (ABSOLUTE_POS / logits.shape(1), ABSOLUTE_POS % logits.shape(1));
    if logit_row < logits.shape(0) {
        let probability = f32::exp(get(logits, logit_row, id) - log_sums[logit_row]);
        let mut sum = 0.0f32;
        for target in bounds[logit_row] as usize..bounds[logit_row + 1] as usize {
            sum += get(grad_output, target, 0)
                * (f32::cast_from(ids[target] as usize == id) - probability);
        }
        set(output, logit_row, id, sum);
    }
}

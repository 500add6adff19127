//! The gate of SwiGLU and GeGLU.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix, get, set};
use crate::kernel::GateActivation;

/// Computes `activation(gate) * up`.
pub fn forward<R: CubeRuntime>(
    gate: &Matrix<R>,
    up: &Matrix<R>,
    activation: GateActivation,
) -> Matrix<R> {
    let output = gate.blank(gate.shape());
    gated::launch(
        gate.client(),
        output.unit_per_value(CUBE),
        CUBE,
        gate.argument(),
        up.argument(),
        output.argument(),
        activation.linear,
        activation.cubic,
    );
    output
}

/// Returns the gradients of `gate` and of `up`.
pub fn backward<R: CubeRuntime>(
    gate: &Matrix<R>,
    up: &Matrix<R>,
    activation: GateActivation,
    grad_output: &Matrix<R>,
) -> [Matrix<R>; 2] {
    let grad_inputs = [gate, up].map(|input| input.blank(input.shape()));
    gated_backward::launch(
        gate.client(),
        gate.unit_per_value(CUBE),
        CUBE,
        gate.argument(),
        up.argument(),
        grad_output.argument(),
        grad_inputs[0].argument(),
        grad_inputs[1].argument(),
        activation.linear,
        activation.cubic,
    );
    grad_inputs
}

/// The exponent is bounded, because shader compilers may assume that there are no infinities.
#[cube]
fn gate_sigmoid(x: f32, linear: f32, cubic: f32) -> f32 {
    1.0 / (1.0 + f32::exp(min(-x * (linear + cubic * x * x), 80.0)))
}

#[cube(launch)]
fn gated(gate: &Tensor<f32>, up: &Tensor<f32>, output: &mut Tensor<f32>, linear: f32, cubic: f32) {
    let (row, column) = (ABSOLUTE_POS / gate.shape(1), ABSOLUTE_POS % gate.shape(1));
    if row < gate.shape(0) {
        let x = get(gate, row, column);
        set(output, row, column, x * gate_sigmoid(x, linear, cubic) * get(up, row, column));
    }
}

#[cube(launch)]
fn gated_backward(
    gate: &Tensor<f32>,
    up: &Tensor<f32>,
    grad_output: &Tensor<f32>,
    grad_gate: &mut Tensor<f32>,
    grad_up: &mut Tensor<f32>,
    linear: f32,
    cubic: f32,
) {
    let (row, column) = (ABSOLUTE_POS / gate.shape(1), ABSOLUTE_POS % gate.shape(1));
    if row < gate.shape(0) {
        let x = get(gate, row, column);
        let sigmoid = gate_sigmoid(x, linear, cubic);
        let passed = get(grad_output, row, column) * sigmoid;
        let bend = x * (1.0 - sigmoid) * (linear + 3.0 * cubic * x * x);
        set(grad_gate, row, column, passed * get(up, row, column) * (1.0 + bend));
        set(grad_up, row, column, passed * x);
    }
}

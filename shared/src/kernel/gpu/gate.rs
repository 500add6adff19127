//! The gate of SwiGLU and GeGLU.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix, get, set};
use crate::kernel::Gate;

/// `activation(gate) * up`
pub fn forward<R: CubeRuntime>(gate: &Matrix<R>, up: &Matrix<R>, activation: Gate) -> Matrix<R> {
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

/// The slopes of `gate` and of `up`.
pub fn backward<R: CubeRuntime>(
    gate: &Matrix<R>,
    up: &Matrix<R>,
    activation: Gate,
    slope: &Matrix<R>,
) -> [Matrix<R>; 2] {
    let slopes = [gate, up].map(|input| input.blank(input.shape()));
    gated_backward::launch(
        gate.client(),
        gate.unit_per_value(CUBE),
        CUBE,
        gate.argument(),
        up.argument(),
        slope.argument(),
        slopes[0].argument(),
        slopes[1].argument(),
        activation.linear,
        activation.cubic,
    );
    slopes
}

/// Bounded, because shader compilers may assume that there are no infinities.
#[cube]
fn opening(x: f32, linear: f32, cubic: f32) -> f32 {
    1.0 / (1.0 + f32::exp(min(-x * (linear + cubic * x * x), 80.0)))
}

#[cube(launch)]
fn gated(gate: &Tensor<f32>, up: &Tensor<f32>, output: &mut Tensor<f32>, linear: f32, cubic: f32) {
    let (row, column) = (ABSOLUTE_POS / gate.shape(1), ABSOLUTE_POS % gate.shape(1));
    if row < gate.shape(0) {
        let x = get(gate, row, column);
        set(output, row, column, x * opening(x, linear, cubic) * get(up, row, column));
    }
}

#[cube(launch)]
fn gated_backward(
    gate: &Tensor<f32>,
    up: &Tensor<f32>,
    slope: &Tensor<f32>,
    gate_slope: &mut Tensor<f32>,
    up_slope: &mut Tensor<f32>,
    linear: f32,
    cubic: f32,
) {
    let (row, column) = (ABSOLUTE_POS / gate.shape(1), ABSOLUTE_POS % gate.shape(1));
    if row < gate.shape(0) {
        let x = get(gate, row, column);
        let share = opening(x, linear, cubic);
        let passed = get(slope, row, column) * share;
        let bend = x * (1.0 - share) * (linear + 3.0 * cubic * x * x);
        set(gate_slope, row, column, passed * get(up, row, column) * (1.0 + bend));
        set(up_slope, row, column, passed * x);
    }
}

//! The SwiGLU gate.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix, get, set};

/// `silu(gate) * up`
pub fn forward<R: CubeRuntime>(gate: &Matrix<R>, up: &Matrix<R>) -> Matrix<R> {
    let output = gate.blank(gate.shape());
    let cubes = output.unit_per_value(CUBE);
    swiglu::launch(gate.client(), cubes, CUBE, gate.argument(), up.argument(), output.argument());
    output
}

/// The slopes of `gate` and of `up`.
pub fn backward<R: CubeRuntime>(
    gate: &Matrix<R>,
    up: &Matrix<R>,
    slope: &Matrix<R>,
) -> [Matrix<R>; 2] {
    let slopes = [gate, up].map(|input| input.blank(input.shape()));
    swiglu_backward::launch(
        gate.client(),
        gate.unit_per_value(CUBE),
        CUBE,
        gate.argument(),
        up.argument(),
        slope.argument(),
        slopes[0].argument(),
        slopes[1].argument(),
    );
    slopes
}

/// Bounded, because shader compilers may assume that there are no infinities.
#[cube]
fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + f32::exp(min(-x, 80.0)))
}

#[cube(launch)]
fn swiglu(gate: &Tensor<f32>, up: &Tensor<f32>, output: &mut Tensor<f32>) {
    let (row, column) = (ABSOLUTE_POS / gate.shape(1), ABSOLUTE_POS % gate.shape(1));
    if row < gate.shape(0) {
        let x = get(gate, row, column);
        set(output, row, column, x * sigmoid(x) * get(up, row, column));
    }
}

#[cube(launch)]
fn swiglu_backward(
    gate: &Tensor<f32>,
    up: &Tensor<f32>,
    slope: &Tensor<f32>,
    gate_slope: &mut Tensor<f32>,
    up_slope: &mut Tensor<f32>,
) {
    let (row, column) = (ABSOLUTE_POS / gate.shape(1), ABSOLUTE_POS % gate.shape(1));
    if row < gate.shape(0) {
        let x = get(gate, row, column);
        let share = sigmoid(x);
        let passed = get(slope, row, column) * share;
        set(gate_slope, row, column, passed * get(up, row, column) * (1.0 + x * (1.0 - share)));
        set(up_slope, row, column, passed * x);
    }
}

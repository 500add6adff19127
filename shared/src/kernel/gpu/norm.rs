//! RMS normalisation, a cube per row.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix, UNITS, across_cube, get, set};

pub fn forward<R: CubeRuntime>(input: &Matrix<R>, weight: &Matrix<R>, epsilon: f32) -> Matrix<R> {
    let output = input.blank(input.shape());
    normalise::launch(
        input.client(),
        input.cube_per_row(),
        CUBE,
        input.argument(),
        weight.argument(),
        output.argument(),
        epsilon,
    );
    output
}

pub fn backward<R: CubeRuntime>(
    input: &Matrix<R>,
    weight: &Matrix<R>,
    epsilon: f32,
    grad_output: &Matrix<R>,
) -> Matrix<R> {
    let output = input.blank(input.shape());
    normalise_backward::launch(
        input.client(),
        input.cube_per_row(),
        CUBE,
        input.argument(),
        weight.argument(),
        grad_output.argument(),
        output.argument(),
        epsilon,
    );
    output
}

#[cube]
fn inverse_rms(input: &Tensor<f32>, epsilon: f32) -> f32 {
    let mut squares = 0.0f32;
    for column in range_stepped(UNIT_POS as usize, input.shape(1), UNITS) {
        let value = get(input, CUBE_POS, column);
        squares += value * value;
    }
    1.0 / f32::sqrt(across_cube(squares, false) / input.shape(1) as f32 + epsilon)
}

#[cube(launch)]
fn normalise(input: &Tensor<f32>, weight: &Tensor<f32>, output: &mut Tensor<f32>, epsilon: f32) {
    let scale = inverse_rms(input, epsilon);
    for column in range_stepped(UNIT_POS as usize, input.shape(1), UNITS) {
        let value = get(input, CUBE_POS, column) * scale * get(weight, 0, column);
        set(output, CUBE_POS, column, value);
    }
}

#[cube(launch)]
fn normalise_backward(
    input: &Tensor<f32>,
    weight: &Tensor<f32>,
    grad_output: &Tensor<f32>,
    output: &mut Tensor<f32>,
    epsilon: f32,
) {
    let (row, columns) = (CUBE_POS, input.shape(1));
    let scale = inverse_rms(input, epsilon);
    let mut product = 0.0f32;
    for column in range_stepped(UNIT_POS as usize, columns, UNITS) {
        product += get(grad_output, row, column) * get(weight, 0, column) * get(input, row, column);
    }
    // Scaling a row leaves its output unchanged, so the gradient has no part along it.
    let along = across_cube(product, false) * scale * scale / columns as f32;
    for column in range_stepped(UNIT_POS as usize, columns, UNITS) {
        let direct = get(grad_output, row, column) * get(weight, 0, column);
        set(output, row, column, (direct - along * get(input, row, column)) * scale);
    }
}

//! Rotary position embeddings.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix, get, set};

/// `direction` is 1 for the forward pass. The backward pass is the opposite turn, -1.
pub fn turn<R: CubeRuntime>(
    input: &Matrix<R>,
    cos: &Matrix<R>,
    sin: &Matrix<R>,
    direction: f32,
) -> Matrix<R> {
    let output = input.blank(input.shape());
    rotate_heads::launch(
        input.client(),
        output.unit_per_value(CUBE),
        CUBE,
        input.argument(),
        cos.argument(),
        sin.argument(),
        output.argument(),
        direction,
    );
    output
}

#[cube(launch)]
fn rotate_heads(
    input: &Tensor<f32>,
    cos: &Tensor<f32>,
    sin: &Tensor<f32>,
    output: &mut Tensor<f32>,
    direction: f32,
) {
    let (row, column) = (ABSOLUTE_POS / input.shape(1), ABSOLUTE_POS % input.shape(1));
    if row < input.shape(0) {
        let half = cos.shape(1);
        let is_first = column % (2 * half) < half;
        let partner = get(input, row, select(is_first, column + half, column - half));
        let turned =
            partner * get(sin, row, column % half) * select(is_first, -direction, direction);
        set(output, row, column, get(input, row, column) * get(cos, row, column % half) + turned);
    }
}

//! Rotary position embeddings.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix, get, set};

/// Rotates each head's pairs of channels. `direction` is 1 for the forward pass, and -1 for the
/// backward pass, which is the opposite rotation.
pub fn apply_rotary<R: CubeRuntime>(
    input: &Matrix<R>,
    cos: &Matrix<R>,
    sin: &Matrix<R>,
    head_dim: usize,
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
        head_dim,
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
    head_dim: usize,
    direction: f32,
) {
    let (row, column) = (ABSOLUTE_POS / input.shape(1), ABSOLUTE_POS % input.shape(1));
    if row < input.shape(0) {
        let (pairs, channel) = (cos.shape(1), column % head_dim);
        let mut value = get(input, row, column);
        if channel < 2 * pairs {
            let (is_first, pair) = (channel < pairs, channel % pairs);
            let partner = get(input, row, select(is_first, column + pairs, column - pairs));
            let turned = partner * get(sin, row, pair) * select(is_first, -direction, direction);
            value = value * get(cos, row, pair) + turned;
        }
        set(output, row, column, value);
    }
}

//! One head's channels in a unit's registers. The loops are unrolled so that they stay there.
//!
//! The matrices must have adjacent columns.

use cubecl::prelude::*;

#[cube]
pub fn zeros(#[comptime] dim: usize) -> Array<f32> {
    let mut channels = Array::<f32>::new(dim);
    #[unroll]
    for channel in 0..dim {
        channels[channel] = 0.0;
    }
    channels
}

#[cube]
pub fn load(matrix: &Tensor<f32>, row: usize, head: usize, #[comptime] dim: usize) -> Array<f32> {
    let mut channels = Array::<f32>::new(dim);
    let start = row * matrix.stride(0) + head * dim;
    #[unroll]
    for channel in 0..dim {
        channels[channel] = matrix[start + channel];
    }
    channels
}

#[cube]
pub fn store(
    channels: &Array<f32>,
    scale: f32,
    matrix: &mut Tensor<f32>,
    row: usize,
    head: usize,
    #[comptime] dim: usize,
) {
    let start = row * matrix.stride(0) + head * dim;
    #[unroll]
    for channel in 0..dim {
        matrix[start + channel] = channels[channel] * scale;
    }
}

#[cube]
pub fn dot(
    channels: &Array<f32>,
    matrix: &Tensor<f32>,
    row: usize,
    head: usize,
    #[comptime] dim: usize,
) -> f32 {
    let mut sum = 0.0f32;
    let start = row * matrix.stride(0) + head * dim;
    #[unroll]
    for channel in 0..dim {
        sum += channels[channel] * matrix[start + channel];
    }
    sum
}

/// Updates `sum` to `kept * sum + weight * matrix[row, head]`.
#[cube]
pub fn blend(
    sum: &mut Array<f32>,
    kept: f32,
    weight: f32,
    matrix: &Tensor<f32>,
    row: usize,
    head: usize,
    #[comptime] dim: usize,
) {
    let start = row * matrix.stride(0) + head * dim;
    #[unroll]
    for channel in 0..dim {
        sum[channel] = kept * sum[channel] + weight * matrix[start + channel];
    }
}

//! The gate of SwiGLU and GeGLU.

use super::Matrix;
use super::simd::exp;
use crate::kernel::Gate;

#[inline(always)]
fn opening(x: f32, Gate { linear, cubic }: Gate) -> f32 {
    1.0 / (1.0 + exp(-x * (linear + cubic * x * x)))
}

/// `activation(gate) * up`
pub fn forward(gate: &Matrix, up: &Matrix, activation: Gate) -> Matrix {
    Matrix::from_rows(
        gate.rows,
        gate.columns,
        #[inline(always)]
        |row, output| {
            for ((output, &gate), up) in output.iter_mut().zip(gate.row(row)).zip(up.row(row)) {
                *output = gate * opening(gate, activation) * up;
            }
        },
    )
}

/// The slopes of `gate` and of `up`.
pub fn backward(gate: &Matrix, up: &Matrix, activation: Gate, slope: &Matrix) -> [Matrix; 2] {
    let gate_slope = Matrix::from_rows(
        gate.rows,
        gate.columns,
        #[inline(always)]
        |row, output| {
            let inputs = gate.row(row).iter().zip(up.row(row)).zip(slope.row(row));
            for (output, ((&gate, up), slope)) in output.iter_mut().zip(inputs) {
                let open = opening(gate, activation);
                let steepness = activation.linear + 3.0 * activation.cubic * gate * gate;
                *output = slope * up * open * (1.0 + gate * (1.0 - open) * steepness);
            }
        },
    );
    [gate_slope, forward(gate, slope, activation)]
}

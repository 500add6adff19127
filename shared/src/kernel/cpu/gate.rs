//! The SwiGLU gate.

use super::Matrix;
use super::simd::exp;

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// `silu(gate) * up`
pub fn forward(gate: &Matrix, up: &Matrix) -> Matrix {
    Matrix::from_rows(
        gate.rows,
        gate.columns,
        #[inline(always)]
        |row, output| {
            for ((output, &gate), up) in output.iter_mut().zip(gate.row(row)).zip(up.row(row)) {
                *output = gate * sigmoid(gate) * up;
            }
        },
    )
}

/// The slopes of `gate` and of `up`.
pub fn backward(gate: &Matrix, up: &Matrix, slope: &Matrix) -> [Matrix; 2] {
    let gate_slope = Matrix::from_rows(
        gate.rows,
        gate.columns,
        #[inline(always)]
        |row, output| {
            let inputs = gate.row(row).iter().zip(up.row(row)).zip(slope.row(row));
            for (output, ((&gate, up), slope)) in output.iter_mut().zip(inputs) {
                let open = sigmoid(gate);
                *output = slope * up * open * (1.0 + gate * (1.0 - open));
            }
        },
    );
    [gate_slope, forward(gate, slope)]
}

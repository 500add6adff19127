//! The gate of SwiGLU and GeGLU.

use super::Matrix;
use super::simd::exp;
use crate::kernel::GateActivation;

#[inline(always)]
fn gate_sigmoid(x: f32, GateActivation { linear, cubic }: GateActivation) -> f32 {
    1.0 / (1.0 + exp(-x * (linear + cubic * x * x)))
}

/// Computes `activation(gate) * up`.
pub fn forward(gate: &Matrix, up: &Matrix, activation: GateActivation) -> Matrix {
    Matrix::from_rows(
        gate.rows,
        gate.columns,
        #[inline(always)]
        |row, output| {
            for ((output, &gate), up) in output.iter_mut().zip(gate.row(row)).zip(up.row(row)) {
                *output = gate * gate_sigmoid(gate, activation) * up;
            }
        },
    )
}

/// Returns the gradients of `gate` and of `up`.
pub fn backward(
    gate: &Matrix,
    up: &Matrix,
    activation: GateActivation,
    grad_output: &Matrix,
) -> [Matrix; 2] {
    let grad_gate = Matrix::from_rows(
        gate.rows,
        gate.columns,
        #[inline(always)]
        |row, output| {
            let inputs = gate.row(row).iter().zip(up.row(row)).zip(grad_output.row(row));
            for (output, ((&gate, up), grad_output)) in output.iter_mut().zip(inputs) {
                let sigmoid = gate_sigmoid(gate, activation);
                let inner_derivative = activation.linear + 3.0 * activation.cubic * gate * gate;
                *output =
                    grad_output * up * sigmoid * (1.0 + gate * (1.0 - sigmoid) * inner_derivative);
            }
        },
    );
    [grad_gate, forward(gate, grad_output, activation)]
}

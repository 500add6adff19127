//! Linear layers: a frozen weight and, on top of it, LoRA factors.

use std::sync::{Arc, OnceLock};

use super::matrix::View;
use super::packed::Packed;
use super::product::{self, Term};
use super::{Cpu, Matrix, threads};
use crate::kernel::{Dropout, FrozenLinear, LoraOptions, StoredMatrix};

pub struct Weight {
    /// The matrix packed as `[inputs, outputs]`, for the forward pass.
    forward: Packed,
    /// The matrix as `[outputs, inputs]`, packed when the first backward pass needs it.
    backward: OnceLock<Packed>,
}

impl Weight {
    pub fn new(stored: StoredMatrix) -> Self {
        let forward = Packed::new(stored.transposed(), product::strip_width());
        Self { forward, backward: OnceLock::new() }
    }

    pub fn rows(&self, outputs: &[usize]) -> Matrix {
        Matrix::from_rows(outputs.len(), self.forward.shape[0], |row, values| {
            for (input, value) in values.iter_mut().enumerate() {
                *value = self.forward.get(input, outputs[row]);
            }
        })
    }
}

pub struct Projection {
    weight: Arc<Weight>,
    bias: Option<Matrix>,
}

impl From<&FrozenLinear<Cpu>> for Projection {
    fn from(frozen: &FrozenLinear<Cpu>) -> Self {
        Self { weight: frozen.weight.clone(), bias: frozen.bias.clone().map(Matrix::from) }
    }
}

impl Projection {
    pub fn forward(&self, input: &Matrix, addition: Option<Term>) -> Matrix {
        let mut terms = vec![input.view().times_packed(&self.weight.forward)];
        terms.extend(self.bias.as_ref().map(|bias| View::ones(input.rows).times(bias.view())));
        terms.extend(addition);
        product::sum(&terms)
    }

    pub fn backward(&self, grad_output: &Matrix) -> Matrix {
        let weight = self.weight.backward.get_or_init(|| self.weight.forward.transposed());
        grad_output.view().times_packed(weight).to_matrix()
    }
}

/// LoRA factors and their input.
pub struct LoraFactors {
    input: Matrix,
    /// LoRA's A is `[rank, inputs]`.
    lora_a: Matrix,
    /// LoRA's B is `[outputs, rank]`.
    lora_b: Matrix,
    /// The scaled activations between A and B are `[rows, rank]`.
    bottleneck: Matrix,
    lora_options: LoraOptions,
}

impl LoraFactors {
    pub fn new([input, lora_a, lora_b]: [Matrix; 3], lora_options: LoraOptions) -> Self {
        let kept = dropped(&input, lora_options.dropout);
        let bottleneck = kept.view().times(lora_a.view().transposed()).scaled(lora_options.scale);
        Self { bottleneck: bottleneck.to_matrix(), input, lora_a, lora_b, lora_options }
    }

    pub fn forward(&self, frozen: &Projection) -> Matrix {
        frozen.forward(
            &self.input,
            Some(self.bottleneck.view().times(self.lora_b.view().transposed())),
        )
    }

    /// Returns the gradients of the input, A and B.
    pub fn backward(&self, frozen: &Projection, grad_output: &Matrix) -> [Matrix; 3] {
        let LoraOptions { scale, dropout } = self.lora_options;
        let grad_bottleneck =
            grad_output.view().times(self.lora_b.view()).scaled(scale).to_matrix();
        // With the rank along the rows, a product fills whole vectors.
        let grad_b = self.bottleneck.view().transposed().times(grad_output.view()).to_matrix();
        let kept = dropped(&self.input, dropout);
        let grad_a = grad_bottleneck.view().transposed().times(kept.view()).to_matrix();

        let mut grad_input = frozen.backward(grad_output);
        let share = grad_bottleneck.view().times(self.lora_a.view());
        match dropout {
            None => share.add_to(grad_input.values_mut()),
            Some(dropout) => add_dropped(&mut grad_input, &share.to_matrix(), dropout),
        }
        [grad_input, grad_a, grad_b.view().transposed().to_matrix()]
    }
}

fn dropped(input: &Matrix, dropout: Option<Dropout>) -> Matrix {
    let Some(dropout) = dropout else {
        return input.clone();
    };
    Matrix::from_rows(
        input.rows,
        input.columns,
        #[inline(always)]
        |row, zeros| add_dropped_row(zeros, input, row, dropout),
    )
}

fn add_dropped(sums: &mut Matrix, parts: &Matrix, dropout: Dropout) {
    threads::each_row(
        sums.values_mut(),
        parts.columns,
        #[inline(always)]
        |row, sums| add_dropped_row(sums, parts, row, dropout),
    );
}

#[inline(always)]
fn add_dropped_row(sums: &mut [f32], parts: &Matrix, row: usize, dropout: Dropout) {
    let factor = dropout.row(row);
    for (column, (sum, part)) in sums.iter_mut().zip(parts.row(row)).enumerate() {
        *sum += part * factor(column);
    }
}

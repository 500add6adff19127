//! Linear layers: a frozen weight and, on top of it, LoRA factors.

use std::sync::{Arc, OnceLock};

use super::matrix::View;
use super::packed::Packed;
use super::product::{self, Term};
use super::{Cpu, Matrix, threads};
use crate::kernel::{Adaptation, Dropout, Frozen, Stored};

pub struct Weight {
    /// `[inputs, outputs]`
    forward: Packed,
    /// `[outputs, inputs]`, packed when the first backward pass needs it.
    backward: OnceLock<Packed>,
}

impl Weight {
    pub fn new(stored: Stored) -> Self {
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

impl From<&Frozen<Cpu>> for Projection {
    fn from(frozen: &Frozen<Cpu>) -> Self {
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

    pub fn backward(&self, slope: &Matrix) -> Matrix {
        let weight = self.weight.backward.get_or_init(|| self.weight.forward.transposed());
        slope.view().times_packed(weight).to_matrix()
    }
}

/// LoRA factors and their input.
pub struct Factors {
    input: Matrix,
    /// `[rank, inputs]`
    down: Matrix,
    /// `[outputs, rank]`
    up: Matrix,
    /// The scaled activations between the two, `[rows, rank]`.
    narrow: Matrix,
    adaptation: Adaptation,
}

impl Factors {
    pub fn new([input, down, up]: [Matrix; 3], adaptation: Adaptation) -> Self {
        let kept = dropped(&input, adaptation.dropout);
        let narrow = kept.view().times(down.view().transposed()).scaled(adaptation.scale);
        Self { narrow: narrow.to_matrix(), input, down, up, adaptation }
    }

    pub fn forward(&self, frozen: &Projection) -> Matrix {
        frozen.forward(&self.input, Some(self.narrow.view().times(self.up.view().transposed())))
    }

    /// The slopes of the input, `down` and `up`.
    pub fn backward(&self, frozen: &Projection, slope: &Matrix) -> [Matrix; 3] {
        let Adaptation { scale, dropout } = self.adaptation;
        let narrow_slope = slope.view().times(self.up.view()).scaled(scale).to_matrix();
        // With the rank along the rows, a product fills whole vectors.
        let up_slope = self.narrow.view().transposed().times(slope.view()).to_matrix();
        let kept = dropped(&self.input, dropout);
        let down_slope = narrow_slope.view().transposed().times(kept.view()).to_matrix();

        let mut input_slope = frozen.backward(slope);
        let share = narrow_slope.view().times(self.down.view());
        match dropout {
            None => share.add_to(input_slope.values_mut()),
            Some(dropout) => add_dropped(&mut input_slope, &share.to_matrix(), dropout),
        }
        [input_slope, down_slope, up_slope.view().transposed().to_matrix()]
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

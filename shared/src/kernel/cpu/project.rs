//! Linear layers: a frozen weight and, on top of it, LoRA factors.

use super::matrix::add_product;
use super::{Matrix, threads};
use crate::kernel::Dropout;

pub struct Projection {
    /// `[outputs, inputs]`
    pub weight: Matrix,
    pub bias: Option<Matrix>,
}

impl Projection {
    pub fn forward(&self, input: &Matrix) -> Matrix {
        let weight = self.weight.view().transposed();
        let Some(bias) = &self.bias else {
            return input.view().times(weight, 1.0);
        };
        let mut output = Matrix::new(bias.values().repeat(input.rows), input.rows, bias.columns);
        add_product(output.values_mut(), input.view(), weight, 1.0);
        output
    }

    pub fn backward(&self, slope: &Matrix) -> Matrix {
        slope.view().times(self.weight.view(), 1.0)
    }
}

pub struct Factors {
    /// `[rank, inputs]`
    pub down: Matrix,
    /// `[outputs, rank]`
    pub up: Matrix,
    pub scale: f32,
    pub dropout: Option<Dropout>,
}

impl Factors {
    /// Returns the scaled activations between the two factors, `[tokens, rank]`.
    pub fn add_to(&self, output: &mut Matrix, input: &Matrix) -> Matrix {
        let narrow = self.dropped(input).view().times(self.down.view().transposed(), self.scale);
        add_product(output.values_mut(), narrow.view(), self.up.view().transposed(), 1.0);
        narrow
    }

    /// Adds the factors' share to `input_slope`, and returns the slopes of `down` and `up`.
    pub fn backward(
        &self,
        input: &Matrix,
        narrow: &Matrix,
        slope: &Matrix,
        input_slope: &mut Matrix,
    ) -> [Matrix; 2] {
        let narrow_slope = slope.view().times(self.up.view(), self.scale);
        let share = self.dropped(&narrow_slope.view().times(self.down.view(), 1.0));
        threads::each_row(
            input_slope.values_mut(),
            share.columns,
            #[inline(always)]
            |token, sums| {
                for (sum, part) in sums.iter_mut().zip(share.row(token)) {
                    *sum += part;
                }
            },
        );
        [
            narrow_slope.view().transposed().times(self.dropped(input).view(), 1.0),
            slope.view().transposed().times(narrow.view(), 1.0),
        ]
    }

    fn dropped(&self, input: &Matrix) -> Matrix {
        self.dropout.map_or_else(|| input.clone(), |dropout| drop_out(input, dropout))
    }
}

/// The mask is a hash of the seed and each value's index, so it is recomputed and never stored.
pub fn drop_out(input: &Matrix, Dropout { rate, seed }: Dropout) -> Matrix {
    let threshold = (f64::from(rate) * f64::from(u32::MAX)) as u32;
    let boost = 1.0 / (1.0 - rate);
    Matrix::from_rows(
        input.rows,
        input.columns,
        #[inline(always)]
        |token, output| {
            let row_seed = scramble(seed ^ scramble(token as u32));
            for (column, (output, value)) in output.iter_mut().zip(input.row(token)).enumerate() {
                let kept = scramble(row_seed.wrapping_add(column as u32)) >= threshold;
                *output = if kept { value * boost } else { 0.0 };
            }
        },
    )
}

/// The finaliser of MurmurHash3.
#[inline(always)]
fn scramble(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
    bits ^ (bits >> 16)
}

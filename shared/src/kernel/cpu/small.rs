//! What a small network whose weights all learn needs beside the decoder's operations.
//!
//! As there, a row's bits do not depend on where it lies, so equal inputs tie exactly.

use std::sync::Arc;

use super::{Activation, Matrix};
use crate::kernel::{Cpu, Traced};

/// For each row of a result, the rows that it adds up, each with its factor.
pub type Recipe = Arc<[Vec<(usize, f32)>]>;

/// # Shapes
/// `[rows, inputs]` and `[inputs, outputs]` to `[rows, outputs]`
pub fn linear(inputs: [Activation; 2]) -> Traced<Cpu, 2> {
    let [input, weight] = inputs.map(Matrix::from);
    Traced::new(input.view().times(weight.view()).to_matrix(), move |slope| {
        let (slope, flipped) = (Matrix::from(slope), weight.view().transposed().to_matrix());
        [slope.view().times(flipped.view()), input.view().transposed().times(slope.view())]
            .map(|product| product.to_matrix().into())
    })
}

/// Picks, pads, pools and adds rows.
pub fn mix(input: Activation, recipe: Recipe) -> Traced<Cpu, 1> {
    fn add(total: &mut [f32], factor: f32, part: &[f32]) {
        total.iter_mut().zip(part).for_each(|(total, part)| *total += factor * part);
    }
    let input = Matrix::from(input);
    let Matrix { rows, columns, .. } = input;
    let mixed = Matrix::from_rows(recipe.len(), columns, |index, output| {
        recipe[index].iter().for_each(|&(row, factor)| add(output, factor, input.row(row)));
    });
    Traced::new(mixed, move |slope| {
        let (slope, mut total) = (Matrix::from(slope), vec![0.0; rows * columns]);
        for (index, parts) in recipe.iter().enumerate() {
            for &(row, factor) in parts {
                add(&mut total[row * columns..][..columns], factor, slope.row(index));
            }
        }
        [Matrix::new(total, rows, columns).into()]
    })
}

/// The sum of the largest value in each run of `width` channels.
///
/// # Shapes
/// `[rows, channels]` to `[rows, 1]`
pub fn sum_of_peaks(input: Activation, width: usize) -> Traced<Cpu, 1> {
    let peak = move |run: &[f32]| {
        (0..width).fold(0, |best, at| if run[at] > run[best] { at } else { best })
    };
    let input = Matrix::from(input);
    let sums = Matrix::from_rows(input.rows, 1, |index, sum| {
        sum[0] = input.row(index).chunks(width).map(|run| run[peak(run)]).sum();
    });
    Traced::new(sums, move |slope| {
        let slope = Matrix::from(slope);
        let slopes = Matrix::from_rows(input.rows, input.columns, |index, output| {
            for (output, run) in output.chunks_mut(width).zip(input.row(index).chunks(width)) {
                output[peak(run)] = slope.values()[index];
            }
        });
        [slopes.into()]
    })
}

//! The operations that EMBER's selector needs beyond the decoder's. All its weights are trained.
//!
//! As in the decoder, a row's bits do not depend on where it lies, so equal inputs tie exactly.

use std::sync::Arc;

use super::{Activation, Matrix};
use crate::kernel::{Cpu, Traced};

/// A sparse matrix: for each output row, the input rows that it adds up and the factor of each.
pub type SparseRows = Arc<[Vec<(usize, f32)>]>;

/// Multiplies an input by a trainable weight.
///
/// # Shapes
/// `[rows, inputs]` and `[inputs, outputs]` to `[rows, outputs]`
pub fn linear(inputs: [Activation; 2]) -> Traced<Cpu, 2> {
    let [input, weight] = inputs.map(Matrix::from);
    Traced::new(input.view().times(weight.view()).to_matrix(), move |grad_output| {
        let (grad_output, flipped) =
            (Matrix::from(grad_output), weight.view().transposed().to_matrix());
        [
            grad_output.view().times(flipped.view()),
            input.view().transposed().times(grad_output.view()),
        ]
        .map(|product| product.to_matrix().into())
    })
}

/// Makes each output row a weighted sum of input rows, which can gather, pad, pool or add them.
///
/// # Shapes
/// `[rows, channels]` to `[terms.len(), channels]`
pub fn weighted_row_sums(input: Activation, terms: SparseRows) -> Traced<Cpu, 1> {
    fn add(total: &mut [f32], factor: f32, part: &[f32]) {
        total.iter_mut().zip(part).for_each(|(total, part)| *total += factor * part);
    }
    let input = Matrix::from(input);
    let Matrix { rows, columns, .. } = input;
    let mixed = Matrix::from_rows(terms.len(), columns, |index, output| {
        terms[index].iter().for_each(|&(row, factor)| add(output, factor, input.row(row)));
    });
    Traced::new(mixed, move |grad_output| {
        let (grad_output, mut total) = (Matrix::from(grad_output), vec![0.0; rows * columns]);
        for (index, parts) in terms.iter().enumerate() {
            for &(row, factor) in parts {
                add(&mut total[row * columns..][..columns], factor, grad_output.row(index));
            }
        }
        [Matrix::new(total, rows, columns).into()]
    })
}

/// Max-pools each row in windows of `width` channels, and sums the maxima.
///
/// # Shapes
/// `[rows, channels]` to `[rows, 1]`
pub fn max_pool_sum(input: Activation, width: usize) -> Traced<Cpu, 1> {
    let argmax = move |run: &[f32]| {
        (0..width).fold(0, |best, at| if run[at] > run[best] { at } else { best })
    };
    let input = Matrix::from(input);
    let sums = Matrix::from_rows(input.rows, 1, |index, sum| {
        sum[0] = input.row(index).chunks(width).map(|run| run[argmax(run)]).sum();
    });
    Traced::new(sums, move |grad_output| {
        let grad_output = Matrix::from(grad_output);
        let grad_inputs = Matrix::from_rows(input.rows, input.columns, |index, output| {
            for (output, run) in output.chunks_mut(width).zip(input.row(index).chunks(width)) {
                output[argmax(run)] = grad_output.values()[index];
            }
        });
        [grad_inputs.into()]
    })
}

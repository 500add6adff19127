//! The operations on the CPU, each over plain [`Matrix`] values.
//!
//! A row's bits depend neither on the other rows of its pass nor on the number of threads.

mod attention;
mod gate;
mod head;
mod matrix;
mod norm;
mod packed;
mod product;
mod project;
mod rotary;
mod simd;
pub(crate) mod small;
mod threads;
mod tile;

use std::sync::Arc;

use burn::tensor::Tensor;

use super::{
    Adaptation, Cpu, Element, Frozen, Gate, Heads, Kernels, Packing, Rotation, Sequence, Stored,
    Targets, Traced,
};
use crate::{Precision, Result};
use matrix::Matrix;
use project::{Factors, Projection, Weight};
pub(crate) use threads::map as in_parallel;

type Activation = Tensor<Cpu, 2>;

impl Kernels for Cpu {
    type Weight = Arc<Weight>;
    type Visibility = Arc<[Sequence]>;

    const PACKING: Packing =
        Packing { rows_per_pass: 1536, rows_per_training_pass: 768, multiple: 1 };

    fn weight(stored: Stored, precision: Precision, _: &Self::Device) -> Result<Self::Weight> {
        precision.require_f32("the CPU")?;
        Ok(Arc::new(Weight::new(stored)))
    }

    fn bytes_per_weight(stored: Element, precision: Precision, trains: bool) -> u64 {
        let is_narrow = stored == Element::Bf16 || precision == Precision::Int8;
        (if is_narrow { 2 } else { 4 }) * (1 + u64::from(trains))
    }

    fn visibility(sequences: &[Sequence], _: &Self::Device) -> Self::Visibility {
        sequences.into()
    }

    /// The backend's own `slice_assign` always copies.
    fn write_rows(target: Activation, first: usize, rows: Activation) -> Activation {
        let [mut target, rows] = [target, rows].map(Matrix::from);
        let values = rows.values();
        target.values_mut()[first * rows.columns..][..values.len()].copy_from_slice(values);
        target.into()
    }

    fn embed(table: &Self::Weight, indices: &[usize]) -> Activation {
        table.rows(indices).into()
    }

    fn project(input: Activation, frozen: &Frozen<Self>) -> Traced<Self, 1> {
        let projection = Projection::from(frozen);
        Traced::new(projection.forward(&input.into(), None), move |slope| {
            [projection.backward(&slope.into()).into()]
        })
    }

    fn adapt(
        inputs: [Activation; 3],
        frozen: &Frozen<Self>,
        adaptation: Adaptation,
    ) -> Traced<Self, 3> {
        let (projection, factors) =
            (Projection::from(frozen), Factors::new(inputs.map(Matrix::from), adaptation));
        Traced::new(factors.forward(&projection), move |slope| {
            factors.backward(&projection, &slope.into()).map(Into::into)
        })
    }

    fn rms_norm(input: Activation, weight: &Activation, epsilon: f32) -> Traced<Self, 1> {
        let [input, weight] = [input, weight.clone()].map(Matrix::from);
        Traced::new(norm::forward(&input, &weight, epsilon), move |slope| {
            [norm::backward(&input, &weight, epsilon, &slope.into()).into()]
        })
    }

    fn rotate(input: Activation, rotation: &Rotation<Self>) -> Traced<Self, 1> {
        let [cos, sin] = [rotation.cos.clone(), rotation.sin.clone()].map(Matrix::from);
        let head_dim = rotation.head_dim;
        Traced::new(rotary::turn(&input.into(), &cos, &sin, head_dim, 1.0), move |slope| {
            [rotary::turn(&slope.into(), &cos, &sin, head_dim, -1.0).into()]
        })
    }

    fn attend(
        inputs: [Activation; 3],
        heads: Heads,
        visibility: &Self::Visibility,
    ) -> Traced<Self, 3> {
        let [query, key, value] = inputs.map(Matrix::from);
        let attention =
            attention::Attention { query, key, value, heads, sequences: visibility.clone() };
        Traced::new(attention.forward(), move |slope| {
            attention.backward(&slope.into()).map(Into::into)
        })
    }

    fn gate(inputs: [Activation; 2], activation: Gate) -> Traced<Self, 2> {
        let [gate, up] = inputs.map(Matrix::from);
        Traced::new(gate::forward(&gate, &up, activation), move |slope| {
            gate::backward(&gate, &up, activation, &slope.into()).map(Into::into)
        })
    }

    fn lengths_below(values: Activation, lengths: &[usize]) -> Activation {
        let values = Matrix::from(values);
        let sums = Matrix::from_rows(values.rows, values.columns, |index, sums| {
            let (row, mut ranking) = (values.row(index), Vec::from_iter(0..lengths.len()));
            ranking.sort_by(|&a, &b| row[a].total_cmp(&row[b]));
            let mut below = 0;
            for column in ranking {
                sums[column] = below as f32;
                below += lengths[column];
            }
        });
        sums.into()
    }

    fn log_probs(logits: Activation, targets: &Targets) -> Traced<Self, 1> {
        let head = head::Head::new(logits.into(), targets.clone());
        Traced::new(head.forward(), move |slope| [head.backward(&slope.into()).into()])
    }
}

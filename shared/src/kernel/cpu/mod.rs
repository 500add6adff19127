//! The operations on the CPU, each over plain [`Matrix`] values.
//!
//! Most of the time goes to matrix products: `packed` lays the weights out, `product` cuts a
//! product into blocks, and `tile` is its inner loop. Each other operation has a file of its own. A
//! row's bits depend neither on the other rows of its pass nor on the number of threads.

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
    Cpu, Element, FrozenLinear, GateActivation, HeadConfig, Kernels, LoraOptions, Packing,
    Rotation, Sequence, StoredMatrix, Targets, Traced,
};
use crate::{Precision, Result};
use matrix::Matrix;
use project::{LoraFactors, Projection, Weight};
pub(crate) use threads::map as in_parallel;

type Activation = Tensor<Cpu, 2>;

impl Kernels for Cpu {
    type Weight = Arc<Weight>;
    type Visibility = Arc<[Sequence]>;

    const PACKING: Packing =
        Packing { rows_per_pass: 1536, rows_per_training_pass: 768, multiple: 1 };

    fn weight(
        stored: StoredMatrix,
        precision: Precision,
        _: &Self::Device,
    ) -> Result<Self::Weight> {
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

    /// Writes in place, because the backend's own `slice_assign` always copies.
    fn write_rows(target: Activation, first: usize, rows: Activation) -> Activation {
        let [mut target, rows] = [target, rows].map(Matrix::from);
        let values = rows.values();
        target.values_mut()[first * rows.columns..][..values.len()].copy_from_slice(values);
        target.into()
    }

    fn embed(table: &Self::Weight, indices: &[usize]) -> Activation {
        table.rows(indices).into()
    }

    fn project(input: Activation, frozen: &FrozenLinear<Self>) -> Traced<Self, 1> {
        let projection = Projection::from(frozen);
        Traced::new(projection.forward(&input.into(), None), move |grad_output| {
            [projection.backward(&grad_output.into()).into()]
        })
    }

    fn project_with_lora(
        inputs: [Activation; 3],
        frozen: &FrozenLinear<Self>,
        lora_options: LoraOptions,
    ) -> Traced<Self, 3> {
        let (projection, factors) =
            (Projection::from(frozen), LoraFactors::new(inputs.map(Matrix::from), lora_options));
        Traced::new(factors.forward(&projection), move |grad_output| {
            factors.backward(&projection, &grad_output.into()).map(Into::into)
        })
    }

    fn rms_norm(input: Activation, weight: &Activation, epsilon: f32) -> Traced<Self, 1> {
        let [input, weight] = [input, weight.clone()].map(Matrix::from);
        Traced::new(norm::forward(&input, &weight, epsilon), move |grad_output| {
            [norm::backward(&input, &weight, epsilon, &grad_output.into()).into()]
        })
    }

    fn rotate(input: Activation, rotation: &Rotation<Self>) -> Traced<Self, 1> {
        let [cos, sin] = [rotation.cos.clone(), rotation.sin.clone()].map(Matrix::from);
        let head_dim = rotation.head_dim;
        Traced::new(
            rotary::apply_rotary(&input.into(), &cos, &sin, head_dim, 1.0),
            move |grad_output| {
                [rotary::apply_rotary(&grad_output.into(), &cos, &sin, head_dim, -1.0).into()]
            },
        )
    }

    fn attend(
        inputs: [Activation; 3],
        heads: HeadConfig,
        visibility: &Self::Visibility,
    ) -> Traced<Self, 3> {
        let [query, key, value] = inputs.map(Matrix::from);
        let attention =
            attention::Attention { query, key, value, heads, sequences: visibility.clone() };
        Traced::new(attention.forward(), move |grad_output| {
            attention.backward(&grad_output.into()).map(Into::into)
        })
    }

    fn gate(inputs: [Activation; 2], activation: GateActivation) -> Traced<Self, 2> {
        let [gate, up] = inputs.map(Matrix::from);
        Traced::new(gate::forward(&gate, &up, activation), move |grad_output| {
            gate::backward(&gate, &up, activation, &grad_output.into()).map(Into::into)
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
        Traced::new(head.forward(), move |grad_output| [head.backward(&grad_output.into()).into()])
    }
}

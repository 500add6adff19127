//! The operations that the decoder is made of, tuned for the CPU and for GPUs.
//!
//! Each comes with a hand-written backward pass, which keeps few activations and makes no gradient
//! for frozen weights. `plain.rs` states them in tensor operations, and `tests.rs` holds every
//! device to that.

#[cfg(feature = "train")]
mod autodiff;
mod cpu;
mod dropout;
#[cfg(feature = "gpu")]
mod gpu;
mod graph;
mod inputs;
#[cfg(all(test, feature = "train"))]
mod plain;
mod stored;
#[cfg(all(test, feature = "train"))]
mod tests;

use burn::tensor::{Tensor, backend::Backend};

use crate::scorer::Pending;
use crate::{Precision, Result};
pub(crate) use cpu::{in_parallel, small};
pub(crate) use dropout::Dropout;
pub(crate) use graph::{Graph, Traced};
pub(crate) use inputs::{
    Adaptation, Frozen, Gate, Heads, Packing, Query, Rope, Rotation, Sequence, Targets, indices,
    upload,
};
pub(crate) use stored::{Element, Stored};

/// The CPU, with SIMD; natively also with threads.
pub type Cpu = burn_flex::Flex;

/// A burn backend that the model runs on: [`Cpu`] and, with the `gpu` feature, `Wgpu` and `Cuda`.
///
/// Its items are this crate's own business.
pub trait Kernels: Backend {
    /// A frozen matrix, `[outputs, inputs]`. Clones share its values.
    #[doc(hidden)]
    type Weight: Clone + Send + Sync;

    /// Who sees whom in a pass.
    #[doc(hidden)]
    type Visibility;

    #[doc(hidden)]
    const PACKING: Packing;

    #[doc(hidden)]
    fn weight(stored: Stored, precision: Precision, device: &Self::Device) -> Result<Self::Weight>;

    /// What one value of a frozen matrix takes on the device. Training may keep it twice.
    #[doc(hidden)]
    fn bytes_per_weight(stored: Element, precision: Precision, trains: bool) -> u64;

    #[doc(hidden)]
    fn visibility(sequences: &[Sequence], device: &Self::Device) -> Self::Visibility;

    /// Fails if a kernel could not start since the last check. Reading its result would not.
    #[doc(hidden)]
    fn check_launches(_device: &Self::Device) -> Result<()> {
        Ok(())
    }

    /// Runs `work`, which launches many kernels, where that costs the least.
    #[doc(hidden)]
    fn launching<'a>(
        _device: &'a Self::Device,
        work: Pending<'a, Vec<f32>>,
    ) -> Pending<'a, Vec<f32>> {
        work
    }

    /// Overwrites rows from `first` on. A `target` that has no other owner is not copied.
    #[doc(hidden)]
    fn write_rows(target: Tensor<Self, 2>, first: usize, rows: Tensor<Self, 2>) -> Tensor<Self, 2> {
        let [count, width] = rows.dims();
        target.slice_assign([first..first + count, 0..width], rows)
    }

    /// The table's rows at `indices`.
    #[doc(hidden)]
    fn embed(table: &Self::Weight, indices: &[usize]) -> Tensor<Self, 2>;

    /// `input Wᵀ + bias`
    ///
    /// # Shapes
    /// `[rows, inputs]` to `[rows, outputs]`
    #[doc(hidden)]
    fn project(input: Tensor<Self, 2>, frozen: &Frozen<Self>) -> Traced<Self, 1>;

    /// `input Wᵀ + bias + scale (dropout(input) downᵀ) upᵀ`
    ///
    /// # Shapes
    /// `[rows, inputs]`, `[rank, inputs]` and `[outputs, rank]` to `[rows, outputs]`
    #[doc(hidden)]
    fn adapt(
        input_down_up: [Tensor<Self, 2>; 3],
        frozen: &Frozen<Self>,
        adaptation: Adaptation,
    ) -> Traced<Self, 3>;

    /// # Shapes
    /// `input` is `[rows, hidden]` and `weight` is `[1, hidden]`.
    #[doc(hidden)]
    fn rms_norm(input: Tensor<Self, 2>, weight: &Tensor<Self, 2>, epsilon: f32) -> Traced<Self, 1>;

    /// Rotates channel `i` of each head with channel `i + pairs`, as Hugging Face weights expect.
    ///
    /// # Shapes
    /// `[rows, heads * head_dim]`
    #[doc(hidden)]
    fn rotate(input: Tensor<Self, 2>, rotation: &Rotation<Self>) -> Traced<Self, 1>;

    /// Scaled dot-product attention. Consecutive query heads share a key and value head.
    ///
    /// # Shapes
    /// Queries and the result are `[rows, heads * head_dim]`; keys and values are
    /// `[rows, key_value_heads * head_dim]`, and with a cache have more rows than the queries.
    #[doc(hidden)]
    fn attend(
        query_key_value: [Tensor<Self, 2>; 3],
        heads: Heads,
        visibility: &Self::Visibility,
    ) -> Traced<Self, 3>;

    /// `activation(gate) * up`
    #[doc(hidden)]
    fn gate(gate_up: [Tensor<Self, 2>; 2], activation: Gate) -> Traced<Self, 2>;

    /// For each value, the summed `lengths` of the columns that rank below it in its row. Of equal
    /// values, the earlier one ranks below.
    ///
    /// # Shapes
    /// `[rows, options]`, and a length for each option
    #[doc(hidden)]
    fn lengths_below(values: Tensor<Self, 2>, lengths: &[usize]) -> Tensor<Self, 2> {
        // One rival at a time, since all pairs at once would take gigabytes for many options.
        let (mut sums, options) = (values.zeros_like(), lengths.len());
        for (rival, &length) in lengths.iter().enumerate() {
            let is_later = (0..options).map(|own| f32::from(rival < own)).collect();
            let is_later = upload::<Self>(is_later, [1, options], &values.device());
            let lead = values.clone() - values.clone().narrow(1, rival, 1);
            let wins_tie = lead.clone().equal_elem(0.0).float() * is_later;
            sums = sums + (lead.greater_elem(0.0).float() + wins_tie) * length as f32;
        }
        sums
    }

    /// The log-softmax of each row, at that row's targets only.
    ///
    /// # Shapes
    /// `[readers, vocabulary]` to `[targets, 1]`
    #[doc(hidden)]
    fn log_probs(logits: Tensor<Self, 2>, targets: &Targets) -> Traced<Self, 1>;
}

//! The operations on GPUs, in CubeCL, which compiles them to CUDA and to WGSL. In CubeCL's terms, a
//! unit is a GPU thread and a cube is a thread block or workgroup.
//!
//! A small model on a GPU waits for launches more than for arithmetic, so an operation is one
//! kernel, or a few. Sizes are run-time arguments, so each is compiled once. Only the frozen
//! products are burn's own.

mod attention;
mod gate;
mod head;
mod launch;
mod norm;
mod project;
mod registers;
mod rotary;
#[cfg(all(test, feature = "wgpu"))]
mod tests;
mod visibility;
mod weight;

use burn::tensor::backend::Backend;
use burn::tensor::{DType, Tensor, TensorPrimitive};
use burn_cubecl::{BoolElement, CubeBackend, CubeRuntime};

use super::{
    Element, FrozenLinear, GateActivation, HeadConfig, Kernels, LoraOptions, Packing, Rotation,
    Sequence, StoredMatrix, Targets, Traced,
};
use crate::{Error, Precision, Result};
use launch::Matrix;
use project::{LoraFactors, Projection};
use visibility::Visibility;
use weight::Weight;

type Gpu<R, Bool> = CubeBackend<R, f32, i32, Bool>;

impl<R: CubeRuntime, Bool: BoolElement> From<Tensor<Gpu<R, Bool>, 2>> for Matrix<R> {
    fn from(tensor: Tensor<Gpu<R, Bool>, 2>) -> Self {
        Self(tensor.into_primitive().tensor())
    }
}

impl<R: CubeRuntime, Bool: BoolElement> From<Matrix<R>> for Tensor<Gpu<R, Bool>, 2> {
    fn from(matrix: Matrix<R>) -> Self {
        Self::from_primitive(TensorPrimitive::Float(matrix.0))
    }
}

impl<R: CubeRuntime, Bool: BoolElement> Kernels for Gpu<R, Bool> {
    type Weight = Weight<Self>;
    type Visibility = Visibility<R>;

    /// burn compiles its product anew for each alignment of the operands; round sizes keep those few.
    const PACKING: Packing =
        Packing { rows_per_pass: 4096, rows_per_training_pass: 2048, multiple: 64 };

    fn weight(
        stored: StoredMatrix,
        precision: Precision,
        device: &Self::Device,
    ) -> Result<Self::Weight> {
        let max_bytes = R::client(device).properties().memory.max_page_size;
        let weight = Weight::upload(stored, max_bytes, device);
        if precision == Precision::Bf16 && Self::supports_dtype(device, DType::BF16) {
            return Ok(weight.cast(DType::BF16));
        }
        precision.require_f32("this GPU").map(|()| weight)
    }

    fn bytes_per_weight(_: Element, precision: Precision, _: bool) -> u64 {
        if precision == Precision::Bf16 { 2 } else { 4 }
    }

    fn visibility(sequences: &[Sequence], device: &Self::Device) -> Self::Visibility {
        Visibility::new(sequences, device)
    }

    fn check_launches(device: &Self::Device) -> Result<()> {
        R::client(device).flush().map_err(|error| Error::device(&error))
    }

    /// CubeCL hands each launch to a thread of the device's own, and both sides spin while they
    /// wait for each other. On that thread a launch is a plain call, and the caller sleeps.
    #[cfg(not(target_family = "wasm"))]
    fn launching<'a>(
        device: &'a Self::Device,
        work: crate::model::Pending<'a, Vec<f32>>,
    ) -> crate::model::Pending<'a, Vec<f32>> {
        struct AssertSend<T>(T);
        // SAFETY: this thread is blocked for as long as the other has the work, so no `Rc` or
        // `RefCell` in it is touched by both at once, and a pass uses no thread-local value.
        unsafe impl<T> Send for AssertSend<T> {}
        Box::pin(async move {
            let work = AssertSend(work);
            let done = R::client(device).exclusive(move || cubecl::future::block_on({ work }.0));
            done.map_err(|error| Error::device(&error))?
        })
    }

    fn embed(table: &Self::Weight, rows: &[usize]) -> Tensor<Self, 2> {
        table.rows(rows)
    }

    fn project(input: Tensor<Self, 2>, frozen: &FrozenLinear<Self>) -> Traced<Self, 1> {
        let projection = Projection::from(frozen);
        Traced::new(projection.forward(&input.into()), move |grad_output| {
            [projection.backward(&grad_output.into()).into()]
        })
    }

    fn project_with_lora(
        inputs: [Tensor<Self, 2>; 3],
        frozen: &FrozenLinear<Self>,
        lora_options: LoraOptions,
    ) -> Traced<Self, 3> {
        let (projection, factors) =
            (Projection::from(frozen), LoraFactors::new(inputs.map(Matrix::from), lora_options));
        Traced::new(factors.forward(&projection), move |grad_output| {
            factors.backward(&projection, &grad_output.into()).map(Into::into)
        })
    }

    fn rms_norm(input: Tensor<Self, 2>, weight: &Tensor<Self, 2>, epsilon: f32) -> Traced<Self, 1> {
        let [input, weight] = [input, weight.clone()].map(Matrix::from);
        Traced::new(norm::forward(&input, &weight, epsilon), move |grad_output| {
            [norm::backward(&input, &weight, epsilon, &grad_output.into()).into()]
        })
    }

    fn rotate(input: Tensor<Self, 2>, rotation: &Rotation<Self>) -> Traced<Self, 1> {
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
        inputs: [Tensor<Self, 2>; 3],
        heads: HeadConfig,
        visibility: &Self::Visibility,
    ) -> Traced<Self, 3> {
        let attention =
            attention::Attention::new(inputs.map(Matrix::from), heads, visibility.clone());
        Traced::new(attention.output.clone(), move |grad_output| {
            attention.backward(&grad_output.into()).map(Into::into)
        })
    }

    fn gate(inputs: [Tensor<Self, 2>; 2], activation: GateActivation) -> Traced<Self, 2> {
        let [gate, up] = inputs.map(Matrix::from);
        Traced::new(gate::forward(&gate, &up, activation), move |grad_output| {
            gate::backward(&gate, &up, activation, &grad_output.into()).map(Into::into)
        })
    }

    fn log_probs(logits: Tensor<Self, 2>, targets: &Targets) -> Traced<Self, 1> {
        let head = head::Head::new(logits.into(), targets);
        Traced::new(head.log_probs.clone(), move |grad_output| {
            [head.backward(&grad_output.into()).into()]
        })
    }
}

//! The operations that the decoder is made of.
//!
//! Each has a plain version in tensor operations, which any burn backend runs and differentiates.
//! The CPU replaces them with tuned ones, and the plain versions are what those are tested against.

mod cpu;
mod inputs;
mod plain;

use burn::tensor::{Tensor, backend::Backend};

pub(crate) use inputs::{
    Dropout, Frozen, LowRank, Packing, Rotation, Sequence, Visibility, indices,
};

/// The CPU, with SIMD; natively also with threads.
pub type Cpu = burn_flex::Flex;

/// A burn backend that the model runs on: [`Cpu`] and, by feature, `Wgpu` and `Cuda`.
///
/// Its items are this crate's own business.
pub trait Kernels: Backend {
    #[doc(hidden)]
    const PACKING: Packing = Packing::GPU;

    /// `input Wᵀ + bias + scale (dropout(input) Aᵀ) Bᵀ`
    ///
    /// # Shapes
    /// `[tokens, inputs]` to `[tokens, outputs]`
    #[doc(hidden)]
    fn project(
        input: Tensor<Self, 2>,
        frozen: &Frozen<Self>,
        low_rank: Option<&LowRank<Self>>,
    ) -> Tensor<Self, 2> {
        plain::project(input, frozen, low_rank)
    }

    /// # Shapes
    /// `input` is `[tokens, hidden]` and `weight` is `[1, hidden]`.
    #[doc(hidden)]
    fn rms_norm(input: Tensor<Self, 2>, weight: &Tensor<Self, 2>, epsilon: f32) -> Tensor<Self, 2> {
        plain::rms_norm(input, weight, epsilon)
    }

    /// Rotates channel `i` of each head with channel `i + head_dim / 2`, as Hugging Face weights expect.
    ///
    /// # Shapes
    /// `[tokens, heads * head_dim]`
    #[doc(hidden)]
    fn rotate(input: Tensor<Self, 2>, rotation: &Rotation<Self>) -> Tensor<Self, 2> {
        plain::rotate(input, rotation)
    }

    /// Scaled dot-product attention. Consecutive query heads share a key and value head.
    ///
    /// # Shapes
    /// Queries and the result are `[tokens, heads * head_dim]`; keys and values are
    /// `[tokens, key_value_heads * head_dim]`.
    #[doc(hidden)]
    fn attend(
        query_key_value: [Tensor<Self, 2>; 3],
        head_dim: usize,
        visibility: &Visibility<Self>,
    ) -> Tensor<Self, 2> {
        plain::attend(query_key_value, head_dim, visibility)
    }

    /// `silu(gate) * up`
    #[doc(hidden)]
    fn swiglu(gate: Tensor<Self, 2>, up: Tensor<Self, 2>) -> Tensor<Self, 2> {
        plain::swiglu(gate, up)
    }

    /// Each row's log-probability of its target, over the whole vocabulary.
    ///
    /// # Shapes
    /// `[readouts, hidden]` and `[vocabulary, hidden]` to `[readouts, 1]`
    #[doc(hidden)]
    fn target_log_probs(
        hidden: Tensor<Self, 2>,
        head: &Tensor<Self, 2>,
        targets: &[usize],
    ) -> Tensor<Self, 2> {
        plain::target_log_probs(hidden, head, targets)
    }
}

#[cfg(feature = "wgpu")]
impl Kernels for burn_wgpu::Wgpu {}
#[cfg(all(feature = "wgpu", feature = "train"))]
impl Kernels for burn::backend::Autodiff<burn_wgpu::Wgpu> {}
#[cfg(feature = "cuda")]
impl Kernels for burn_cuda::Cuda {}
#[cfg(all(feature = "cuda", feature = "train"))]
impl Kernels for burn::backend::Autodiff<burn_cuda::Cuda> {}

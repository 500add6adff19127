//! Running an operation with or without a record for the backward pass.

use burn::tensor::{Tensor, backend::Backend};

use super::Kernels;

/// An operation's output, and the function from its gradient to those of the `N` inputs.
pub struct Traced<K: Backend, const N: usize> {
    pub output: Tensor<K, 2>,
    pub backward: Box<BackwardPass<K, N>>,
}

pub type BackwardPass<K, const N: usize> = dyn Fn(Tensor<K, 2>) -> [Tensor<K, 2>; N] + Send + Sync;

impl<K: Backend, const N: usize> Traced<K, N> {
    pub fn new(
        output: impl Into<Tensor<K, 2>>,
        backward: impl Fn(Tensor<K, 2>) -> [Tensor<K, 2>; N] + Send + Sync + 'static,
    ) -> Self {
        Self { output: output.into(), backward: Box::new(backward) }
    }
}

/// The backend of a pass's activations: `K` itself, or `K` under autodiff.
pub trait Graph<K: Kernels>: Backend<Device = K::Device> {
    /// Brings a tensor into the graph without tracking its gradient.
    fn constant(tensor: Tensor<K, 2>) -> Tensor<Self, 2>;

    /// Takes a tensor's values out of the graph.
    fn detached(tensor: Tensor<Self, 2>) -> Tensor<K, 2>;

    /// Runs a kernel and, under autodiff, records its backward pass.
    fn apply<const N: usize>(
        inputs: [Tensor<Self, 2>; N],
        operation: impl FnOnce([Tensor<K, 2>; N]) -> Traced<K, N>,
    ) -> Tensor<Self, 2>;
}

impl<K: Kernels> Graph<K> for K {
    fn constant(tensor: Tensor<K, 2>) -> Tensor<K, 2> {
        tensor
    }

    fn detached(tensor: Tensor<K, 2>) -> Tensor<K, 2> {
        tensor
    }

    fn apply<const N: usize>(
        inputs: [Tensor<K, 2>; N],
        operation: impl FnOnce([Tensor<K, 2>; N]) -> Traced<K, N>,
    ) -> Tensor<K, 2> {
        operation(inputs).output
    }
}

//! Tuned operations for the CPU.
//!
//! Each works on plain [`Matrix`] values and comes with a hand-written backward pass, which keeps
//! few activations and makes no gradient for frozen weights.

mod attention;
#[cfg(feature = "train")]
mod autodiff;
mod gate;
mod head;
mod matrix;
mod norm;
mod project;
mod rotary;
mod simd;
#[cfg(all(test, feature = "train"))]
mod tests;
mod threads;

use burn::tensor::Tensor;

use super::{Cpu, Frozen, Kernels, LowRank, Packing, Rotation, Visibility};
use matrix::Matrix;
use project::{Factors, Projection};

/// A backend whose tensors live in host memory.
trait Host: burn::tensor::backend::Backend {
    /// The tensor's values, without a copy.
    fn matrix(tensor: &Tensor<Self, 2>) -> Matrix;

    /// Makes `output` the result of an operation on `inputs`. From the output's gradient,
    /// `backward` gives theirs.
    fn result<const N: usize>(
        inputs: [&Tensor<Self, 2>; N],
        output: Matrix,
        backward: impl Fn(&Matrix) -> [Matrix; N] + Send + Sync + 'static,
    ) -> Tensor<Self, 2>;
}

impl Host for Cpu {
    fn matrix(tensor: &Tensor<Self, 2>) -> Matrix {
        Matrix::from(tensor.clone().into_primitive().tensor())
    }

    fn result<const N: usize>(
        _: [&Tensor<Self, 2>; N],
        output: Matrix,
        _: impl Fn(&Matrix) -> [Matrix; N] + Send + Sync + 'static,
    ) -> Tensor<Self, 2> {
        Tensor::from_primitive(burn::tensor::TensorPrimitive::Float(output.into()))
    }
}

/// A blanket `impl<B: Host>` would collide with the GPUs' implementations.
macro_rules! tuned_kernels {
    ($backend:ty) => {
        impl Kernels for $backend {
            const PACKING: Packing = Packing::CPU;

            fn project(
                input: Tensor<Self, 2>,
                frozen: &Frozen<Self>,
                low_rank: Option<&LowRank<Self>>,
            ) -> Tensor<Self, 2> {
                project(&input, frozen, low_rank)
            }

            fn rms_norm(
                input: Tensor<Self, 2>,
                weight: &Tensor<Self, 2>,
                epsilon: f32,
            ) -> Tensor<Self, 2> {
                let [rows, weight] = [&input, weight].map(Self::matrix);
                let output = norm::forward(&rows, &weight, epsilon);
                Self::result([&input], output, move |slope| {
                    [norm::backward(&rows, &weight, epsilon, slope)]
                })
            }

            fn rotate(input: Tensor<Self, 2>, rotation: &Rotation<Self>) -> Tensor<Self, 2> {
                let [rows, cos, sin] = [&input, &rotation.cos, &rotation.sin].map(Self::matrix);
                let output = rotary::turn(&rows, &cos, &sin, 1.0);
                Self::result([&input], output, move |slope| [rotary::turn(slope, &cos, &sin, -1.0)])
            }

            fn attend(
                inputs: [Tensor<Self, 2>; 3],
                head_dim: usize,
                visibility: &Visibility<Self>,
            ) -> Tensor<Self, 2> {
                let [query, key, value] = inputs.each_ref().map(Self::matrix);
                let sequences = visibility.sequences.clone();
                let attention = attention::Attention { query, key, value, head_dim, sequences };
                Self::result(inputs.each_ref(), attention.forward(), move |slope| {
                    attention.backward(slope)
                })
            }

            fn swiglu(gate: Tensor<Self, 2>, up: Tensor<Self, 2>) -> Tensor<Self, 2> {
                let [gates, ups] = [&gate, &up].map(Self::matrix);
                let output = gate::forward(&gates, &ups);
                Self::result([&gate, &up], output, move |slope| gate::backward(&gates, &ups, slope))
            }

            fn target_log_probs(
                hidden: Tensor<Self, 2>,
                head: &Tensor<Self, 2>,
                targets: &[usize],
            ) -> Tensor<Self, 2> {
                let head = head::Head::forward(&Self::matrix(&hidden), Self::matrix(head), targets);
                Self::result([&hidden], head.log_probs.clone(), move |slope| [head.backward(slope)])
            }
        }
    };
}

tuned_kernels!(Cpu);
#[cfg(feature = "train")]
tuned_kernels!(burn::backend::Autodiff<Cpu>);

fn project<B: Host>(
    input: &Tensor<B, 2>,
    frozen: &Frozen<B>,
    low_rank: Option<&LowRank<B>>,
) -> Tensor<B, 2> {
    let rows = B::matrix(input);
    let projection =
        Projection { weight: B::matrix(&frozen.weight), bias: frozen.bias.as_ref().map(B::matrix) };
    let Some(LowRank { down, up, scale, dropout }) = low_rank else {
        let output = projection.forward(&rows);
        return B::result([input], output, move |slope| [projection.backward(slope)]);
    };
    let factors =
        Factors { down: B::matrix(down), up: B::matrix(up), scale: *scale, dropout: *dropout };
    let mut output = projection.forward(&rows);
    let narrow = factors.add_to(&mut output, &rows);
    B::result([input, down, up], output, move |slope| {
        let mut input_slope = projection.backward(slope);
        let [down_slope, up_slope] = factors.backward(&rows, &narrow, slope, &mut input_slope);
        [input_slope, down_slope, up_slope]
    })
}

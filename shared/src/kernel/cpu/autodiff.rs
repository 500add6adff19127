//! Joins hand-written backward passes to burn's autodiff graph.

use std::{fmt, sync::Arc};

use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::{base::Checkpointer, strategy::NoCheckpointing};
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::tensor::{Tensor, TensorPrimitive};

use super::{Cpu, Host, Matrix};

impl Host for Autodiff<Cpu> {
    fn matrix(tensor: &Tensor<Self, 2>) -> Matrix {
        Cpu::matrix(&tensor.clone().inner())
    }

    fn result<const N: usize>(
        inputs: [&Tensor<Self, 2>; N],
        output: Matrix,
        backward: impl Fn(&Matrix) -> [Matrix; N] + Send + Sync + 'static,
    ) -> Tensor<Self, 2> {
        let nodes = inputs.map(|input| input.clone().into_primitive().tensor().node);
        let prepared = <Custom as Backward<Cpu, N>>::prepare::<NoCheckpointing>(Custom, nodes);
        let primitive = match prepared.compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(BackwardPass(Arc::new(backward)), output.into()),
            OpsKind::UnTracked(step) => step.finish(output.into()),
        };
        Tensor::from_primitive(TensorPrimitive::Float(primitive))
    }
}

#[derive(Debug)]
struct Custom;

type InputSlopes<const N: usize> = dyn Fn(&Matrix) -> [Matrix; N] + Send + Sync;

#[derive(Clone)]
struct BackwardPass<const N: usize>(Arc<InputSlopes<N>>);

impl<const N: usize> fmt::Debug for BackwardPass<N> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("BackwardPass")
    }
}

impl<const N: usize> Backward<Cpu, N> for Custom {
    type State = BackwardPass<N>;

    fn backward(self, ops: Ops<Self::State, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let slope = Matrix::from(gradients.consume::<Cpu>(&ops.node));
        for (parent, slope) in ops.parents.into_iter().zip((ops.state.0)(&slope)) {
            if let Some(parent) = parent {
                gradients.register::<Cpu>(parent.id, slope.into());
            }
        }
    }
}

//! Summing gradients over copies of the model, with burn's collective operations.

use burn::tensor::{Tensor, TensorPrimitive, backend::Backend};
use burn_collective::{CollectiveConfig, CollectiveError, PeerId, ReduceOperation};

use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Replica {
    pub index: usize,
    pub count: usize,
}

impl Replica {
    /// Waits for every other replica's `part`, and returns the sum.
    pub fn sum<B: Backend>(self, part: Tensor<B, 1>) -> Result<Tensor<B, 1>> {
        if self.count == 1 {
            return Ok(part);
        }
        let peer = PeerId::from(self.index);
        let config = CollectiveConfig::default().with_num_devices(self.count);
        burn_collective::register::<B>(peer, part.device(), config).map_err(failure)?;
        let part = part.into_primitive().tensor();
        let sum = burn_collective::all_reduce::<B>(peer, part, ReduceOperation::Sum);
        burn_collective::finish_collective::<B>(peer).map_err(failure)?;
        Ok(Tensor::from_primitive(TensorPrimitive::Float(sum.map_err(failure)?)))
    }
}

fn failure(error: CollectiveError) -> Error {
    Error::Device(format!("the replicas could not sum their gradients ({error:?})"))
}

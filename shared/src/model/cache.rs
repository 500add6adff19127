//! The keys and values of earlier passes, so that each new token needs a pass of one row.

use std::cell::RefCell;

use burn::tensor::{Tensor, backend::Backend};

#[derive(Default)]
pub(crate) struct Cache<B: Backend> {
    by_layer: RefCell<Vec<[Tensor<B, 2>; 2]>>,
}

impl<B: Backend> Cache<B> {
    /// Appends a pass's keys and values to the layer's, and returns all of them.
    pub(super) fn extend(&self, layer: usize, new: [Tensor<B, 2>; 2]) -> [Tensor<B, 2>; 2] {
        let mut by_layer = self.by_layer.borrow_mut();
        match by_layer.get_mut(layer) {
            Some(kept) => {
                for (kept, new) in kept.iter_mut().zip(new) {
                    *kept = Tensor::cat(vec![kept.clone(), new], 0);
                }
            }
            None => by_layer.push(new),
        }
        by_layer[layer].clone()
    }
}

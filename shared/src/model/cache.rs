//! The keys and values of earlier passes, so that each new token needs a pass of one row.

use std::cell::RefCell;
use std::collections::HashMap;

use burn::tensor::Tensor;

use crate::kernel::Kernels;

#[derive(Default)]
pub(crate) struct KvCache<K: Kernels> {
    by_layer: RefCell<HashMap<usize, LayerCache<K>>>,
}

/// A layer's keys and values, and how many of their rows are in use.
type LayerCache<K> = ([Tensor<K, 2>; 2], usize);

impl<K: Kernels> KvCache<K> {
    /// Appends a pass's keys and values to the layer's, and returns all of them with spare rows
    /// after. The room doubles when it runs out, so all copying together is linear in the length.
    pub(super) fn extend(&self, layer: usize, new: [Tensor<K, 2>; 2]) -> [Tensor<K, 2>; 2] {
        let mut by_layer = self.by_layer.borrow_mut();
        let [added, width] = new[0].dims();
        // Taken out of the map, the tensors have one owner and are written in place.
        let (all, used) = match by_layer.remove(&layer) {
            None => (new, added),
            Some(([keys, values], used)) => {
                let [new_keys, new_values] = new;
                let all = [(keys, new_keys), (values, new_values)].map(|(mut kept, new)| {
                    if used + added > kept.dims()[0] {
                        let spare = Tensor::zeros([used + added, width], &kept.device());
                        kept = Tensor::cat(vec![kept, spare], 0);
                    }
                    K::write_rows(kept, used, new)
                });
                (all, used + added)
            }
        };
        by_layer.insert(layer, (all.clone(), used));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Cpu, upload};

    #[test]
    fn a_thousand_tokens_move_the_cache_ten_times_at_most() {
        let (cache, mut places) = (KvCache::<Cpu>::default(), Vec::new());
        for token in 0..1000 {
            let row = || upload(vec![token as f32; 4], [1, 4], &Default::default());
            let [keys, _] =
                cache.extend(0, [row(), row()]).map(|all| all.into_primitive().tensor());
            let keys = keys.storage::<f32>();
            assert!((0..=token).all(|earlier| keys[4 * earlier] == earlier as f32));
            places.push(keys.as_ptr());
        }
        places.dedup();
        assert!(places.len() <= 11, "{} places", places.len());
    }
}

//! Frozen linear layers, and an adapter's factors on the device.

use std::collections::HashMap;

use burn::tensor::{Tensor, TensorData};

use crate::Adapter;
#[cfg(feature = "train")]
use crate::kernel::Dropout;
use crate::kernel::{Frozen, Kernels, LowRank};

pub(super) struct Linear<B: Kernels> {
    pub module: String,
    pub frozen: Frozen<B>,
}

impl<B: Kernels> Linear<B> {
    pub fn forward(&self, input: Tensor<B, 2>, lora: &Lora<B>) -> Tensor<B, 2> {
        B::project(input, &self.frozen, lora.by_module.get(&self.module))
    }
}

/// An adapter's factors by module. The default adapts nothing.
#[derive(Default)]
pub(crate) struct Lora<B: Kernels> {
    by_module: HashMap<String, LowRank<B>>,
}

impl<B: Kernels> Lora<B> {
    pub fn upload(adapter: &Adapter, device: &B::Device) -> Self {
        let by_module = (adapter.modules().iter())
            .map(|module| {
                let [down, up] = module.factors().map(|factor| {
                    let values = adapter.values()[factor.range].to_vec();
                    Tensor::from_data(TensorData::new(values, factor.shape), device)
                });
                let low_rank = LowRank { down, up, scale: module.scale, dropout: None };
                (module.projection.module.clone(), low_rank)
            })
            .collect();
        Self { by_module }
    }

    /// Tracks the factors for a backward pass, with a dropout mask of its own for each module.
    /// Also returns them, in the order of the adapter's values.
    #[cfg(feature = "train")]
    pub fn tracked(
        &self,
        adapter: &Adapter,
        rate: f32,
        random: &mut fastrand::Rng,
    ) -> (Self, Vec<Tensor<B, 2>>) {
        let mut tracked = Self::default();
        let mut factors = Vec::new();
        for name in adapter.modules().iter().map(|module| &module.projection.module) {
            let plain = &self.by_module[name];
            let [down, up] =
                [&plain.down, &plain.up].map(|factor| factor.clone().detach().require_grad());
            factors.extend([down.clone(), up.clone()]);
            let dropout = (rate > 0.0).then(|| Dropout { rate, seed: random.u32(..) });
            tracked
                .by_module
                .insert(name.clone(), LowRank { down, up, scale: plain.scale, dropout });
        }
        (tracked, factors)
    }
}

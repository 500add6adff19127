//! Frozen linear layers, and an adapter's factors on the device.

use std::collections::HashMap;

use burn::tensor::{Tensor, backend::Backend};

use crate::Adapter;
use crate::kernel::{FrozenLinear, Graph, Kernels, LoraOptions, upload};

pub(super) struct Linear<K: Kernels> {
    pub module: String,
    pub frozen: FrozenLinear<K>,
}

impl<K: Kernels> Linear<K> {
    pub fn forward<G: Graph<K>>(&self, input: Tensor<G, 2>, lora: &Lora<G>) -> Tensor<G, 2> {
        match lora.by_module.get(&self.module).cloned() {
            None => G::apply([input], |[input]| K::project(input, &self.frozen)),
            Some(LowRank { factors: [lora_a, lora_b], lora_options }) => {
                G::apply([input, lora_a, lora_b], |inputs| {
                    K::project_with_lora(inputs, &self.frozen, lora_options)
                })
            }
        }
    }
}

/// An adapter's factors by module. The default adapts nothing.
#[derive(Clone, Default)]
pub(crate) struct Lora<B: Backend> {
    by_module: HashMap<String, LowRank<B>>,
}

#[derive(Clone)]
struct LowRank<B: Backend> {
    /// The factors are A, `[rank, inputs]`, and B, `[outputs, rank]`.
    factors: [Tensor<B, 2>; 2],
    lora_options: LoraOptions,
}

impl<B: Backend> Lora<B> {
    pub fn upload(adapter: &Adapter, device: &B::Device) -> Self {
        let by_module = (adapter.modules().iter())
            .map(|module| {
                let factors = module.factors().map(|factor| {
                    upload(adapter.values()[factor.range].to_vec(), factor.shape, device)
                });
                let lora_options = LoraOptions { scale: module.scale, dropout: None };
                (module.projection.module.clone(), LowRank { factors, lora_options })
            })
            .collect();
        Self { by_module }
    }
}

#[cfg(feature = "train")]
impl<K: Kernels> Lora<K> {
    /// Returns a copy in which each module has a dropout mask of its own.
    pub fn with_dropout(&self, adapter: &Adapter, rate: f32, random: &mut fastrand::Rng) -> Self {
        let mut lora = self.clone();
        for module in adapter.modules().iter().filter(|_| rate > 0.0) {
            let dropout = crate::kernel::Dropout::new(rate, random.u32(..));
            (lora.by_module.entry(module.projection.module.clone()))
                .and_modify(|low_rank| low_rank.lora_options.dropout = Some(dropout));
        }
        lora
    }

    /// Tracks the factors for a backward pass. Also returns them, in the order of the adapter's values.
    pub fn tracked<G: Graph<K>>(&self, adapter: &Adapter) -> (Lora<G>, Vec<Tensor<G, 2>>) {
        let mut tracked = Lora::default();
        let mut in_order = Vec::new();
        for name in adapter.modules().iter().map(|module| &module.projection.module) {
            let LowRank { factors, lora_options } = self.by_module[name].clone();
            let factors = factors.map(|factor| G::constant(factor).require_grad());
            in_order.extend(factors.clone());
            tracked.by_module.insert(name.clone(), LowRank { factors, lora_options });
        }
        (tracked, in_order)
    }
}

//! One block of the decoder: attention and an MLP, each around its norm.

use std::f32::consts::FRAC_1_SQRT_2;

use burn::tensor::activation::gelu_approximate;
use burn::tensor::{Tensor, backend::Backend};

use super::Lora;
use super::decoder::{Attention, Pass};
use super::hooks::HookPoint;
use super::linear::Linear;
use super::modules::{AttentionInput, Gelu, MlpInput};
use crate::ModelConfig;
use crate::kernel::{GateActivation, Graph, Kernels};

pub(super) struct Block<K: Kernels> {
    pub attention_norm: Option<Norm<K>>,
    pub attention_input: AttentionInput<Linear<K>>,
    pub query_key_norms: Option<[Norm<K>; 2]>,
    pub attention_output: Linear<K>,
    pub mlp_norm: Option<Norm<K>>,
    pub mlp_input: MlpInput<Linear<K>>,
    pub mlp_output: Linear<K>,
    pub attention_output_norm: Option<Norm<K>>,
    pub mlp_output_norm: Option<Norm<K>>,
}

/// An RMS norm or, with a bias, a layer norm. The weight and the bias are `[1, channels]`.
pub(super) struct Norm<K: Kernels> {
    pub weight: Tensor<K, 2>,
    pub bias: Option<Tensor<K, 2>>,
    pub epsilon: f32,
}

impl<K: Kernels> Block<K> {
    /// Adds the outputs of attention and the MLP to the residual stream.
    ///
    /// # Shapes
    /// `[rows, hidden]` to `[rows, hidden]`, but the last block returns `[logit_rows, hidden]`.
    pub fn forward<G: Graph<K>>(
        &self,
        layer: usize,
        hidden: Tensor<G, 2>,
        pass: &Pass<K>,
        lora: &Lora<G>,
    ) -> Tensor<G, 2> {
        let needed = |rows| pass.rows_needed_after(layer, rows);
        let normed = apply_norm(&self.attention_norm, hidden.clone());
        let mixed = needed(self.attend(layer, normed.clone(), pass, lora));
        let mixed = pass.hooks.at(HookPoint::Heads, layer, mixed);
        let hidden = pass.hooks.at(HookPoint::Input, layer, needed(hidden));
        let added =
            apply_norm(&self.attention_output_norm, self.attention_output.forward(mixed, lora));
        let attended = added + hidden.clone();
        let mlp_input = match (&self.mlp_norm, pass.config.parallel) {
            (None, true) => needed(normed),
            (Some(norm), true) => norm.forward(hidden),
            (norm, false) => apply_norm(norm, attended.clone()),
        };
        let activated = pass.hooks.at(HookPoint::Neurons, layer, self.activate(mlp_input, lora));
        apply_norm(&self.mlp_output_norm, self.mlp_output.forward(activated, lora)) + attended
    }

    /// Runs self-attention up to, but not including, its output projection.
    ///
    /// # Shapes
    /// `[rows, hidden]` to `[rows, heads * head_dim]`
    fn attend<G: Graph<K>>(
        &self,
        layer: usize,
        input: Tensor<G, 2>,
        pass: &Pass<K>,
        lora: &Lora<G>,
    ) -> Tensor<G, 2> {
        let [mut query, mut key, value] = match &self.attention_input {
            AttentionInput::Separate { query, key, value } => {
                [query, key, value].map(|linear| linear.forward(input.clone(), lora))
            }
            AttentionInput::Fused(linear) => unfuse(linear.forward(input, lora), pass.config),
        };
        if let Some([query_norm, key_norm]) = &self.query_key_norms {
            [query, key] = [query_norm.by_head(query), key_norm.by_head(key)];
        }
        let (heads, rotary) = (pass.config.head_config(layer), pass.config.rotary_of(layer));
        let (rotations, visibility) = match &pass.attention {
            Attention::Fixed { rotations, visibility } => (rotations, visibility),
            Attention::Ranked(ranked) => {
                let inputs = [query, key, value].map(G::detached);
                return G::constant(ranked.attend(inputs, heads, rotary));
            }
        };
        if let Some(rotation) = rotary.map(|index| &rotations[index]) {
            [query, key] =
                [query, key].map(|heads| G::apply([heads], |[heads]| K::rotate(heads, rotation)));
        }
        G::apply([query, key, value], |[query, mut key, mut value]| {
            if let Some(cache) = pass.cache {
                [key, value] = cache.extend(layer, [key, value]);
            }
            K::attend([query, key, value], heads, visibility)
        })
    }

    /// Runs the MLP up to, but not including, its output projection.
    ///
    /// # Shapes
    /// `[rows, hidden]` to `[rows, intermediate]`
    fn activate<G: Graph<K>>(&self, input: Tensor<G, 2>, lora: &Lora<G>) -> Tensor<G, 2> {
        match &self.mlp_input {
            MlpInput::Gated { gate, up, activation } => {
                let halves = [gate, up].map(|linear| linear.forward(input.clone(), lora));
                G::apply(halves, |halves| K::gate(halves, *activation))
            }
            MlpInput::FusedSwiglu(linear) => {
                let fused = linear.forward(input, lora);
                let width = fused.dims()[1] / 2;
                let halves = [0, width].map(|first| fused.clone().narrow(1, first, width));
                G::apply(halves, |halves| K::gate(halves, GateActivation::SILU))
            }
            MlpInput::Gelu(up, Gelu::Tanh) => gelu_approximate(up.forward(input, lora)),
            MlpInput::Gelu(up, Gelu::Exact) => {
                // GELU is written out, because the backward pass of burn's own may be the
                // approximate one's.
                let wide = up.forward(input, lora);
                ((wide.clone() * FRAC_1_SQRT_2).erf() + 1.0) * wide * 0.5
            }
        }
    }
}

/// Applies a norm that only some families have.
pub(super) fn apply_norm<K: Kernels, G: Graph<K>>(
    norm: &Option<Norm<K>>,
    rows: Tensor<G, 2>,
) -> Tensor<G, 2> {
    norm.iter().fold(rows, |rows, norm| norm.forward(rows))
}

/// Bounds `scores` smoothly, if the model has a cap.
pub(super) fn soft_capped<B: Backend, const D: usize>(
    scores: Tensor<B, D>,
    cap: Option<f32>,
) -> Tensor<B, D> {
    // Some GPUs take the tanh as a ratio of exponentials, which overflow.
    cap.into_iter().fold(scores, |scores, cap| (scores / cap).clamp(-15.0, 15.0).tanh() * cap)
}

/// Splits a fused projection's output into queries, keys and values.
fn unfuse<B: Backend>(fused: Tensor<B, 2>, config: &ModelConfig) -> [Tensor<B, 2>; 3] {
    let ([rows, width], groups) = (fused.dims(), config.fused_groups);
    let [queries, keys] =
        [config.heads, config.key_value_heads].map(|heads| heads * config.head_dim / groups);
    let by_group = fused.reshape([rows * groups, width / groups]);
    [(0, queries), (queries, keys), (queries + keys, keys)].map(|(first, columns)| {
        by_group.clone().narrow(1, first, columns).reshape([rows, groups * columns])
    })
}

impl<K: Kernels> Norm<K> {
    pub fn forward<G: Graph<K>>(&self, input: Tensor<G, 2>) -> Tensor<G, 2> {
        let scaled =
            |rows| G::apply([rows], |[rows]| K::rms_norm(rows, &self.weight, self.epsilon));
        match &self.bias {
            None => scaled(input),
            Some(bias) => scaled(input.clone() - input.mean_dim(1)) + G::constant(bias.clone()),
        }
    }

    /// Normalises each head on its own or, if the weight spans all heads, all of them together.
    fn by_head<G: Graph<K>>(&self, heads: Tensor<G, 2>) -> Tensor<G, 2> {
        let ([rows, width], [_, head_dim]) = (heads.dims(), self.weight.dims());
        self.forward(heads.reshape([rows * width / head_dim, head_dim])).reshape([rows, width])
    }
}

//! The forward pass of every family.
//!
//! Positions and visibility are inputs, so any layout runs here. Activations are
//! `[rows, channels]` throughout. `K` holds the weights; `G` is `K`, or `K` under autodiff.

use burn::tensor::Tensor;
use burn::tensor::activation::gelu_approximate;

use super::config::{AttentionInput, MlpInput, Positions};
use super::linear::Linear;
use super::{Batch, Lora};
use crate::kernel::{Frozen, Graph, Kernels, Rotation, indices};
use crate::{Adapter, Error, ModelConfig, Result};

pub(crate) struct Decoder<K: Kernels> {
    pub config: ModelConfig,
    pub device: K::Device,
    /// Tells these weights from those of another model of the same shape.
    pub fingerprint: String,
    pub(super) token_embeddings: K::Weight,
    pub(super) position_embeddings: Option<K::Weight>,
    pub(super) blocks: Vec<Block<K>>,
    pub(super) final_norm: Norm<K>,
    pub(super) head: Frozen<K>,
}

pub(super) struct Block<K: Kernels> {
    pub attention_norm: Norm<K>,
    pub attention_input: AttentionInput<Linear<K>>,
    pub attention_output: Linear<K>,
    pub mlp_norm: Norm<K>,
    pub mlp_input: MlpInput<Linear<K>>,
    pub mlp_output: Linear<K>,
}

/// An RMS norm; with a bias, a layer norm. Both tensors are `[1, hidden]`.
pub(super) struct Norm<K: Kernels> {
    pub weight: Tensor<K, 2>,
    pub bias: Option<Tensor<K, 2>>,
    pub epsilon: f32,
}

/// What all blocks of one pass share.
struct Pass<'a, K: Kernels> {
    config: &'a ModelConfig,
    rotation: Option<Rotation<K>>,
    visibility: K::Visibility,
}

impl<K: Kernels> Decoder<K> {
    /// The log-probability of each of the batch's targets, as `[targets, 1]`.
    pub fn forward<G: Graph<K>>(&self, batch: &Batch, lora: &Lora<G>) -> Result<Tensor<G, 2>> {
        self.check_ids(batch)?;
        let pass = Pass {
            config: &self.config,
            rotation: match &self.config.positions {
                Positions::Rotary { frequencies } => {
                    Some(Rotation::new(&batch.positions, frequencies, &self.device))
                }
                Positions::Learned { .. } => None,
            },
            visibility: K::visibility(&batch.sequences, &self.device),
        };

        let mut embedded = K::embed(&self.token_embeddings, &batch.ids);
        if let Some(table) = &self.position_embeddings {
            embedded = embedded + K::embed(table, &batch.positions);
        }
        let mut hidden = G::constant(embedded);
        for (layer, block) in self.blocks.iter().enumerate() {
            let mut mixed = block.attend(hidden.clone(), &pass, lora);
            if layer + 1 == self.blocks.len() {
                // No attention follows, so only the rows that are read matter from here on.
                let readers = indices(&batch.readers, &self.device);
                [mixed, hidden] = [mixed, hidden].map(|rows| rows.select(0, readers.clone()));
            }
            hidden = block.attention_output.forward(mixed, lora) + hidden;
            hidden = block.mlp(hidden.clone(), lora) + hidden;
        }
        let read = self.final_norm.forward(hidden);
        let mut first = 0;
        let log_probs = batch.targets.iter().map(|targets| {
            let read = read.clone().narrow(0, first, targets.readers());
            first += targets.readers();
            let logits = G::apply([read], |[read]| K::project(read, &self.head));
            G::apply([logits], |[logits]| K::log_probs(logits, targets))
        });
        Ok(Tensor::cat(log_probs.collect(), 0))
    }

    /// Puts an adapter on the device, unless it was made for another model.
    pub fn accept(&self, adapter: &Adapter) -> Result<Lora<K>> {
        adapter.check_base(&self.config, &self.fingerprint)?;
        Ok(Lora::upload(adapter, &self.device))
    }

    fn check_ids(&self, batch: &Batch) -> Result<()> {
        let vocabulary = self.config.vocabulary;
        let targets = batch.targets.iter().flat_map(|targets| &targets.ids);
        match batch.ids.iter().chain(targets).find(|&&id| id >= vocabulary) {
            Some(id) => Err(Error::Tokenizer(format!(
                "it gave token {id}, but the model has only {vocabulary}; they do not belong together"
            ))),
            None => Ok(()),
        }
    }
}

impl<K: Kernels> Block<K> {
    fn attend<G: Graph<K>>(
        &self,
        hidden: Tensor<G, 2>,
        pass: &Pass<K>,
        lora: &Lora<G>,
    ) -> Tensor<G, 2> {
        let ModelConfig { heads, key_value_heads, head_dim, .. } = *pass.config;
        let input = self.attention_norm.forward(hidden);
        let [mut query, mut key, value] = match &self.attention_input {
            AttentionInput::Separate { query, key, value } => {
                [query, key, value].map(|linear| linear.forward(input.clone(), lora))
            }
            AttentionInput::Fused(linear) => {
                let fused = linear.forward(input, lora);
                [(0, heads), (heads, key_value_heads), (heads + key_value_heads, key_value_heads)]
                    .map(|(first, count)| {
                        fused.clone().narrow(1, first * head_dim, count * head_dim)
                    })
            }
        };
        if let Some(rotation) = &pass.rotation {
            [query, key] =
                [query, key].map(|heads| G::apply([heads], |[heads]| K::rotate(heads, rotation)));
        }
        G::apply([query, key, value], |inputs| K::attend(inputs, head_dim, &pass.visibility))
    }

    fn mlp<G: Graph<K>>(&self, hidden: Tensor<G, 2>, lora: &Lora<G>) -> Tensor<G, 2> {
        let input = self.mlp_norm.forward(hidden);
        let activated = match &self.mlp_input {
            MlpInput::Swiglu { gate, up } => {
                G::apply([gate, up].map(|linear| linear.forward(input.clone(), lora)), K::swiglu)
            }
            MlpInput::Gelu(up) => gelu_approximate(up.forward(input, lora)),
        };
        self.mlp_output.forward(activated, lora)
    }
}

impl<K: Kernels> Norm<K> {
    fn forward<G: Graph<K>>(&self, input: Tensor<G, 2>) -> Tensor<G, 2> {
        let scaled =
            |rows| G::apply([rows], |[rows]| K::rms_norm(rows, &self.weight, self.epsilon));
        match &self.bias {
            None => scaled(input),
            Some(bias) => scaled(input.clone() - input.mean_dim(1)) + G::constant(bias.clone()),
        }
    }
}

//! The forward pass of every family.
//!
//! Positions and visibility are inputs, so any layout runs here. Activations are
//! `[tokens, channels]` throughout, with a batch's layouts one after another.

use burn::tensor::activation::gelu_approximate;
use burn::tensor::{Int, Tensor};

use super::config::{AttentionInput, MlpInput, Positions};
use super::linear::Linear;
use super::{Batch, Lora};
use crate::kernel::{Kernels, Rotation, Visibility};
use crate::{Adapter, Error, ModelConfig, Result};

pub(crate) struct Decoder<B: Kernels> {
    pub config: ModelConfig,
    pub device: B::Device,
    /// Tells these weights from those of another model of the same shape.
    pub fingerprint: String,
    pub(super) token_embeddings: Tensor<B, 2>,
    pub(super) position_embeddings: Option<Tensor<B, 2>>,
    pub(super) blocks: Vec<Block<B>>,
    pub(super) final_norm: Norm<B>,
    /// `[vocabulary, hidden]`
    pub(super) head: Tensor<B, 2>,
}

pub(super) struct Block<B: Kernels> {
    pub attention_norm: Norm<B>,
    pub attention_input: AttentionInput<Linear<B>>,
    pub attention_output: Linear<B>,
    pub mlp_norm: Norm<B>,
    pub mlp_input: MlpInput<Linear<B>>,
    pub mlp_output: Linear<B>,
}

/// An RMS norm; with a bias, a layer norm. Both tensors are `[1, hidden]`.
pub(super) struct Norm<B: Kernels> {
    pub weight: Tensor<B, 2>,
    pub bias: Option<Tensor<B, 2>>,
    pub epsilon: f32,
}

/// What all blocks of one pass share.
struct Pass<'a, B: Kernels> {
    config: &'a ModelConfig,
    lora: &'a Lora<B>,
    rotation: Option<Rotation<B>>,
    visibility: Visibility<B>,
}

impl<B: Kernels> Decoder<B> {
    /// The log-probability of each readout's target, as `[readouts, 1]`.
    pub fn forward(&self, batch: &Batch, lora: &Lora<B>) -> Result<Tensor<B, 2>> {
        let ids = self.token_ids(&batch.ids)?;
        let targets = self.token_ids(&batch.targets)?;
        let pass = Pass {
            config: &self.config,
            lora,
            rotation: match &self.config.positions {
                Positions::Rotary { frequencies } => {
                    Some(Rotation::new(&batch.positions, frequencies, &self.device))
                }
                Positions::Learned { .. } => None,
            },
            visibility: Visibility::new(batch.sequences.clone()),
        };

        let mut hidden = self.token_embeddings.clone().select(0, self.indices(&ids));
        if let Some(table) = &self.position_embeddings {
            hidden = hidden + table.clone().select(0, self.indices(&batch.positions));
        }
        for block in &self.blocks {
            hidden = block.attend(hidden.clone(), &pass) + hidden;
            hidden = block.mlp(hidden.clone(), lora) + hidden;
        }
        let read = self.final_norm.forward(hidden.select(0, self.indices(&batch.readers)));
        Ok(B::target_log_probs(read, &self.head, &targets))
    }

    /// Puts an adapter on the device, unless it was made for another model.
    pub fn accept(&self, adapter: &Adapter) -> Result<Lora<B>> {
        adapter.check_base(&self.config, &self.fingerprint)?;
        Ok(Lora::upload(adapter, &self.device))
    }

    fn token_ids(&self, ids: &[u32]) -> Result<Vec<usize>> {
        let vocabulary = self.config.vocabulary;
        match ids.iter().find(|&&id| id as usize >= vocabulary) {
            Some(id) => Err(Error::Tokenizer(format!(
                "it gave token {id}, but the model has only {vocabulary}; they do not belong together"
            ))),
            None => Ok(ids.iter().map(|&id| id as usize).collect()),
        }
    }

    fn indices(&self, values: &[usize]) -> Tensor<B, 1, Int> {
        crate::kernel::indices(values, &self.device)
    }
}

impl<B: Kernels> Block<B> {
    fn attend(&self, hidden: Tensor<B, 2>, pass: &Pass<B>) -> Tensor<B, 2> {
        let ModelConfig { heads, key_value_heads, head_dim, .. } = *pass.config;
        let input = self.attention_norm.forward(hidden);
        let [mut query, mut key, value] = match &self.attention_input {
            AttentionInput::Separate { query, key, value } => {
                [query, key, value].map(|linear| linear.forward(input.clone(), pass.lora))
            }
            AttentionInput::Fused(linear) => {
                let fused = linear.forward(input, pass.lora);
                [(0, heads), (heads, key_value_heads), (heads + key_value_heads, key_value_heads)]
                    .map(|(first, count)| {
                        fused.clone().narrow(1, first * head_dim, count * head_dim)
                    })
            }
        };
        if let Some(rotation) = &pass.rotation {
            query = B::rotate(query, rotation);
            key = B::rotate(key, rotation);
        }
        let mixed = B::attend([query, key, value], head_dim, &pass.visibility);
        self.attention_output.forward(mixed, pass.lora)
    }

    fn mlp(&self, hidden: Tensor<B, 2>, lora: &Lora<B>) -> Tensor<B, 2> {
        let input = self.mlp_norm.forward(hidden);
        let activated = match &self.mlp_input {
            MlpInput::Swiglu { gate, up } => {
                B::swiglu(gate.forward(input.clone(), lora), up.forward(input, lora))
            }
            MlpInput::Gelu(up) => gelu_approximate(up.forward(input, lora)),
        };
        self.mlp_output.forward(activated, lora)
    }
}

impl<B: Kernels> Norm<B> {
    fn forward(&self, input: Tensor<B, 2>) -> Tensor<B, 2> {
        match &self.bias {
            None => B::rms_norm(input, &self.weight, self.epsilon),
            Some(bias) => {
                let centred = input.clone() - input.mean_dim(1);
                B::rms_norm(centred, &self.weight, self.epsilon) + bias.clone()
            }
        }
    }
}

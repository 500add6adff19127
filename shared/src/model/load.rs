//! Building the decoder from a checkpoint.

use burn::tensor::Tensor;

use super::block::{Block, Norm};
use super::config::{AttentionInput, MlpInput, NormKind, Positions};
use super::linear::Linear;
use super::weights::Matrix;
use super::{Decoder, Projection};
use crate::kernel::{Frozen, Kernels, Stored, upload};
use crate::{Error, ModelConfig, Precision, Result, Weights};

const HEAD: &str = "lm_head.weight";

impl<K: Kernels> Decoder<K> {
    pub fn load(config: &ModelConfig, weights: &Weights, device: &K::Device) -> Result<Self> {
        let mut loader =
            Loader::<K> { config, weights, device, fingerprint: Fingerprint::default() };
        let ModelConfig { names, vocabulary, context, hidden, .. } = *config;
        let in_body = |name| format!("{}.{name}", names.body);

        let table = in_body(names.token_embeddings) + ".weight";
        let token_embeddings = loader.matrix(&table, [vocabulary, hidden])?;
        let position_embeddings = match config.positions {
            Positions::Learned { table } => {
                Some(loader.matrix(&(in_body(table) + ".weight"), [context, hidden])?)
            }
            Positions::Rotary { .. } => None,
        };
        let blocks = (0..config.layers).map(|layer| loader.block(layer)).collect::<Result<_>>()?;
        let beyond = config.block_module(config.layers, names.attention_norm) + ".weight";
        if weights.contains(weights.stored_name(config, &beyond)) {
            return Err(Error::Weights(format!(
                "the weights have more than the {} layers that config.json states",
                config.layers
            )));
        }
        let final_norm = loader.norm(&in_body(names.final_norm), hidden)?;
        // transformers does not tie a head that is stored with values of its own.
        let is_tied = config.tied_head
            && (!weights.contains(HEAD)
                || weights.are_equal(
                    [HEAD, weights.stored_name(config, &table)],
                    &[vocabulary, hidden],
                )?);
        let head = if is_tied {
            token_embeddings.clone()
        } else {
            loader.matrix(HEAD, [vocabulary, hidden])?
        };
        Ok(Self {
            config: config.clone(),
            device: device.clone(),
            fingerprint: (weights.rounded_from.clone())
                .unwrap_or(format!("{:016x}", loader.fingerprint.0)),
            token_embeddings,
            position_embeddings,
            blocks,
            final_norm,
            head: Frozen { weight: head, bias: None },
        })
    }
}

struct Loader<'a, K: Kernels> {
    config: &'a ModelConfig,
    weights: &'a Weights<'a>,
    device: &'a K::Device,
    fingerprint: Fingerprint,
}

impl<'a, K: Kernels> Loader<'a, K> {
    fn block(&mut self, layer: usize) -> Result<Block<K>> {
        let config = self.config;
        let projections = config.block_projections(layer);
        let named = |name| config.block_module(layer, name);
        Ok(Block {
            attention_norm: self.norm(&named(config.names.attention_norm), config.hidden)?,
            attention_input: match projections.attention_input {
                AttentionInput::Separate { query, key, value } => AttentionInput::Separate {
                    query: self.linear(query)?,
                    key: self.linear(key)?,
                    value: self.linear(value)?,
                },
                AttentionInput::Fused(fused) => AttentionInput::Fused(self.linear(fused)?),
            },
            head_norms: match config.names.head_norms.map(|names| names.map(named)) {
                Some([query, key]) => {
                    Some([self.norm(&query, config.head_dim)?, self.norm(&key, config.head_dim)?])
                }
                None => None,
            },
            attention_output: self.linear(projections.attention_output)?,
            mlp_norm: (config.names.mlp_norm)
                .map(|name| self.norm(&named(name), config.hidden))
                .transpose()?,
            mlp_input: match projections.mlp_input {
                MlpInput::Swiglu { gate, up } => {
                    MlpInput::Swiglu { gate: self.linear(gate)?, up: self.linear(up)? }
                }
                MlpInput::Gelu(up, gelu) => MlpInput::Gelu(self.linear(up)?, gelu),
            },
            mlp_output: self.linear(projections.mlp_output)?,
        })
    }

    fn linear(&mut self, projection: Projection) -> Result<Linear<K>> {
        let Projection { module, inputs, outputs, has_bias, .. } = projection;
        let name = format!("{module}.weight");
        let weight = if self.config.names.transposed_weights {
            let matrix = self.read(&name, &[inputs, outputs])?;
            K::weight(matrix.stored().transposed(), self.config.precision, self.device)?
        } else {
            self.matrix(&name, [outputs, inputs])?
        };
        let bias = has_bias.then(|| self.row(&format!("{module}.bias"), outputs)).transpose()?;
        Ok(Linear { module, frozen: Frozen { weight, bias } })
    }

    fn norm(&mut self, module: &str, width: usize) -> Result<Norm<K>> {
        let has_bias = self.config.norm == NormKind::Layer;
        Ok(Norm {
            weight: self.row(&format!("{module}.weight"), width)?,
            bias: has_bias.then(|| self.row(&format!("{module}.bias"), width)).transpose()?,
            epsilon: self.config.norm_epsilon,
        })
    }

    fn matrix(&mut self, name: &str, shape: [usize; 2]) -> Result<K::Weight> {
        K::weight(self.read(name, &shape)?.stored(), self.config.precision, self.device)
    }

    fn row(&mut self, name: &str, length: usize) -> Result<Tensor<K, 2>> {
        Ok(upload(self.read(name, &[length])?.to_vec(), [1, length], self.device))
    }

    fn read(&mut self, name: &str, shape: &[usize]) -> Result<Matrix<'a>> {
        let matrix = self.weights.matrix(self.weights.stored_name(self.config, name), shape)?;
        self.fingerprint.add(matrix.stored());
        let rounds = self.config.precision == Precision::Int8
            && shape.len() == 2
            && self.weights.rounded_from.is_none();
        Ok(if rounds { matrix.through_eight_bits() } else { matrix })
    }
}

/// FNV-1a over the first values of every tensor, as f32. It costs nothing, and neither sharding
/// nor a wider storage type changes it. Adapters store it, so it must never change.
struct Fingerprint(u64);

impl Default for Fingerprint {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Fingerprint {
    fn add(&mut self, stored: Stored) {
        for byte in stored.values().take(64).flat_map(f32::to_le_bytes) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
}

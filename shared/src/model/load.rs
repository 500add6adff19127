//! Building the decoder from a checkpoint.

use burn::tensor::Tensor;

use super::block::{Block, Norm};
use super::config::{NormKind, Positions};
use super::identity::Hasher;
use super::linear::Linear;
use super::modules::{AttentionInput, MlpInput, NormSpan};
use super::weights::Matrix;
use super::{Decoder, Projection};
use crate::kernel::{FrozenLinear, Kernels, upload};
use crate::{Error, ModelConfig, Precision, Result, Weights, Work};

const HEAD: &str = "lm_head.weight";

impl<K: Kernels> Decoder<K> {
    pub fn load(
        config: &ModelConfig,
        weights: &Weights,
        device: &K::Device,
        trains: bool,
    ) -> Result<Self> {
        let hasher = Hasher::new(weights.known_digest.clone());
        let mut loader = Loader::<K> { config, weights, device, hasher };
        let ModelConfig { names, vocabulary, context, hidden, .. } = *config;
        let in_body = |name| format!("{}.{name}", config.body());

        let table = in_body(names.token_embeddings) + ".weight";
        let element =
            weights.element(&weights.stored_name(config, &table), &[vocabulary, hidden])?;
        let per_weight = K::bytes_per_weight(element, config.precision, trains);
        let weight_bytes = config.weight_count().saturating_mul(per_weight);
        config.check_memory(Work::Loading, weight_bytes)?;

        let token_embeddings = loader.matrix(&table, [vocabulary, hidden])?;
        let position_embeddings = match config.positions {
            Positions::Learned { table } => {
                Some(loader.matrix(&(in_body(table) + ".weight"), [context, hidden])?)
            }
            Positions::Rotary { .. } => None,
        };
        let blocks = (0..config.layers).map(|layer| loader.block(layer)).collect::<Result<_>>()?;
        let beyond = config.block_module(config.layers, names.attention_output) + ".weight";
        if weights.contains(&weights.stored_name(config, &beyond)) {
            return Err(Error::Weights(format!(
                "the weights have more than the {} layers that config.json states",
                config.layers
            )));
        }
        let final_norm = loader.norm(&in_body(names.final_norm), hidden)?;
        // transformers does not tie a head that is stored with values of its own.
        let [head, table] = [HEAD, &table].map(|name| weights.stored_name(config, name));
        let is_tied = config.tied_head
            && (!weights.contains(&head)
                || weights.are_equal([&head, &table], &[vocabulary, hidden])?);
        let head = if is_tied {
            token_embeddings.clone()
        } else {
            loader.matrix(HEAD, [vocabulary, hidden])?
        };
        Ok(Self {
            config: config.clone(),
            device: device.clone(),
            identity: weights.rounded_from.clone().unwrap_or(loader.hasher.finish()),
            weight_bytes,
            token_embeddings,
            position_embeddings,
            blocks,
            final_norm,
            head: FrozenLinear { weight: head, bias: None },
        })
    }
}

struct Loader<'a, K: Kernels> {
    config: &'a ModelConfig,
    weights: &'a Weights<'a>,
    device: &'a K::Device,
    hasher: Hasher,
}

impl<'a, K: Kernels> Loader<'a, K> {
    fn block(&mut self, layer: usize) -> Result<Block<K>> {
        let config = self.config;
        let projections = config.block_projections(layer);
        let named = |name| config.block_module(layer, name);
        let output_norm = |which: usize| config.names.output_norms.map(|names| named(names[which]));
        Ok(Block {
            attention_norm: self.hidden_norm(config.names.attention_norm.map(named))?,
            attention_input: match projections.attention_input {
                AttentionInput::Separate { query, key, value } => AttentionInput::Separate {
                    query: self.linear(query)?,
                    key: self.linear(key)?,
                    value: self.linear(value)?,
                },
                AttentionInput::Fused(fused) => AttentionInput::Fused(self.linear(fused)?),
            },
            query_key_norms: match config.names.query_key_norms {
                Some(([query, key], span)) => {
                    let [queries, keys] = match span {
                        NormSpan::EachHead => [1, 1],
                        NormSpan::AllHeads => [config.heads, config.key_value_heads],
                    };
                    Some([
                        self.norm(&named(query), queries * config.head_dim)?,
                        self.norm(&named(key), keys * config.head_dim)?,
                    ])
                }
                None => None,
            },
            attention_output: self.linear(projections.attention_output)?,
            mlp_norm: self.hidden_norm(config.names.mlp_norm.map(named))?,
            mlp_input: match projections.mlp_input {
                MlpInput::Gated { gate, up, activation } => {
                    MlpInput::Gated { gate: self.linear(gate)?, up: self.linear(up)?, activation }
                }
                MlpInput::FusedSwiglu(fused) => MlpInput::FusedSwiglu(self.linear(fused)?),
                MlpInput::Gelu(up, gelu) => MlpInput::Gelu(self.linear(up)?, gelu),
            },
            mlp_output: self.linear(projections.mlp_output)?,
            attention_output_norm: self.hidden_norm(output_norm(0))?,
            mlp_output_norm: self.hidden_norm(output_norm(1))?,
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
        Ok(Linear { module, frozen: FrozenLinear { weight, bias } })
    }

    fn hidden_norm(&mut self, module: Option<String>) -> Result<Option<Norm<K>>> {
        module.map(|module| self.norm(&module, self.config.hidden)).transpose()
    }

    fn norm(&mut self, module: &str, width: usize) -> Result<Norm<K>> {
        let has_bias = self.config.norm == NormKind::Layer;
        let mut weight = self.read(&format!("{module}.weight"), &[width])?.to_vec();
        if self.config.norm == NormKind::ZeroCentred {
            weight.iter_mut().for_each(|value| *value += 1.0);
        }
        Ok(Norm {
            weight: upload(weight, [1, width], self.device),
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
        let matrix = self.weights.matrix(&self.weights.stored_name(self.config, name), shape)?;
        // An 8-bit export has its original's identity.
        if self.weights.rounded_from.is_none() {
            self.hasher.add(matrix.stored());
        }
        let rounds = self.config.precision == Precision::Int8
            && shape.len() == 2
            && self.weights.rounded_from.is_none();
        Ok(if rounds { matrix.through_eight_bits() } else { matrix })
    }
}

//! A model's architecture, in terms that every family shares.

use super::family;
use super::rotary::Rotary;
use crate::kernel::{Gate, Heads};
use crate::{Error, Precision, Result};

/// The architecture that a Hugging Face `config.json` describes.
#[derive(Debug, Clone)]
pub struct ModelConfig {
    pub(crate) vocabulary: usize,
    pub(crate) context: usize,
    pub(crate) layers: usize,
    pub(crate) hidden: usize,
    pub(crate) intermediate: usize,
    pub(crate) heads: usize,
    pub(crate) key_value_heads: usize,
    pub(crate) head_dim: usize,
    /// A fused projection's output is this many groups, each with its queries, keys and values.
    pub(crate) fused_groups: usize,
    /// Whether the MLP reads the block's input, and not what attention has made of it.
    pub(crate) parallel: bool,
    pub(crate) norm: NormKind,
    pub(crate) norm_epsilon: f32,
    pub(crate) positions: Positions,
    /// By layer, how many positions its attention reaches.
    pub(crate) windows: Vec<Option<usize>>,
    pub(crate) scaling: Scaling,
    pub(crate) biases: Biases,
    /// Whether the output head is the token embedding table.
    pub(crate) tied_head: bool,
    pub(crate) names: &'static Names,
    /// In a multimodal checkpoint, the prefix that the text model has in place of its own.
    pub(crate) nested_body: Option<&'static str>,
    pub(crate) precision: Precision,
    /// The bytes that the device has free, if that is known.
    pub(crate) memory: Option<u64>,
}

/// Factors and soft caps that few families have. The default has none.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Scaling {
    pub embeddings: Option<f32>,
    /// In place of `1 / sqrt(head_dim)`.
    pub attention: Option<f32>,
    pub attention_softcap: Option<f32>,
    pub logit_softcap: Option<f32>,
}

/// Which linear layers have one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Biases {
    pub attention_input: bool,
    pub attention_output: bool,
    pub mlp: bool,
}

impl Biases {
    pub fn everywhere(has_bias: bool) -> Self {
        Self { attention_input: has_bias, attention_output: has_bias, mlp: has_bias }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum NormKind {
    RootMeanSquare,
    /// The same, but a stored weight `w` stands for `1 + w`.
    ZeroCentred,
    Layer,
}

#[derive(Debug, Clone)]
pub(crate) enum Positions {
    /// The model's distinct rotations, and each layer's index among them unless it has none.
    Rotary { kinds: Vec<Rotary>, by_layer: Vec<Option<usize>> },
    /// The name of an embedding table.
    Learned { table: &'static str },
}

impl Positions {
    pub fn alike(rotary: Rotary, layers: usize) -> Self {
        Self::Rotary { kinds: vec![rotary], by_layer: vec![Some(0); layers] }
    }
}

/// What a family calls its modules. A block's modules are named from within the block.
#[derive(Debug)]
pub(crate) struct Names {
    /// The prefix of everything but the head. Some checkpoints leave it out.
    pub body: &'static str,
    pub token_embeddings: &'static str,
    pub blocks: &'static str,
    pub attention_norm: Option<&'static str>,
    pub attention_input: AttentionInput<&'static str>,
    pub query_key_norms: Option<([&'static str; 2], NormSpan)>,
    pub attention_output: &'static str,
    /// Without one, a parallel MLP shares the attention's input.
    pub mlp_norm: Option<&'static str>,
    pub mlp_input: MlpInput<&'static str>,
    pub mlp_output: &'static str,
    /// The norms of what attention and the MLP add to the residual stream.
    pub output_norms: Option<[&'static str; 2]>,
    pub final_norm: &'static str,
    /// Whether linear weights are stored `[inputs, outputs]`.
    pub transposed_weights: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum NormSpan {
    EachHead,
    AllHeads,
}

#[derive(Debug)]
pub(crate) enum AttentionInput<T> {
    Separate {
        query: T,
        key: T,
        value: T,
    },
    /// Queries, keys and values side by side.
    Fused(T),
}

#[derive(Debug)]
pub(crate) enum MlpInput<T> {
    Gated {
        gate: T,
        up: T,
        activation: Gate,
    },
    /// SwiGLU, with the gate and the up projection side by side.
    FusedSwiglu(T),
    Gelu(T, Gelu),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Gelu {
    Exact,
    Tanh,
}

/// One linear layer of a block.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Projection {
    /// The full name, as transformers and PEFT have it.
    pub module: String,
    pub inputs: usize,
    pub outputs: usize,
    pub in_attention: bool,
    pub has_bias: bool,
}

/// The linear layers of one block.
pub(crate) struct BlockProjections {
    pub attention_input: AttentionInput<Projection>,
    pub attention_output: Projection,
    pub mlp_input: MlpInput<Projection>,
    pub mlp_output: Projection,
}

impl ModelConfig {
    /// Reads `config.json`. A setting that would change the scores and is not supported is refused.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let config = family::parse(bytes)?;
        if !config.heads.is_multiple_of(config.key_value_heads) {
            return Err(Error::Config(format!(
                "{} attention heads cannot share {} key and value heads",
                config.heads, config.key_value_heads
            )));
        }
        Ok(config)
    }

    /// Without this a model runs in f32, whatever type its files hold.
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// The channels of the residual stream.
    #[doc(hidden)] // For the trainer only.
    pub fn width(&self) -> usize {
        self.hidden
    }

    pub(crate) fn rotates(&self) -> bool {
        matches!(self.positions, Positions::Rotary { .. })
    }

    pub(crate) fn rotaries(&self) -> &[Rotary] {
        match &self.positions {
            Positions::Rotary { kinds, .. } => kinds,
            Positions::Learned { .. } => &[],
        }
    }

    /// The layer's index among [`Self::rotaries`].
    pub(crate) fn rotary_of(&self, layer: usize) -> Option<usize> {
        match &self.positions {
            Positions::Rotary { by_layer, .. } => by_layer[layer],
            Positions::Learned { .. } => None,
        }
    }

    /// Whether a prompt of this many positions takes LongRoPE's long factors.
    pub(crate) fn is_long(&self, positions: usize) -> bool {
        self.rotaries().iter().flat_map(|rotary| &rotary.long).any(|(most, _)| positions > *most)
    }

    pub(crate) fn heads_of(&self, layer: usize) -> Heads {
        let plain = Heads::of(self.head_dim);
        Heads {
            scale: self.scaling.attention.unwrap_or(plain.scale),
            softcap: self.scaling.attention_softcap,
            window: self.windows[layer].filter(|&window| window < self.context),
            ..plain
        }
    }

    /// The prefix of every module but the head, as transformers and PEFT have it.
    pub(crate) fn body(&self) -> &'static str {
        self.nested_body.unwrap_or(self.names.body)
    }

    pub(crate) fn block_module(&self, layer: usize, name: &str) -> String {
        format!("{}.{}.{layer}.{name}", self.body(), self.names.blocks)
    }

    pub(crate) fn block_projections(&self, layer: usize) -> BlockProjections {
        let Self { hidden, intermediate, head_dim, biases, .. } = *self;
        let projection = |name, [inputs, outputs]: [usize; 2], in_attention, has_bias| Projection {
            module: self.block_module(layer, name),
            inputs,
            outputs,
            in_attention,
            has_bias,
        };
        let to_heads = |name, heads: usize| {
            projection(name, [hidden, heads * head_dim], true, biases.attention_input)
        };
        let widen = |name| projection(name, [hidden, intermediate], false, biases.mlp);
        let names = self.names;
        BlockProjections {
            attention_input: match names.attention_input {
                AttentionInput::Separate { query, key, value } => AttentionInput::Separate {
                    query: to_heads(query, self.heads),
                    key: to_heads(key, self.key_value_heads),
                    value: to_heads(value, self.key_value_heads),
                },
                AttentionInput::Fused(name) => {
                    AttentionInput::Fused(to_heads(name, self.heads + 2 * self.key_value_heads))
                }
            },
            attention_output: projection(
                names.attention_output,
                [self.heads * head_dim, hidden],
                true,
                biases.attention_output,
            ),
            mlp_input: match names.mlp_input {
                MlpInput::Gated { gate, up, activation } => {
                    MlpInput::Gated { gate: widen(gate), up: widen(up), activation }
                }
                MlpInput::FusedSwiglu(name) => {
                    MlpInput::FusedSwiglu(Projection { outputs: 2 * intermediate, ..widen(name) })
                }
                MlpInput::Gelu(name, gelu) => MlpInput::Gelu(widen(name), gelu),
            },
            mlp_output: projection(names.mlp_output, [intermediate, hidden], false, biases.mlp),
        }
    }

    /// Every linear layer of the blocks, in the order that they run.
    pub(crate) fn projections(&self) -> Vec<Projection> {
        let mut all = Vec::new();
        for block in (0..self.layers).map(|layer| self.block_projections(layer)) {
            match block.attention_input {
                AttentionInput::Separate { query, key, value } => all.extend([query, key, value]),
                AttentionInput::Fused(fused) => all.push(fused),
            }
            all.push(block.attention_output);
            match block.mlp_input {
                MlpInput::Gated { gate, up, .. } => all.extend([gate, up]),
                MlpInput::FusedSwiglu(up) | MlpInput::Gelu(up, _) => all.push(up),
            }
            all.push(block.mlp_output);
        }
        all
    }
}

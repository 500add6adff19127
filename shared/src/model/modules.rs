//! The modules of a model, with the names and shapes that transformers and PEFT give them.

use crate::ModelConfig;
use crate::kernel::GateActivation;

/// What a family calls its modules. A block's modules are named from within the block.
#[derive(Debug)]
pub(crate) struct ModuleNames {
    /// The prefix of everything but the head. Some checkpoints leave it out.
    pub body: &'static str,
    pub token_embeddings: &'static str,
    pub blocks: &'static str,
    pub attention_norm: Option<&'static str>,
    pub attention_input: AttentionInput<&'static str>,
    pub query_key_norms: Option<([&'static str; 2], NormSpan)>,
    pub attention_output: &'static str,
    /// The norm before the MLP. Without one, a parallel MLP shares the attention's input.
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
        activation: GateActivation,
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

//! The arguments that the operations take besides activations.

use std::ops::Range;

use burn::tensor::{Int, Tensor, TensorData, backend::Backend};

use super::{Dropout, Kernels};
use crate::prompt::AttentionRanges;

/// The size and padding of the passes that suit a device.
#[derive(Debug, Clone, Copy)]
pub struct Packing {
    pub rows_per_pass: usize,
    /// A training pass has fewer rows, since it keeps every layer's activations.
    pub rows_per_training_pass: usize,
    /// A pass is padded until its rows, and its logit rows, are a multiple of this.
    pub multiple: usize,
}

/// The frozen part of a linear layer.
#[derive(Clone)]
pub struct FrozenLinear<K: Kernels> {
    pub weight: K::Weight,
    /// The bias is one row, `[1, outputs]`.
    pub bias: Option<Tensor<K, 2>>,
}

/// The scale of a LoRA update, and the dropout on its input.
#[derive(Debug, Clone, Copy)]
pub struct LoraOptions {
    /// This is PEFT's `scaling`, usually `lora_alpha / r`.
    pub scale: f32,
    pub dropout: Option<Dropout>,
}

/// How one layer's attention turns queries and keys into weights.
#[derive(Debug, Clone, Copy)]
pub struct HeadConfig {
    pub dim: usize,
    /// The product of a query and a key is multiplied by this.
    pub scale: f32,
    /// A score `s` becomes `softcap * tanh(s / softcap)`.
    pub softcap: Option<f32>,
    /// A query sees only keys that are fewer than this many positions away. Counting rows instead
    /// would bring the order of parallel branches back.
    pub window: Option<usize>,
}

impl HeadConfig {
    /// Configures plain scaled dot-product attention, with no soft cap and no window.
    pub fn of(dim: usize) -> Self {
        Self { dim, scale: 1.0 / (dim as f32).sqrt(), softcap: None, window: None }
    }

    /// Whether a key's position is within the sliding window of a query's.
    #[inline(always)]
    pub fn reaches(&self, query: usize, key: usize) -> bool {
        self.window.is_none_or(|window| query.abs_diff(key) < window)
    }
}

/// The activation of a gated MLP, as `x * sigmoid(linear * x + cubic * x³)`.
#[derive(Debug, Clone, Copy)]
pub struct GateActivation {
    pub linear: f32,
    pub cubic: f32,
}

impl GateActivation {
    pub const SILU: Self = Self { linear: 1.0, cubic: 0.0 };
    /// GELU's tanh approximation has this form, since `1 + tanh(u) = 2 sigmoid(2u)`.
    pub const GELU_TANH: Self = Self { linear: 1.595_769, cubic: 1.595_769 * 0.044_715 };
}

/// The cosine and sine of each row's angles, both `[rows, pairs]`.
#[derive(Clone)]
pub struct Rotation<B: Backend> {
    pub cos: Tensor<B, 2>,
    pub sin: Tensor<B, 2>,
    /// Channels of a head beyond the pairs are left alone.
    pub head_dim: usize,
}

/// A rotary position embedding.
#[derive(Debug, Clone)]
pub struct Rope {
    /// The angle per position of each pair of channels.
    pub frequencies: Vec<f32>,
    /// The rotated channels are multiplied by this, the `attention_factor` of a `config.json`.
    pub attention_scaling: f32,
    pub head_dim: usize,
}

impl<B: Backend> Rotation<B> {
    /// Computes the tables on the host, since the sine of some GPUs is coarse at large angles.
    pub fn new(positions: &[usize], rope: &Rope, device: &B::Device) -> Self {
        let Rope { frequencies, attention_scaling, head_dim } = rope;
        let [cos, sin] = [f32::cos, f32::sin].map(|function| {
            let values = positions.iter().flat_map(|&position| {
                let angles = frequencies.iter().map(move |frequency| position as f32 * frequency);
                angles.map(move |angle| function(angle) * attention_scaling)
            });
            upload(values.collect(), [positions.len(), frequencies.len()], device)
        });
        Self { cos, sin, head_dim: *head_dim }
    }
}

/// The tokens of one layout, and the rows of the pass that compute them.
#[derive(Debug, Clone, Default)]
pub struct Sequence {
    /// The row of the pass that computes each token. Equal tokens share one.
    pub rows: Vec<usize>,
    /// The position id of each token.
    pub positions: Vec<usize>,
    /// The rows that this layout was the first to need. Each row of a pass is one such query.
    pub queries: Vec<Query>,
}

/// One row of a pass, and the keys that it attends to.
#[derive(Debug, Clone)]
pub struct Query {
    pub row: usize,
    pub position: usize,
    /// The keys that it attends to, as indices into the sequence's `rows`.
    pub key_ranges: AttentionRanges,
}

/// The token ids whose log-probabilities are wanted, grouped by the row of logits that predicts
/// them.
#[derive(Debug, Clone)]
pub struct Targets {
    pub ids: Vec<usize>,
    /// Where the ids of each logit row start, followed by where the last row's end.
    pub bounds: Vec<usize>,
}

impl Targets {
    pub fn new(ids_by_row: &[Vec<usize>]) -> Self {
        let mut targets = Self { ids: Vec::new(), bounds: vec![0] };
        for ids in ids_by_row {
            targets.ids.extend(ids);
            targets.bounds.push(targets.ids.len());
        }
        targets
    }

    pub fn logit_rows(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The range of `ids` that one logit row predicts.
    pub fn of(&self, logit_row: usize) -> Range<usize> {
        self.bounds[logit_row]..self.bounds[logit_row + 1]
    }

    /// The targets of a range of the logit rows.
    pub fn part(&self, logit_rows: Range<usize>) -> Self {
        Self::new(&Vec::from_iter(
            logit_rows.map(|logit_row| self.ids[self.of(logit_row)].to_vec()),
        ))
    }
}

pub fn upload<B: Backend>(values: Vec<f32>, shape: [usize; 2], device: &B::Device) -> Tensor<B, 2> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

pub fn indices<B: Backend>(values: &[usize], device: &B::Device) -> Tensor<B, 1, Int> {
    let values: Vec<i32> = values.iter().map(|&value| value as i32).collect();
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), device)
}

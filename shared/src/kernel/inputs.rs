//! What the operations take, besides activations.

use std::ops::Range;

use burn::tensor::{Int, Tensor, TensorData, backend::Backend};

use super::{Dropout, Kernels};
use crate::layout::Sight;

/// How a device wants layouts put into a pass.
#[derive(Debug, Clone, Copy)]
pub struct Packing {
    pub rows_per_pass: usize,
    /// Fewer, since training keeps every layer's activations.
    pub rows_per_training_pass: usize,
    /// A pass is padded until its rows, and its readers, are a multiple of this.
    pub multiple: usize,
}

/// The frozen part of a linear layer.
#[derive(Clone)]
pub struct Frozen<K: Kernels> {
    pub weight: K::Weight,
    /// `[1, outputs]`
    pub bias: Option<Tensor<K, 2>>,
}

/// How LoRA factors enter a linear layer.
#[derive(Debug, Clone, Copy)]
pub struct Adaptation {
    pub scale: f32,
    pub dropout: Option<Dropout>,
}

/// How one layer's attention turns queries and keys into weights.
#[derive(Debug, Clone, Copy)]
pub struct Heads {
    pub dim: usize,
    /// Multiplies the product of a query and a key.
    pub scale: f32,
    /// A score `s` becomes `softcap * tanh(s / softcap)`.
    pub softcap: Option<f32>,
    /// A query sees only keys that are fewer than this many positions away. Counting rows instead
    /// would bring the order of parallel branches back.
    pub window: Option<usize>,
}

impl Heads {
    /// Plain scaled dot-product attention.
    pub fn of(dim: usize) -> Self {
        Self { dim, scale: 1.0 / (dim as f32).sqrt(), softcap: None, window: None }
    }

    #[inline(always)]
    pub fn reaches(&self, query: usize, key: usize) -> bool {
        self.window.is_none_or(|window| query.abs_diff(key) < window)
    }
}

/// The activation of a gated MLP, as `x * sigmoid(linear * x + cubic * x³)`.
#[derive(Debug, Clone, Copy)]
pub struct Gate {
    pub linear: f32,
    pub cubic: f32,
}

impl Gate {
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
    /// Multiplies the rotated channels. transformers calls it the attention factor.
    pub magnitude: f32,
    pub head_dim: usize,
}

impl<B: Backend> Rotation<B> {
    /// Computed on the host, since the sine of some GPUs is coarse at large angles.
    pub fn new(positions: &[usize], rope: &Rope, device: &B::Device) -> Self {
        let Rope { frequencies, magnitude, head_dim } = rope;
        let [cos, sin] = [f32::cos, f32::sin].map(|function| {
            let values = positions.iter().flat_map(|&position| {
                let angles = frequencies.iter().map(move |frequency| position as f32 * frequency);
                angles.map(move |angle| function(angle) * magnitude)
            });
            upload(values.collect(), [positions.len(), frequencies.len()], device)
        });
        Self { cos, sin, head_dim: *head_dim }
    }
}

/// One layout in a pass.
#[derive(Debug, Clone, Default)]
pub struct Sequence {
    /// The row of the pass that computes each token. Equal tokens share one.
    pub rows: Vec<usize>,
    /// By token.
    pub positions: Vec<usize>,
    /// The rows that this layout was the first to need. Each row of a pass is one such query.
    pub queries: Vec<Query>,
}

#[derive(Debug, Clone)]
pub struct Query {
    pub row: usize,
    pub position: usize,
    /// Indices into the sequence's `rows`.
    pub sight: Sight,
}

/// The token ids whose log-probabilities are read, reader after reader.
#[derive(Debug, Clone)]
pub struct Targets {
    pub ids: Vec<usize>,
    /// Where each reader's ids start, and where the last one's end.
    pub bounds: Vec<usize>,
}

impl Targets {
    pub fn new(by_reader: &[Vec<usize>]) -> Self {
        let mut targets = Self { ids: Vec::new(), bounds: vec![0] };
        for ids in by_reader {
            targets.ids.extend(ids);
            targets.bounds.push(targets.ids.len());
        }
        targets
    }

    pub fn readers(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn of(&self, reader: usize) -> Range<usize> {
        self.bounds[reader]..self.bounds[reader + 1]
    }

    /// Those of some of the readers.
    pub fn part(&self, readers: Range<usize>) -> Self {
        Self::new(&Vec::from_iter(readers.map(|reader| self.ids[self.of(reader)].to_vec())))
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

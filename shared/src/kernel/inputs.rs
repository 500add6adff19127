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

/// The cosine and sine of each row's angles, both `[rows, head_dim / 2]`.
#[derive(Clone)]
pub struct Rotation<B: Backend> {
    pub cos: Tensor<B, 2>,
    pub sin: Tensor<B, 2>,
}

impl<B: Backend> Rotation<B> {
    /// Computed on the host, since the sine of some GPUs is coarse at large angles.
    pub fn new(positions: &[usize], frequencies: &[f32], device: &B::Device) -> Self {
        let [cos, sin] = [f32::cos, f32::sin].map(|function| {
            let values = positions.iter().flat_map(|&position| {
                frequencies.iter().map(move |frequency| function(position as f32 * frequency))
            });
            upload(values.collect(), [positions.len(), frequencies.len()], device)
        });
        Self { cos, sin }
    }
}

/// One layout in a pass.
#[derive(Debug, Clone)]
pub struct Sequence {
    /// The row of the pass that computes each token. Equal tokens share one.
    pub rows: Vec<usize>,
    /// The rows that this layout was the first to need. Each row of a pass is one such query.
    pub queries: Vec<Query>,
}

#[derive(Debug, Clone)]
pub struct Query {
    pub row: usize,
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
}

pub fn upload<B: Backend>(values: Vec<f32>, shape: [usize; 2], device: &B::Device) -> Tensor<B, 2> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

pub fn indices<B: Backend>(values: &[usize], device: &B::Device) -> Tensor<B, 1, Int> {
    let values: Vec<i32> = values.iter().map(|&value| value as i32).collect();
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), device)
}

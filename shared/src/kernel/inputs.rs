//! What the operations take, besides activations.

use std::cell::OnceCell;
use std::sync::Arc;

use burn::tensor::{Int, Tensor, TensorData, backend::Backend};

use crate::layout::Sight;

/// How a backend wants layouts put into a pass.
#[derive(Debug, Clone, Copy)]
pub struct Packing {
    pub tokens_per_pass: usize,
    /// With a value, layouts are padded to one width, which is a multiple of it.
    pub pad_to_multiple: Option<usize>,
}

impl Packing {
    /// No padding, and passes small enough for their activations to stay in cache.
    pub const CPU: Self = Self { tokens_per_pass: 768, pad_to_multiple: None };
    /// A GPU compiles a kernel for each alignment of its operands; round sizes keep those few.
    pub const GPU: Self = Self { tokens_per_pass: 2048, pad_to_multiple: Some(64) };

    /// The room that `length` tokens take in a pass whose longest layout has `longest`.
    pub fn width(self, length: usize, longest: usize) -> usize {
        self.pad_to_multiple.map_or(length, |multiple| longest.next_multiple_of(multiple))
    }
}

/// The frozen part of a linear layer.
pub struct Frozen<B: Backend> {
    /// `[outputs, inputs]`
    pub weight: Tensor<B, 2>,
    /// `[1, outputs]`
    pub bias: Option<Tensor<B, 2>>,
}

/// The LoRA part of a linear layer.
pub struct LowRank<B: Backend> {
    /// A, `[rank, inputs]`
    pub down: Tensor<B, 2>,
    /// B, `[outputs, rank]`
    pub up: Tensor<B, 2>,
    pub scale: f32,
    pub dropout: Option<Dropout>,
}

#[derive(Debug, Clone, Copy)]
pub struct Dropout {
    pub rate: f32,
    /// Fixes the mask on the CPU. A GPU draws from its backend's generator.
    pub seed: u32,
}

/// The cosine and sine of each token's angles, both `[tokens, head_dim / 2]`.
pub struct Rotation<B: Backend> {
    pub cos: Tensor<B, 2>,
    pub sin: Tensor<B, 2>,
}

impl<B: Backend> Rotation<B> {
    /// Computed on the host, since the sine of some GPUs is coarse at large angles.
    pub fn new(positions: &[usize], frequencies: &[f32], device: &B::Device) -> Self {
        let [cos, sin] = [f32::cos, f32::sin].map(|function| {
            let values: Vec<f32> = (positions.iter())
                .flat_map(|&position| {
                    frequencies.iter().map(move |frequency| function(position as f32 * frequency))
                })
                .collect();
            Tensor::from_data(TensorData::new(values, [positions.len(), frequencies.len()]), device)
        });
        Self { cos, sin }
    }
}

/// One layout's place in a pass.
#[derive(Debug, Clone)]
pub struct Sequence {
    /// The index of its first token in the pass.
    pub start: usize,
    /// What each of its tokens sees, counted from `start`.
    pub sights: Vec<Sight>,
}

/// Who sees whom in a pass.
pub struct Visibility<B: Backend> {
    pub sequences: Arc<[Sequence]>,
    bias: OnceCell<Tensor<B, 4>>,
}

impl<B: Backend> Visibility<B> {
    pub fn new(sequences: Vec<Sequence>) -> Self {
        Self { sequences: sequences.into(), bias: OnceCell::new() }
    }

    /// What to add to the attention scores, for sequences of one length: `[batch, 1, seq, seq]`.
    pub fn bias(&self, device: &B::Device) -> Tensor<B, 4> {
        // Finite, because shader compilers may assume that there are no infinities.
        const HIDDEN: f32 = -1e30;
        let build = || {
            let (batch, seq) = (self.sequences.len(), self.sequences[0].sights.len());
            let mut values = vec![HIDDEN; batch * seq * seq];
            let sights = self.sequences.iter().flat_map(|sequence| &sequence.sights);
            for (row, sight) in values.chunks_mut(seq).zip(sights) {
                sight.iter().for_each(|seen| row[seen.clone()].fill(0.0));
            }
            Tensor::from_data(TensorData::new(values, [batch, 1, seq, seq]), device)
        };
        self.bias.get_or_init(build).clone()
    }
}

pub fn indices<B: Backend>(values: &[usize], device: &B::Device) -> Tensor<B, 1, Int> {
    let values: Vec<i32> = values.iter().map(|&value| value as i32).collect();
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), device)
}

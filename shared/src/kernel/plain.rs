//! The operations of [`Kernels`](super::Kernels) in plain tensor operations.

use burn::tensor::activation::{log_softmax, silu, softmax};
use burn::tensor::{Distribution, Tensor, backend::Backend};

use super::{Frozen, LowRank, Rotation, Visibility, indices};

pub fn project<B: Backend>(
    input: Tensor<B, 2>,
    frozen: &Frozen<B>,
    low_rank: Option<&LowRank<B>>,
) -> Tensor<B, 2> {
    let mut output = input.clone().matmul(frozen.weight.clone().transpose());
    if let Some(bias) = &frozen.bias {
        output = output + bias.clone();
    }
    let Some(low_rank) = low_rank else {
        return output;
    };
    let (kept, scale) = match low_rank.dropout {
        Some(dropout) => {
            let keep = 1.0 - dropout.rate;
            let mask = input.random_like(Distribution::Bernoulli(keep.into()));
            (input * mask, low_rank.scale / keep)
        }
        None => (input, low_rank.scale),
    };
    let narrow = kept.matmul(low_rank.down.clone().transpose()) * scale;
    output + narrow.matmul(low_rank.up.clone().transpose())
}

pub fn rms_norm<B: Backend>(
    input: Tensor<B, 2>,
    weight: &Tensor<B, 2>,
    epsilon: f32,
) -> Tensor<B, 2> {
    let mean_square = (input.clone() * input.clone()).mean_dim(1);
    input / (mean_square + epsilon).sqrt() * weight.clone()
}

pub fn rotate<B: Backend>(input: Tensor<B, 2>, rotation: &Rotation<B>) -> Tensor<B, 2> {
    let [tokens, width] = input.dims();
    let half = rotation.cos.dims()[1];
    let [cos, sin] =
        [&rotation.cos, &rotation.sin].map(|table| table.clone().reshape([tokens, 1, half]));
    let heads = input.reshape([tokens, width / (2 * half), 2 * half]);
    let [first, second] = [0, half].map(|start| heads.clone().narrow(2, start, half));
    let halves = vec![
        first.clone() * cos.clone() - second.clone() * sin.clone(),
        second * cos + first * sin,
    ];
    Tensor::cat(halves, 2).reshape([tokens, width])
}

/// The sequences must be padded to one length.
pub fn attend<B: Backend>(
    query_key_value: [Tensor<B, 2>; 3],
    head_dim: usize,
    visibility: &Visibility<B>,
) -> Tensor<B, 2> {
    let [tokens, width] = query_key_value[0].dims();
    let bias = visibility.bias(&query_key_value[0].device());
    let [batch, _, seq, _] = bias.dims();
    let (heads, key_value_heads) = (width / head_dim, query_key_value[1].dims()[1] / head_dim);

    // The query heads of a group are stacked as extra rows, so keys and values are never copied.
    let [query, key, value] = query_key_value.map(|flat| {
        let heads = flat.dims()[1] / head_dim;
        let rows = heads / key_value_heads * seq;
        (flat.reshape([batch, seq, heads, head_dim]).swap_dims(1, 2)).reshape([
            batch,
            key_value_heads,
            rows,
            head_dim,
        ])
    });
    let grouped = [batch, key_value_heads, heads / key_value_heads * seq, seq];
    let scores = (query / (head_dim as f32).sqrt()).matmul(key.transpose());
    let weights = softmax(scores.reshape([batch, heads, seq, seq]) + bias, 3);
    let mixed = weights.reshape(grouped).matmul(value);
    (mixed.reshape([batch, heads, seq, head_dim]).swap_dims(1, 2)).reshape([tokens, width])
}

pub fn swiglu<B: Backend>(gate: Tensor<B, 2>, up: Tensor<B, 2>) -> Tensor<B, 2> {
    silu(gate) * up
}

pub fn target_log_probs<B: Backend>(
    hidden: Tensor<B, 2>,
    head: &Tensor<B, 2>,
    targets: &[usize],
) -> Tensor<B, 2> {
    let targets = indices(targets, &hidden.device()).unsqueeze_dim(1);
    log_softmax(hidden.matmul(head.clone().transpose()), 1).gather(1, targets)
}

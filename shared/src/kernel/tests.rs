//! Each tuned operation against its plain version, gradients included, on each device.

use burn::tensor::activation::{gelu_approximate, silu};
use burn::tensor::{Tensor, backend::Backend};

use super::plain::{self, Plain};
use super::{
    Dropout, Element, FrozenLinear, GateActivation, HeadConfig, Kernels, LoraOptions, Rope,
    Rotation, StoredMatrix, Targets, Traced,
};
use crate::model::Batch;
use crate::{Layout, Precision};

fn random_values([rows, columns]: [usize; 2], seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..rows * columns).map(|_| random.f32() * 4.0 - 2.0).collect()
}

fn random<B: Backend>(shape: [usize; 2], seed: u64) -> Tensor<B, 2> {
    super::upload(random_values(shape, seed), shape, &Default::default())
}

fn values<B: Backend>(tensor: Tensor<B, 2>) -> Vec<f32> {
    tensor.into_data().to_vec().unwrap()
}

/// Compares the outputs, and the gradients of a random mix of them by each input.
#[track_caller]
fn assert_agree<K: Kernels, const N: usize>(
    shapes: [[usize; 2]; N],
    tuned: impl Fn([Tensor<K, 2>; N]) -> Traced<K, N>,
    plain: impl Fn([Plain; N]) -> Plain,
) {
    let inputs: [Plain; N] =
        std::array::from_fn(|index| random(shapes[index], index as u64).require_grad());
    let output = plain(inputs.clone());
    let shape = output.dims();
    let gradients = (output.clone() * random(shape, 99)).sum().backward();
    let grad_inputs = inputs.iter().map(|input| input.grad(&gradients).unwrap());
    let expected = std::iter::once(output.inner()).chain(grad_inputs).map(values);

    let traced = tuned(std::array::from_fn(|index| random(shapes[index], index as u64)));
    let grad_inputs = (traced.backward)(random(shape, 99));
    let actual = std::iter::once(traced.output).chain(grad_inputs).map(values);

    for (which, (actual, expected)) in actual.zip(expected).enumerate() {
        let size = expected.iter().fold(0.0, |largest: f32, value| largest.max(value.abs()));
        assert!(size > 0.0 && actual.len() == expected.len());
        for (actual, expected) in actual.iter().zip(expected) {
            let is_close = (actual - expected).abs() <= 1e-5 * size;
            assert!(is_close, "result {which}: {actual} against {expected}");
        }
    }
}

const WEIGHT: [usize; 2] = [45, 37];

fn frozen<K: Kernels>(with_bias: bool) -> FrozenLinear<K> {
    let bytes: Vec<u8> = random_values(WEIGHT, 10).into_iter().flat_map(f32::to_le_bytes).collect();
    let stored = StoredMatrix::new(Element::F32, &bytes, WEIGHT);
    let weight = K::weight(stored, Precision::F32, &Default::default()).unwrap();
    FrozenLinear { weight, bias: with_bias.then(|| random([1, 45], 11)) }
}

fn plain_frozen(input: Plain, with_bias: bool) -> Plain {
    plain::project(input, random(WEIGHT, 10), with_bias.then(|| random([1, 45], 11)))
}

fn embedding<K: Kernels>() {
    let (table, rows) = (random_values(WEIGHT, 10), [44, 0, 17, 17]);
    let expected = rows.map(|row| &table[row * 37..][..37]).concat();
    assert_eq!(values(K::embed(&frozen::<K>(false).weight, &rows)), expected);
}

fn frozen_projection<K: Kernels>() {
    for with_bias in [false, true] {
        assert_agree(
            [[29, 37]],
            |[input]| K::project(input, &frozen(with_bias)),
            |[input]| plain_frozen(input, with_bias),
        );
    }
}

fn adapted_projection<K: Kernels>() {
    for (rows, dropout) in [(29, None), (70, Some(Dropout::new(0.3, 5)))] {
        let lora_options = LoraOptions { scale: 1.5, dropout };
        assert_agree(
            [[rows, 37], [3, 37], [45, 3]],
            |inputs| K::project_with_lora(inputs, &frozen(true), lora_options),
            |inputs| plain_frozen(inputs[0].clone(), true) + plain::low_rank(inputs, lora_options),
        );
    }
}

fn rms_norm<K: Kernels>() {
    for size in [1.0, 800.0] {
        assert_agree(
            [[9, 301]],
            |[input]| {
                let Traced { output, backward } =
                    K::rms_norm(input * size, &random([1, 301], 10), 0.01);
                Traced::new(output, move |grad_output| backward(grad_output * size))
            },
            |[input]| plain::rms_norm(input * size, random([1, 301], 10), 0.01),
        );
    }
}

fn rotation<K: Kernels>() {
    fn angles<B: Backend>(head_dim: usize, attention_scaling: f32) -> Rotation<B> {
        let rope = Rope { frequencies: vec![1.0, 0.1, 0.01], attention_scaling, head_dim };
        Rotation::new(&[0, 1, 2, 2, 700], &rope, &Default::default())
    }
    for (head_dim, attention_scaling) in [(6, 1.0), (9, 1.2)] {
        assert_agree(
            [[5, 18]],
            |[input]| K::rotate(input, &angles(head_dim, attention_scaling)),
            |[input]| plain::rotate(input, angles(head_dim, attention_scaling)),
        );
    }
}

fn gates<K: Kernels>() {
    let plain: [fn(Plain) -> Plain; 2] = [silu, gelu_approximate];
    for (activation, plain) in
        [GateActivation::SILU, GateActivation::GELU_TANH].into_iter().zip(plain)
    {
        assert_agree(
            [[7, 37]; 2],
            |[gate, up]| {
                let Traced { output, backward } = K::gate([gate * 8.0, up], activation);
                Traced::new(output, move |grad_output| {
                    let [gate, up] = backward(grad_output);
                    [gate * 8.0, up]
                })
            },
            |[gate, up]| plain(gate * 8.0) * up,
        );
    }
}

fn ranking<K: Kernels>() {
    let rows = super::upload(vec![0.5, 0.1, 0.5, 0.0, 0.0, 0.0], [2, 3], &Default::default());
    assert_eq!(values(K::lengths_below(rows, &[1, 10, 100])), [10.0, 0.0, 11.0, 0.0, 1.0, 11.0]);
}

fn log_probs<K: Kernels>() {
    let targets = Targets::new(&[vec![0, 7, 300], vec![], vec![7], vec![12]]);
    assert_agree(
        [[4, 301]],
        |[logits]| K::log_probs(logits, &targets),
        |[logits]| plain::log_probs(logits, &targets),
    );
}

/// The branches start alike, as do the layouts, so rows are shared within and between sequences.
fn grouped_attention_over_shared_rows<K: Kernels>() {
    let layouts = [50, 1].map(|length| {
        let options = vec![vec![1; length], vec![1, 2, 3], vec![4; 20]];
        Layout::new(&[vec![vec![0; 90]], options, vec![vec![5; 2]]], &[vec![6; 4], vec![6; 6]])
    });
    let batch = Batch::passes(&layouts, usize::MAX, 64).next().unwrap();
    let (rows, visibility) =
        (batch.ids.len(), K::visibility(&batch.sequences, &Default::default()));
    for heads in [HeadConfig::of(8), CAPPED_IN_A_WINDOW] {
        assert_agree(
            [[rows, 6 * 8], [rows, 2 * 8], [rows, 2 * 8]],
            |inputs| K::attend(inputs, heads, &visibility),
            |inputs| plain::attend(inputs, heads, &batch.sequences),
        );
    }
}

const CAPPED_IN_A_WINDOW: HeadConfig =
    HeadConfig { dim: 8, scale: 0.5, softcap: Some(3.0), window: Some(35) };

/// The keys and values stand for a cache that has spare rows.
fn attention_of_one_new_token<K: Kernels>() {
    let sets = [vec![vec![0; 30]], vec![vec![1; 9], vec![1, 2]], vec![vec![5]]];
    let sequences = Batch::of(&Layout::new(&sets, &[vec![6]])).continued(7).sequences;
    let (shapes, visibility) =
        ([[1, 6 * 8], [64, 2 * 8], [64, 2 * 8]], K::visibility(&sequences, &Default::default()));
    for heads in [HeadConfig::of(8), CAPPED_IN_A_WINDOW] {
        let tuned = K::attend(shapes.map(|shape| random(shape, 1)), heads, &visibility).output;
        let plain = plain::attend(shapes.map(|shape| random(shape, 1)), heads, &sequences);
        for (tuned, plain) in values(tuned).into_iter().zip(values(plain)) {
            assert!((tuned - plain).abs() < 1e-5, "{tuned} against {plain}");
        }
    }
}

macro_rules! on_each_device {
    ($($test:ident)*) => {
        mod cpu {
            $(#[test] fn $test() { super::$test::<crate::Cpu>() })*
        }
        /// These tests run on a software adapter where there is no GPU.
        #[cfg(feature = "wgpu")]
        mod wgpu {
            $(#[test] fn $test() { super::$test::<burn_wgpu::Wgpu>() })*
        }
    };
}

on_each_device! {
    embedding frozen_projection adapted_projection rms_norm rotation gates ranking log_probs
    grouped_attention_over_shared_rows attention_of_one_new_token
}

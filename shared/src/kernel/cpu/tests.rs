//! Each tuned operation against its plain version, gradients included.

use burn::backend::Autodiff;
use burn::tensor::{Tensor, TensorData};

use super::project::drop_out;
use super::{Cpu, Host, Matrix};
use crate::Layout;
use crate::kernel::{Dropout, Frozen, Kernels, LowRank, Packing, Rotation, Visibility, plain};
use crate::model::Batch;

type B = Autodiff<Cpu>;
type T = Tensor<B, 2>;

fn random(shape: [usize; 2], seed: u64) -> T {
    let mut random = fastrand::Rng::with_seed(seed);
    let values: Vec<f32> = (0..shape[0] * shape[1]).map(|_| random.f32() * 4.0 - 2.0).collect();
    Tensor::from_data(TensorData::new(values, shape), &Default::default())
}

/// The output, then the gradient of a random mix of it by each input.
fn run<const N: usize>(shapes: [[usize; 2]; N], operation: impl Fn([T; N]) -> T) -> Vec<Vec<f32>> {
    let inputs: [T; N] =
        std::array::from_fn(|index| random(shapes[index], index as u64).require_grad());
    let output = operation(inputs.clone());
    let gradients = (output.clone() * random(output.dims(), 99)).sum().backward();
    let slopes = inputs.iter().map(|input| input.grad(&gradients).unwrap());
    (std::iter::once(output.inner()).chain(slopes))
        .map(|tensor| tensor.into_data().to_vec().unwrap())
        .collect()
}

#[track_caller]
fn assert_agree<const N: usize>(
    shapes: [[usize; 2]; N],
    tuned: impl Fn([T; N]) -> T,
    plain: impl Fn([T; N]) -> T,
) {
    for (which, (tuned, plain)) in run(shapes, tuned).iter().zip(run(shapes, plain)).enumerate() {
        let size = plain.iter().fold(0.0, |largest: f32, value| largest.max(value.abs()));
        assert!(size > 0.0 && tuned.len() == plain.len());
        for (tuned, plain) in tuned.iter().zip(plain) {
            assert!(
                (tuned - plain).abs() <= 1e-5 * size,
                "result {which}: {tuned} against {plain}"
            );
        }
    }
}

fn frozen(with_bias: bool) -> Frozen<B> {
    Frozen { weight: random([45, 37], 10), bias: with_bias.then(|| random([1, 45], 11)) }
}

const ADAPTED: [[usize; 2]; 3] = [[29, 37], [3, 37], [45, 3]];

#[test]
fn frozen_projection() {
    for frozen in [frozen(false), frozen(true)] {
        assert_agree(
            [[29, 37]],
            |[x]| B::project(x, &frozen, None),
            |[x]| plain::project(x, &frozen, None),
        );
    }
}

#[test]
fn adapted_projection() {
    let factors = |down, up| LowRank { down, up, scale: 1.5, dropout: None };
    assert_agree(
        ADAPTED,
        |[x, down, up]| B::project(x, &frozen(true), Some(&factors(down, up))),
        |[x, down, up]| plain::project(x, &frozen(true), Some(&factors(down, up))),
    );
}

#[test]
fn adapted_projection_with_dropout() {
    let dropout = Dropout { rate: 0.3, seed: 5 };
    let mask = drop_out(&Matrix::new(vec![1.0; 29 * 37], 29, 37), dropout);
    let mask = T::from_inner(Cpu::result([], mask, |_| []));
    assert_agree(
        ADAPTED,
        |[x, down, up]| {
            B::project(
                x,
                &frozen(false),
                Some(&LowRank { down, up, scale: 2.0, dropout: Some(dropout) }),
            )
        },
        |[x, down, up]| {
            let adapted =
                (x.clone() * mask.clone()).matmul(down.transpose()).matmul(up.transpose());
            plain::project(x, &frozen(false), None) + adapted * 2.0
        },
    );
}

#[test]
fn dropout_drops_its_share_and_differs_by_seed() {
    let ones = Matrix::new(vec![1.0; 100_000], 200, 500);
    let [first, second] = [1, 2].map(|seed| drop_out(&ones, Dropout { rate: 0.2, seed }));
    let dropped = first.values().iter().filter(|&&value| value == 0.0).count();
    let both = first.values().iter().zip(second.values()).filter(|&(a, b)| a + b == 0.0).count();
    assert!(dropped.abs_diff(20_000) < 500 && both.abs_diff(4_000) < 300, "{dropped} and {both}");
    assert!(first.values().iter().all(|&value| value == 0.0 || value == 1.25));
}

#[test]
fn rms_norm() {
    let weight = random([1, 37], 10);
    for size in [1.0, 800.0] {
        assert_agree(
            [[9, 37]],
            |[x]| B::rms_norm(x * size, &weight, 0.01),
            |[x]| plain::rms_norm(x * size, &weight, 0.01),
        );
    }
}

#[test]
fn rotation() {
    let rotation = Rotation::new(&[0, 1, 2, 2, 700], &[1.0, 0.1, 0.01], &Default::default());
    assert_agree([[5, 18]], |[x]| B::rotate(x, &rotation), |[x]| plain::rotate(x, &rotation));
}

#[test]
fn swiglu() {
    assert_agree(
        [[7, 37]; 2],
        |[gate, up]| B::swiglu(gate * 8.0, up),
        |[gate, up]| plain::swiglu(gate * 8.0, up),
    );
}

#[test]
fn target_log_probs() {
    let (head, targets) = (random([101, 13], 10), [0, 100, 7, 7]);
    assert_agree(
        [[4, 13]],
        |[x]| B::target_log_probs(x, &head, &targets),
        |[x]| plain::target_log_probs(x, &head, &targets),
    );
}

#[test]
fn grouped_attention_over_several_tiles() {
    let layout = |branch: usize| {
        let sets =
            [vec![vec![0; 90]], vec![vec![0; branch], vec![0; 3], vec![0; 20]], vec![vec![0; 2]]];
        Layout::new(&sets, &[vec![0; 4], vec![0; 6]])
    };
    let batch = Batch::new(&[&layout(50), &layout(1)], Packing::GPU);
    let tokens = batch.ids.len();
    let visibility = Visibility::new(batch.sequences);
    assert_agree(
        [[tokens, 6 * 8], [tokens, 2 * 8], [tokens, 2 * 8]],
        |inputs| B::attend(inputs, 8, &visibility),
        |inputs| plain::attend(inputs, 8, &visibility),
    );
}

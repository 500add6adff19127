//! Tests of what only GPUs have. The operations themselves are tested in `kernel/tests.rs`.

use burn::tensor::backend::Backend;
use burn::tensor::{DType, Tensor as BurnTensor};
use burn_wgpu::Wgpu;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix};
use super::weight::Weight;
use crate::kernel::{Element, FrozenLinear, Kernels, StoredMatrix, upload};
use crate::model::engine::read_back;

fn matrix(values: [f32; 4]) -> BurnTensor<Wgpu, 2> {
    upload(values.into(), [2, 2], &Default::default())
}

fn values(tensor: BurnTensor<Wgpu, 2>) -> Vec<f32> {
    pollster::block_on(read_back::<Wgpu, 2>(tensor)).unwrap()
}

#[test]
fn a_matrix_in_bands_acts_as_the_whole() {
    let bytes: Vec<u8> = (1..=10u8).flat_map(|value| f32::from(value).to_le_bytes()).collect();
    let weight =
        Weight::upload(StoredMatrix::new(Element::F32, &bytes, [5, 2]), 16, &Default::default());
    assert_eq!(weight.0.len(), 3);
    assert_eq!(values(<Wgpu>::embed(&weight, &[4, 1, 2])), [9.0, 10.0, 3.0, 4.0, 5.0, 6.0]);

    let traced =
        <Wgpu>::project(matrix([1.0, 0.0, 1.0, 1.0]), &FrozenLinear { weight, bias: None });
    let output = traced.output;
    assert_eq!(values(output.clone()), [1.0, 3.0, 5.0, 7.0, 9.0, 3.0, 7.0, 11.0, 15.0, 19.0]);
    let [grad_input] = (traced.backward)(output);
    assert_eq!(values(grad_input), [165.0, 190.0, 355.0, 410.0]);
}

/// This kernel cannot compile, because its name hides a word that the rest of its WGSL needs.
#[cube(launch)]
fn read(output: &mut Tensor<f32>) {
    output[0] = output.len() as f32;
}

#[test]
fn a_kernel_that_does_not_compile_is_an_error_and_not_stale_numbers() {
    let output = Matrix::from(matrix([1.0; 4]));
    read::launch(output.client(), CubeCount::new_single(), CUBE, output.argument());
    let error = pollster::block_on(read_back::<Wgpu, 2>(output.into())).unwrap_err();
    assert!(error.to_string().contains("`read`"), "{error}");
}

/// WGSL has no bf16, so f16 stands in for it.
#[test]
fn narrow_weights_round_their_inputs_and_sum_in_f32() {
    assert!(Wgpu::<f32>::supports_dtype(&Default::default(), DType::F16), "the adapter has no f16");
    let weight = Weight(vec![matrix([2048.0, 1.0, 1.0, 0.0])]).cast(DType::F16);
    assert_eq!(values(<Wgpu>::embed(&weight, &[1])), [1.0, 0.0]);

    // Neither 1.0001 nor 2049 is an f16.
    let input = matrix([1.0001, 1.0, 0.0, 3.0]);
    let traced = <Wgpu>::project(input.clone(), &FrozenLinear { weight, bias: None });
    assert_eq!(values(traced.output), [2049.0, 1.0, 3.0, 0.0]);
    let [grad_input] = (traced.backward)(input);
    assert_eq!(values(grad_input), [2049.0, 1.0, 3.0, 0.0]);
}

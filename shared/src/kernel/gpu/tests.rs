//! What only GPUs have. The operations themselves are tested in `kernel/tests.rs`.

use burn::tensor::backend::Backend;
use burn::tensor::{DType, Tensor as BurnTensor};
use burn_wgpu::Wgpu;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix};
use crate::kernel::{Frozen, Kernels, upload};
use crate::scorer::read_back;

fn matrix(values: [f32; 4]) -> BurnTensor<Wgpu, 2> {
    upload(values.into(), [2, 2], &Default::default())
}

/// Its name hides a word that the rest of its WGSL needs.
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
    if !Wgpu::<f32>::supports_dtype(&Default::default(), DType::F16) {
        return eprintln!("SKIPPED: this adapter has no f16");
    }
    let weight = matrix([2048.0, 1.0, 1.0, 0.0]).cast(DType::F16);
    let values = |tensor| pollster::block_on(read_back::<Wgpu, 2>(tensor)).unwrap();
    assert_eq!(values(<Wgpu>::embed(&weight, &[1])), [1.0, 0.0]);

    // Neither 1.0001 nor 2049 is an f16.
    let input = matrix([1.0001, 1.0, 0.0, 3.0]);
    let traced = <Wgpu>::project(input.clone(), &Frozen { weight, bias: None });
    assert_eq!(values(traced.output), [2049.0, 1.0, 3.0, 0.0]);
    let [slope] = (traced.backward)(input);
    assert_eq!(values(slope), [2049.0, 1.0, 3.0, 0.0]);
}

//! Linear layers: a frozen weight and, on top of it, LoRA factors.

use burn::tensor::DType;
use burn_cubecl::kernel::matmul::{MatmulStrategy, matmul};
use burn_cubecl::kernel::{cast, slice};
use burn_cubecl::{BoolElement, CubeRuntime, ops::numeric::add};
use cubecl::prelude::*;

use super::Gpu;
use super::launch::{Matrix, UNITS, get};
use crate::kernel::{Dropout, FrozenLinear, LoraOptions};

pub struct Projection<R: CubeRuntime> {
    /// The `[outputs, inputs]` matrix, in bands of whole rows.
    weight: Vec<Matrix<R>>,
    bias: Option<Matrix<R>>,
}

impl<R: CubeRuntime, Bool: BoolElement> From<&FrozenLinear<Gpu<R, Bool>>> for Projection<R> {
    fn from(frozen: &FrozenLinear<Gpu<R, Bool>>) -> Self {
        let weight = frozen.weight.0.iter().cloned().map(Matrix::from).collect();
        Self { weight, bias: frozen.bias.clone().map(Matrix::from) }
    }
}

impl<R: CubeRuntime> Projection<R> {
    pub fn forward(&self, input: &Matrix<R>) -> Matrix<R> {
        let product = match &self.weight[..] {
            [whole] => times_weight(input, whole.transposed()),
            bands => {
                let parts = bands.iter().map(|band| times_weight(input, band.transposed()).into());
                burn::Tensor::<Gpu<R, u32>, 2>::cat(parts.collect(), 1).into()
            }
        };
        match &self.bias {
            Some(bias) => Matrix(add(product.0, bias.0.clone())),
            None => product,
        }
    }

    pub fn backward(&self, grad_output: &Matrix<R>) -> Matrix<R> {
        if let [whole] = &self.weight[..] {
            return times_weight(grad_output, whole.clone());
        }
        let height = self.weight[0].shape()[0];
        let parts = (0..).step_by(height).zip(&self.weight).map(|(first, band)| {
            let grad_band = slice(
                grad_output.0.clone(),
                &[0..grad_output.shape()[0], first..first + band.shape()[0]],
            );
            times_weight(&Matrix(grad_band), band.clone()).0
        });
        Matrix(parts.reduce(add).expect("a matrix has a band"))
    }
}

/// Multiplies in the weight's precision, and sums in f32.
fn times_weight<R: CubeRuntime>(left: &Matrix<R>, weight: Matrix<R>) -> Matrix<R> {
    let left = cast(left.0.clone(), weight.0.dtype);
    let product = matmul(left, weight.0, None, MatmulStrategy::Cube, DType::F32);
    Matrix(product.expect("burn's default strategy falls back to one that every GPU runs"))
}

/// LoRA factors and their input.
pub struct LoraFactors<R: CubeRuntime> {
    input: Matrix<R>,
    /// LoRA's A is `[rank, inputs]`.
    lora_a: Matrix<R>,
    /// LoRA's B is `[outputs, rank]`.
    lora_b: Matrix<R>,
    /// The scaled activations between A and B are `[rows, rank]`.
    bottleneck: Matrix<R>,
    lora_options: LoraOptions,
}

impl<R: CubeRuntime> LoraFactors<R> {
    pub fn new([input, lora_a, lora_b]: [Matrix<R>; 3], lora_options: LoraOptions) -> Self {
        let dropout = lora_options.dropout.map(|dropout| (Masked::Left, dropout));
        let bottleneck =
            low_rank_product(&input, &lora_a.transposed(), lora_options.scale, dropout, None);
        Self { input, lora_a, lora_b, bottleneck, lora_options }
    }

    pub fn forward(&self, frozen: &Projection<R>) -> Matrix<R> {
        low_rank_product(
            &self.bottleneck,
            &self.lora_b.transposed(),
            1.0,
            None,
            Some(frozen.forward(&self.input)),
        )
    }

    /// Returns the gradients of the input, A and B.
    pub fn backward(&self, frozen: &Projection<R>, grad_output: &Matrix<R>) -> [Matrix<R>; 3] {
        let on = |masked| self.lora_options.dropout.map(|dropout| (masked, dropout));
        let grad_bottleneck =
            low_rank_product(grad_output, &self.lora_b, self.lora_options.scale, None, None);
        [
            low_rank_product(
                &grad_bottleneck,
                &self.lora_a,
                1.0,
                on(Masked::Product),
                Some(frozen.backward(grad_output)),
            ),
            low_rank_product(
                &grad_bottleneck.transposed(),
                &self.input,
                1.0,
                on(Masked::Right),
                None,
            ),
            low_rank_product(&grad_output.transposed(), &self.bottleneck, 1.0, None, None),
        ]
    }
}

/// Which matrix of a product has the dropout mask.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Masked {
    Left,
    Right,
    Product,
}

/// Computes `onto + scale * left * right`, where one of the three sizes is the rank.
fn low_rank_product<R: CubeRuntime>(
    left: &Matrix<R>,
    right: &Matrix<R>,
    scale: f32,
    mask: Option<(Masked, Dropout)>,
    onto: Option<Matrix<R>>,
) -> Matrix<R> {
    let ([rows, depth], adds) = (left.shape(), onto.is_some());
    let output = onto.unwrap_or_else(|| left.blank([rows, right.shape()[1]]));
    // A deep product has few values, too few to fill a GPU unless several units share each sum.
    let parts = if depth > 32 { 16 } else { 1 };
    let values_per_cube = (UNITS / parts) as u32;
    let Dropout { seed, threshold, keep_scale } =
        mask.map_or(Dropout { seed: 0, threshold: 0, keep_scale: 1.0 }, |(_, dropout)| dropout);
    thin_product::launch(
        left.client(),
        output.unit_per_value(CubeDim::new_1d(values_per_cube)),
        CubeDim::new_2d(values_per_cube, parts as u32),
        left.argument(),
        right.argument(),
        output.argument(),
        scale * keep_scale,
        (seed, threshold),
        Variant { masked: mask.map(|(masked, _)| masked), adds, parts },
    );
    output
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    masked: Option<Masked>,
    adds: bool,
    parts: usize,
}

#[cube(launch)]
fn thin_product(
    left: &Tensor<f32>,
    right: &Tensor<f32>,
    output: &mut Tensor<f32>,
    scale: f32,
    mask: (u32, u32),
    #[comptime] variant: Variant,
) {
    let (seed, threshold) = mask;
    let (parts, values_per_cube) = (comptime![variant.parts], comptime![UNITS / variant.parts]);
    let (slot, part) = (UNIT_POS_X as usize, UNIT_POS_Y as usize);
    let value = CUBE_POS * values_per_cube + slot;
    let (row, column) = (value / output.shape(1), value % output.shape(1));
    let is_inside = row < output.shape(0);

    let mut sum = 0.0f32;
    if is_inside {
        for step in range_stepped(part, left.shape(1), parts) {
            let mut term = get(left, row, step) * get(right, step, column);
            if comptime![variant.masked == Some(Masked::Left)] {
                term *= kept(seed, threshold, row, step);
            }
            if comptime![variant.masked == Some(Masked::Right)] {
                term *= kept(seed, threshold, step, column);
            }
            sum += term;
        }
    }
    let mut sums = SharedMemory::<f32>::new(UNITS);
    sums[part * values_per_cube + slot] = sum;
    sync_cube();
    if is_inside && part == 0 {
        #[unroll]
        for other in 1..parts {
            sum += sums[other * values_per_cube + slot];
        }
        sum *= scale;
        if comptime![variant.masked == Some(Masked::Product)] {
            sum *= kept(seed, threshold, row, column);
        }
        let index = row * output.stride(0) + column * output.stride(1);
        if comptime![variant.adds] {
            sum += output[index];
        }
        output[index] = sum;
    }
}

/// Returns 1 where the mask of [`Dropout::row`] keeps a value, and 0 where it drops it.
#[cube]
fn kept(seed: u32, threshold: u32, row: usize, column: usize) -> f32 {
    f32::cast_from(fmix32(fmix32(seed ^ fmix32(row as u32)) + column as u32) >= threshold)
}

#[cube]
fn fmix32(bits: u32) -> u32 {
    let once = (bits ^ (bits >> 16)) * 0x85eb_ca6bu32;
    let twice = (once ^ (once >> 13)) * 0xc2b2_ae35u32;
    twice ^ (twice >> 16)
}

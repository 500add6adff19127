//! What all kernels share: matrices and lists on the device, and the two ways of spreading work.

use burn::tensor::{DType, Shape};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use burn_cubecl::{CubeRuntime, tensor::CubeTensor};
use cubecl::prelude::*;

/// The units of a cube: a power of two, and the most that WebGPU promises.
pub const UNITS: usize = 256;
pub const CUBE: CubeDim = CubeDim::new_1d(UNITS as u32);

/// A matrix with any strides.
#[derive(Clone)]
pub struct Matrix<R: CubeRuntime>(pub CubeTensor<R>);

impl<R: CubeRuntime> Matrix<R> {
    pub fn shape(&self) -> [usize; 2] {
        self.0.meta.shape().dims()
    }

    pub fn client(&self) -> &ComputeClient<R> {
        &self.0.client
    }

    pub fn argument(&self) -> TensorArg<R> {
        self.0.clone().into_tensor_arg()
    }

    pub fn transposed(&self) -> Self {
        Self(burn_cubecl::ops::permute(self.0.clone(), &[1, 0]))
    }

    pub fn with_adjacent_columns(self) -> Self {
        if self.0.meta.strides()[1] == 1 { self } else { Self(into_contiguous(self.0)) }
    }

    /// Allocates an uninitialised, row-major f32 matrix on the same device.
    pub fn blank(&self, shape: [usize; 2]) -> Self {
        let (client, device) = (self.0.client.clone(), self.0.device.clone());
        Self(empty_device_contiguous_dtype(client, device, Shape::new(shape), DType::F32))
    }

    /// Counts enough cubes of `cube`'s size for a unit per value. Some units may be left over.
    pub fn unit_per_value(&self, cube: CubeDim) -> CubeCount {
        let values = self.shape().iter().product();
        cubecl::calculate_cube_count_elemwise(self.client(), values, cube)
    }

    /// Counts one cube for each row, spread over two axes if one cannot hold them.
    pub fn cube_per_row(&self) -> CubeCount {
        // WebGPU allows 65,535 cubes along an axis, which a row per head can exceed.
        let rows = self.shape()[0] as u32;
        let fits = |layers: &u32| rows.is_multiple_of(*layers) && rows / layers <= 65_535;
        let layers = (1..=rows).find(fits).unwrap_or(1);
        CubeCount::new_2d(rows / layers, layers)
    }
}

/// Indices on the device.
#[derive(Clone)]
pub struct List<R: CubeRuntime>(CubeTensor<R>);

impl<R: CubeRuntime> List<R> {
    pub fn new(values: &[usize], device: &R::Device) -> Self {
        let values: Vec<u32> = values.iter().map(|&value| value as u32).collect();
        let client = R::client(device);
        let handle = client.create_from_slice(u32::as_bytes(&values));
        let shape = Shape::new([values.len()]);
        Self(CubeTensor::new_contiguous(client, device.clone(), shape, handle, DType::U32))
    }

    pub fn argument(&self) -> TensorArg<R> {
        self.0.clone().into_tensor_arg()
    }
}

#[cube]
pub fn get(matrix: &Tensor<f32>, row: usize, column: usize) -> f32 {
    matrix[row * matrix.stride(0) + column * matrix.stride(1)]
}

#[cube]
pub fn set(matrix: &mut Tensor<f32>, row: usize, column: usize, value: f32) {
    let index = row * matrix.stride(0) + column * matrix.stride(1);
    matrix[index] = value;
}

/// Returns the sum, or the largest, of all units' values. Every unit of the cube must call it.
#[cube]
pub fn across_cube(value: f32, #[comptime] takes_largest: bool) -> f32 {
    let unit = UNIT_POS as usize;
    let mut shared = SharedMemory::<f32>::new(UNITS);
    shared[unit] = value;
    sync_cube();
    #[unroll]
    for level in 0..comptime![UNITS.ilog2()] {
        let half = comptime![UNITS >> (level + 1)];
        if unit < half {
            let (own, other) = (shared[unit], shared[unit + half]);
            shared[unit] = if takes_largest { max(own, other) } else { own + other };
        }
        sync_cube();
    }
    shared[0]
}

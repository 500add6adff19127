//! A frozen matrix on a GPU.

use burn::tensor::backend::Backend;
use burn::tensor::{DType, Tensor};

use crate::kernel::{StoredMatrix, indices, upload};

/// A matrix split into bands of whole rows. There is one band, unless the matrix is more than a
/// kernel may bind: GPT-2's embeddings exceed the 128 MiB that WebGPU promises.
#[derive(Clone)]
pub struct Weight<B: Backend>(pub Vec<Tensor<B, 2>>);

impl<B: Backend> Weight<B> {
    pub fn upload(stored: StoredMatrix, max_bytes: u64, device: &B::Device) -> Self {
        let [rows, columns] = stored.shape;
        let fitting = (max_bytes / (4 * columns as u64)).clamp(1, rows as u64) as usize;
        // A round number of rows keeps the product on its widest loads.
        let band = if fitting < rows { 1 << fitting.ilog2() } else { rows };
        let mut values = stored.values();
        let bands = (0..rows).step_by(band).map(|first| {
            let rows = band.min(rows - first);
            let mut band_values = Vec::with_capacity(rows * columns);
            band_values.extend(values.by_ref().take(rows * columns));
            upload(band_values, [rows, columns], device)
        });
        Self(bands.collect())
    }

    pub fn cast(self, dtype: DType) -> Self {
        Self(self.0.into_iter().map(|band| band.cast(dtype)).collect())
    }

    pub fn rows(&self, rows: &[usize]) -> Tensor<B, 2> {
        let (device, [height, _]) = (self.0[0].device(), self.0[0].dims());
        // Each band gives a row for every index, and the right one is picked afterwards.
        let of_band = |band: &Tensor<B, 2>| {
            let within = rows.iter().map(|row| (row % height).min(band.dims()[0] - 1));
            band.clone().select(0, indices(&Vec::from_iter(within), &device)).cast(DType::F32)
        };
        if let [whole] = &self.0[..] {
            return of_band(whole);
        }
        let picked = rows.iter().enumerate().map(|(index, row)| row / height * rows.len() + index);
        Tensor::cat(self.0.iter().map(of_band).collect(), 0)
            .select(0, indices(&Vec::from_iter(picked), &device))
    }
}

//! Host matrices and their products.

use std::ops::Range;

use burn::tensor::TensorData;
use burn_flex::FlexTensor;

use super::threads;

/// An f32 matrix, row after row, that shares its storage with a tensor.
#[derive(Clone)]
pub struct Matrix {
    tensor: FlexTensor,
    pub rows: usize,
    pub columns: usize,
}

impl From<FlexTensor> for Matrix {
    fn from(tensor: FlexTensor) -> Self {
        let [rows, columns] = tensor.layout().shape().dims();
        Self { tensor: tensor.to_contiguous(), rows, columns }
    }
}

impl From<Matrix> for FlexTensor {
    fn from(matrix: Matrix) -> Self {
        matrix.tensor
    }
}

impl Matrix {
    pub fn new(values: Vec<f32>, rows: usize, columns: usize) -> Self {
        Self {
            tensor: FlexTensor::from_data(TensorData::new(values, [rows, columns])),
            rows,
            columns,
        }
    }

    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self::new(vec![0.0; rows * columns], rows, columns)
    }

    /// Has `fill` write each row, in parallel. It gets the row's index.
    pub fn from_rows(rows: usize, columns: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        threads::each_row(matrix.values_mut(), columns, fill);
        matrix
    }

    fn span(&self) -> Range<usize> {
        let start = self.tensor.layout().start_offset();
        start..start + self.rows * self.columns
    }

    pub fn values(&self) -> &[f32] {
        &self.tensor.storage()[self.span()]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        let span = self.span();
        &mut self.tensor.storage_mut()[span]
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values()[row * self.columns..][..self.columns]
    }

    pub fn view(&self) -> View<'_> {
        View::new(self.values(), self.columns)
    }
}

/// A borrowed matrix with any strides.
#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a> View<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self {
            values,
            rows: values.len() / columns,
            columns,
            row_stride: columns,
            column_stride: 1,
        }
    }

    pub fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
            ..self
        }
    }

    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        Self {
            values: &self.values
                [rows.start * self.row_stride + columns.start * self.column_stride..],
            rows: rows.len(),
            columns: columns.len(),
            ..self
        }
    }

    /// `scale * self * right`
    pub fn times(self, right: View, scale: f32) -> Matrix {
        let mut product = Matrix::zeros(self.rows, right.columns);
        multiply(product.values_mut(), false, self, right, scale);
        product
    }
}

/// `sum += scale * left * right`
pub fn add_product(sum: &mut [f32], left: View, right: View, scale: f32) {
    multiply(sum, true, left, right, scale);
}

fn multiply(output: &mut [f32], accumulate: bool, left: View, right: View, scale: f32) {
    assert_eq!((left.columns, output.len()), (right.rows, left.rows * right.columns));
    // SAFETY: a `View` only ever addresses its own slice, `output` was just checked to hold the
    // product, and being borrowed mutably it overlaps neither factor.
    unsafe {
        gemm::gemm(
            left.rows,
            right.columns,
            left.columns,
            output.as_mut_ptr(),
            1,
            right.columns as isize,
            accumulate,
            left.values.as_ptr(),
            left.column_stride as isize,
            left.row_stride as isize,
            right.values.as_ptr(),
            right.column_stride as isize,
            right.row_stride as isize,
            1.0,
            scale,
            false,
            false,
            false,
            threads::for_products(),
        );
    }
}

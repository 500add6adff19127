//! A matrix as a checkpoint stores it.

use half::{bf16, f16};

/// The number type of a checkpoint's tensor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Element {
    F32,
    F16,
    Bf16,
}

impl Element {
    /// The bytes that one value takes.
    pub fn size(self) -> usize {
        if self == Self::F32 { 4 } else { 2 }
    }

    /// The value at `index` of little-endian `bytes`.
    #[inline(always)]
    pub fn read(self, bytes: &[u8], index: usize) -> f32 {
        match self {
            Self::F32 => f32::from_le_bytes(bytes.as_chunks().0[index]),
            Self::F16 => f16::from_le_bytes(bytes.as_chunks().0[index]).to_f32(),
            Self::Bf16 => bf16::from_le_bytes(bytes.as_chunks().0[index]).to_f32(),
        }
    }
}

/// A borrowed view of a checkpoint's matrix, still in its stored number type.
#[derive(Clone, Copy)]
pub struct StoredMatrix<'a> {
    pub element: Element,
    pub bytes: &'a [u8],
    pub shape: [usize; 2],
    strides: [usize; 2],
}

impl<'a> StoredMatrix<'a> {
    /// `bytes` holds the values row after row.
    pub fn new(element: Element, bytes: &'a [u8], shape: [usize; 2]) -> Self {
        Self { element, bytes, shape, strides: [shape[1], 1] }
    }

    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    #[inline(always)]
    pub fn index(&self, row: usize, column: usize) -> usize {
        row * self.strides[0] + column * self.strides[1]
    }

    /// Yields the values as f32, in row-major order.
    pub fn values(self) -> impl Iterator<Item = f32> {
        let [rows, columns] = self.shape;
        (0..rows).flat_map(move |row| {
            (0..columns).map(move |column| self.element.read(self.bytes, self.index(row, column)))
        })
    }

    pub fn to_vec(self) -> Vec<f32> {
        let mut values = Vec::with_capacity(self.shape[0] * self.shape[1]);
        self.values().for_each(|value| values.push(value));
        values
    }
}

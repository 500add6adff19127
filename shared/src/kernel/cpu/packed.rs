//! Frozen weights, laid out once in the order in which a product reads them.
//!
//! bf16 weights stay bf16, which halves the memory and the traffic. Widening one to f32 is exact.

use std::ops::Range;

use super::matrix::View;
use super::threads;
use crate::kernel::{Element, StoredMatrix};

/// The right factor of a product, `[depth, columns]`, as strips of `width` columns. Each strip is
/// stored row after row, and the last is padded with zeros.
pub struct Packed {
    values: Values,
    pub shape: [usize; 2],
    /// The number of columns in a strip, which is a power of two.
    pub width: usize,
}

enum Values {
    F32(Vec<f32>),
    Bf16(Vec<u16>),
}

impl Packed {
    pub fn new(stored: StoredMatrix, width: usize) -> Self {
        let StoredMatrix { element, bytes, shape, .. } = stored;
        let values = match element {
            Element::Bf16 => Values::Bf16(pack(
                shape,
                width,
                #[inline(always)]
                |row, column| u16::from_le_bytes(bytes.as_chunks().0[stored.index(row, column)]),
            )),
            Element::F32 | Element::F16 => Values::F32(pack(
                shape,
                width,
                #[inline(always)]
                |row, column| element.read(bytes, stored.index(row, column)),
            )),
        };
        Self { values, shape, width }
    }

    pub fn transposed(&self) -> Self {
        let shape = [self.shape[1], self.shape[0]];
        let values = match &self.values {
            Values::F32(values) => {
                Values::F32(pack(shape, self.width, |row, column| values[self.index(column, row)]))
            }
            Values::Bf16(values) => {
                Values::Bf16(pack(shape, self.width, |row, column| values[self.index(column, row)]))
            }
        };
        Self { values, shape, width: self.width }
    }

    #[inline(always)]
    fn index(&self, row: usize, column: usize) -> usize {
        let within = column & (self.width - 1);
        (column - within) * self.shape[0] + row * self.width + within
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f32 {
        match &self.values {
            Values::F32(values) => values[self.index(row, column)],
            Values::Bf16(values) => widen(values[self.index(row, column)]),
        }
    }

    /// How many rows of a strip a product takes at once: about a first-level cache of them.
    pub fn rows_in_cache(&self) -> usize {
        if self.width > 16 { 192 } else { 768 }
    }

    /// Returns some rows of the strip that starts at `column`, widened into `scratch` if they are
    /// bf16.
    #[inline(always)]
    pub fn strip<'a>(
        &'a self,
        rows: Range<usize>,
        column: usize,
        scratch: &'a mut Scratch,
    ) -> View<'a> {
        let span = self.index(rows.start, column)..self.index(rows.end, column);
        match &self.values {
            Values::F32(values) => View::new(&values[span], self.width),
            Values::Bf16(values) => {
                let widened = scratch.take(span.len());
                for (wide, &narrow) in widened.iter_mut().zip(&values[span]) {
                    *wide = widen(narrow);
                }
                View::new(widened, self.width)
            }
        }
    }

    /// Starts fetching some rows of the strip at `column` from memory, if there is such a strip.
    #[inline(always)]
    pub fn prefetch(&self, rows: Range<usize>, column: usize) {
        let span = self.index(rows.start, column)..self.index(rows.end, column);
        match &self.values {
            Values::F32(values) => prefetch(values.get(span).unwrap_or_default()),
            Values::Bf16(values) => prefetch(values.get(span).unwrap_or_default()),
        }
    }
}

#[inline(always)]
fn widen(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in values.chunks(64 / size_of::<T>()) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it reads nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
    }
}

fn pack<T: Copy + Default + Send>(
    [depth, columns]: [usize; 2],
    width: usize,
    value: impl Fn(usize, usize) -> T + Sync,
) -> Vec<T> {
    let mut packed = vec![T::default(); depth * columns.next_multiple_of(width)];
    threads::each_row(
        &mut packed,
        depth * width,
        #[inline(always)]
        |strip, values| {
            let first = strip * width;
            for (row, line) in values.chunks_exact_mut(width).enumerate() {
                for (place, column) in line.iter_mut().zip(first..columns) {
                    *place = value(row, column);
                }
            }
        },
    );
    packed
}

/// Room for one strip, which starts on a cache line so that no vector straddles two.
#[derive(Default)]
pub struct Scratch(Vec<f32>);

impl Scratch {
    #[inline(always)]
    pub fn take(&mut self, length: usize) -> &mut [f32] {
        const LINE: usize = 16;
        if self.0.len() < length + LINE {
            self.0.resize(length + LINE, 0.0);
        }
        let start = self.0.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
        &mut self.0[start..start + length]
    }
}

//! Sums of matrix products, cut into blocks for the caches and the threads.
//!
//! General libraries lay the right factor out anew for every product, which a question's few rows
//! cannot repay. Here weights come [`Packed`].

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::matrix::{Matrix, View};
use super::packed::{Packed, Scratch};
use super::{threads, tile};

/// A block's rows of the left factor, and its part of the output, stay in the second-level cache.
const MAX_BLOCK: [usize; 2] = [96, 768];
/// A block needs this many multiplications to outweigh handing it to a thread.
const MIN_BLOCK_WORK: usize = 150_000;

#[derive(Clone, Copy)]
pub enum Right<'a> {
    View(View<'a>),
    Packed(&'a Packed),
}

/// The product `scale * left * right`, not yet computed.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub left: View<'a>,
    pub right: Right<'a>,
    pub scale: f32,
}

impl<'a> View<'a> {
    pub fn times(self, right: View<'a>) -> Term<'a> {
        Term { left: self, right: Right::View(right), scale: 1.0 }
    }

    pub fn times_packed(self, right: &'a Packed) -> Term<'a> {
        Term { left: self, right: Right::Packed(right), scale: 1.0 }
    }
}

impl Term<'_> {
    pub fn scaled(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    pub fn to_matrix(self) -> Matrix {
        sum(&[self])
    }

    pub fn add_to(self, output: &mut [f32]) {
        let [rows, columns] = self.shape();
        assert_eq!(output.len(), rows * columns);
        Arch::new().dispatch(Sum { terms: &[self], output: output.as_mut_ptr(), adds: true });
    }

    fn shape(&self) -> [usize; 2] {
        let [depth, columns] = match self.right {
            Right::View(view) => view.shape(),
            Right::Packed(packed) => packed.shape,
        };
        assert!(depth > 0 && depth == self.left.shape()[1]);
        [self.left.shape()[0], columns]
    }
}

/// Computes the sum of the terms, which must all have one shape.
pub fn sum(terms: &[Term]) -> Matrix {
    let [rows, columns] = terms[0].shape();
    assert!(terms.iter().all(|term| term.shape() == [rows, columns]));
    let mut values = Vec::with_capacity(rows.strict_mul(columns));
    Arch::new().dispatch(Sum { terms, output: values.as_mut_ptr(), adds: false });
    // SAFETY: the first term has written every place.
    unsafe { values.set_len(rows * columns) };
    Matrix::new(values, rows, columns)
}

/// The width to pack weights to on this processor.
pub fn strip_width() -> usize {
    struct Width;
    impl WithSimd for Width {
        type Output = usize;
        fn with_simd<S: Simd>(self, _: S) -> usize {
            tile::strip_width::<S>()
        }
    }
    Arch::new().dispatch(Width)
}

struct Sum<'a> {
    terms: &'a [Term<'a>],
    /// The output has as many values as the terms' shape, and nothing else uses them meanwhile.
    output: *mut f32,
    adds: bool,
}

// SAFETY: threads write to blocks of `output` that do not overlap.
unsafe impl Sync for Sum<'_> {}

impl WithSimd for Sum<'_> {
    type Output = ();

    fn with_simd<S: Simd>(self, simd: S) {
        let run = |block: [Range<usize>; 2]| {
            simd.vectorize(
                #[inline(always)]
                || self.run(simd, block),
            );
        };
        let [rows, columns] = self.terms[0].shape();
        let depth: usize = self.terms.iter().map(|term| term.left.shape()[1]).sum();
        let work = rows.saturating_mul(columns).saturating_mul(depth);
        if work < 2 * MIN_BLOCK_WORK {
            return run([0..rows, 0..columns]);
        }
        // Each thread gets two blocks, so that a slow thread can hand one over.
        let wanted = (work / MIN_BLOCK_WORK).min(2 * threads::count());
        threads::map(blocks([rows, columns], tile::strip_width::<S>(), wanted), run);
    }
}

/// Cuts the output into at least `wanted` blocks where the shape allows. Columns are cut first,
/// since each cut of the rows has the weights read once more.
fn blocks([rows, columns]: [usize; 2], width: usize, wanted: usize) -> Vec<[Range<usize>; 2]> {
    let cut = |length: usize, unit: usize, parts: usize| {
        let units = length.div_ceil(unit);
        let parts = parts.min(units);
        let bound = move |part: usize| length.min(units * part / parts * unit);
        (0..parts).map(move |part| bound(part)..bound(part + 1))
    };
    let row_parts = rows.div_ceil(MAX_BLOCK[0]);
    let mut column_parts = columns.div_ceil(MAX_BLOCK[1]).max(wanted.div_ceil(row_parts));
    while !(column_parts * row_parts).is_multiple_of(threads::count()) {
        column_parts += 1;
    }
    let columns = cut(columns, width, column_parts);
    let rows = cut(rows, tile::ROWS, row_parts.max(wanted.div_ceil(columns.len())));
    rows.flat_map(|rows| columns.clone().map(move |columns| [rows.clone(), columns])).collect()
}

impl Sum<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, [rows, columns]: [Range<usize>; 2]) {
        let (width, row_stride) = (tile::strip_width::<S>(), self.terms[0].shape()[1]);
        let tiles = rows.len().div_ceil(tile::ROWS);
        let mut scratch = Scratch::default();
        let mut adds = self.adds;
        for &Term { left, right, scale } in self.terms {
            let depth = left.shape()[1];
            for steps in pieces(0..depth, right.steps_at_once(depth)) {
                for within in pieces(columns.clone(), width) {
                    let strip = right.strip::<S>(steps.clone(), within.clone(), &mut scratch);
                    let mut ahead = pieces(steps.clone(), steps.len().div_ceil(tiles));
                    for tile_rows in pieces(rows.clone(), tile::ROWS) {
                        // The next strip comes from memory bit by bit, behind this one's arithmetic.
                        if let (Right::Packed(packed), Some(steps)) = (right, ahead.next()) {
                            packed.prefetch(steps, within.start + width);
                        }
                        // SAFETY: the tile lies within this block of the output.
                        unsafe {
                            let start =
                                self.output.add(tile_rows.start * row_stride + within.start);
                            let output = tile::Output { start, row_stride, adds };
                            let left = left.block(tile_rows, steps.clone());
                            tile::multiply(simd, left, strip, within.len(), scale, output);
                        }
                    }
                }
                adds = true;
            }
        }
    }
}

impl Right<'_> {
    /// A view's depth is never cut, so zeros in the left factor change no bit of the sum.
    fn steps_at_once(self, depth: usize) -> usize {
        match self {
            Self::View(_) => depth,
            Self::Packed(packed) => packed.rows_in_cache(),
        }
    }

    /// Returns some rows and columns as a tile reads them: adjacent, and padded to whole vectors.
    #[inline(always)]
    fn strip<'s, S: Simd>(
        &'s self,
        steps: Range<usize>,
        columns: Range<usize>,
        scratch: &'s mut Scratch,
    ) -> View<'s> {
        let (depth, width) = (steps.len(), tile::padded::<S>(columns.len()));
        match self {
            Self::Packed(packed) => {
                assert_eq!(packed.width, tile::strip_width::<S>());
                packed.strip(steps, columns.start, scratch).block(0..depth, 0..width)
            }
            Self::View(view) if view.strides()[1] == 1 && columns.len() == width => {
                view.block(steps, columns)
            }
            Self::View(view) => {
                let copy = scratch.take(depth * width);
                view.block(steps, columns).copy_into(copy, width);
                View::new(copy, width)
            }
        }
    }
}

#[inline(always)]
pub fn pieces(whole: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    let end = whole.end;
    whole.step_by(length).map(move |start| start..end.min(start + length))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Element, StoredMatrix};

    /// Small whole numbers, whose products are exact in any order, and in bf16.
    fn whole_numbers(count: usize, seed: u64) -> Vec<f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..count).map(|_| f32::from(random.i8(-8..8))).collect()
    }

    fn check<S: Simd>(simd: S, [rows, depth, columns]: [usize; 3]) {
        let (left, right) = (whole_numbers(rows * depth, 1), whole_numbers(depth * columns, 2));
        let expected: Vec<f32> = (0..rows * columns)
            .map(|place| {
                let term = |step| {
                    left[place / columns * depth + step] * right[step * columns + place % columns]
                };
                1.0 + 2.0 * (0..depth).map(term).sum::<f32>()
            })
            .collect();

        let (left, right) = (View::new(&left, depth), View::new(&right, columns));
        let [left_flipped, right_flipped] = [left, right].map(|view| view.transposed().to_matrix());
        let wide: Vec<u8> = right.storage().iter().flat_map(|value| value.to_le_bytes()).collect();
        let narrow: Vec<u8> = wide.chunks(4).flat_map(|bytes| [bytes[2], bytes[3]]).collect();
        let pack = |stored| Packed::new(stored, tile::strip_width::<S>());
        let as_f32 = pack(StoredMatrix::new(Element::F32, &wide, [depth, columns]));
        let as_bf16 =
            pack(StoredMatrix::new(Element::Bf16, &narrow, [depth, columns]).transposed());
        for term in [
            left.times(right),
            left_flipped.view().transposed().times(right_flipped.view().transposed()),
            left.times_packed(&as_f32),
            left.times_packed(&as_bf16.transposed()),
        ] {
            let mut output = vec![1.0; rows * columns];
            let terms = &[term.scaled(2.0)];
            Sum { terms, output: output.as_mut_ptr(), adds: true }.with_simd(simd);
            assert!(output == expected, "{simd:?}, {rows} x {depth} x {columns}");
        }
    }

    /// The emulated vectors have the tile shapes of processors that this one may not be.
    #[test]
    fn every_tile_shape_and_kind_of_factor_gives_the_exact_product() {
        let edges = (1..=7).flat_map(|rows| [1, 8, 17, 32, 65].map(|columns| [rows, 3, columns]));
        for shape in edges.chain([[103, 801, 70], [13, 50, 900], [400, 130, 8]]) {
            check(pulp::Scalar, shape);
            check(pulp::Scalar128b, shape);
            check(pulp::Scalar256b, shape);
            check(pulp::Scalar512b, shape);
        }
    }
}

//! Who sees whom, as lists on the device. Tokens are numbered through all sequences of the pass.

use burn_cubecl::CubeRuntime;

use super::launch::List;
use crate::kernel::Sequence;

#[derive(Clone)]
pub struct Visibility<R: CubeRuntime> {
    pub(super) tokens: usize,
    pub(super) row_count: usize,
    /// By token, its row and its position. They share a list, since WebGPU binds only eight.
    pub(super) rows: List<R>,
    /// By row, the start and end of the two ranges of tokens that it sees, and its position.
    pub(super) sights: List<R>,
    /// By token, the start and end of the rows that may see it.
    pub(super) seers: List<R>,
    /// All tokens by row, and where each row's start.
    pub(super) copies: List<R>,
    pub(super) copy_bounds: List<R>,
}

impl<R: CubeRuntime> Visibility<R> {
    /// The queries of the sequences must be the rows of the pass, in order.
    pub(super) fn new(sequences: &[Sequence], device: &R::Device) -> Self {
        let (mut rows, mut sights, mut seers) = (Vec::new(), Vec::new(), Vec::new());
        let mut row_count = 0;
        for sequence in sequences {
            for query in &sequence.queries {
                let bounds = query.sight.iter().flat_map(|seen| [seen.start, seen.end]);
                sights.extend(bounds.map(|at| rows.len() + at).chain([query.position]));
            }
            let first = row_count;
            row_count += sequence.queries.len();
            seers.extend([first, row_count].repeat(sequence.rows.len()));
            rows.extend(&sequence.rows);
        }
        let mut copies: Vec<usize> = (0..rows.len()).collect();
        copies.sort_by_key(|&token| rows[token]);
        let copy_bounds: Vec<_> =
            (0..=row_count).map(|row| copies.partition_point(|&token| rows[token] < row)).collect();
        let tokens = rows.len();
        let positions = sequences.iter().flat_map(|sequence| &sequence.positions);
        let rows = rows.into_iter().zip(positions).flat_map(|(row, &at)| [row, at]).collect();
        let [rows, sights, seers, copies, copy_bounds] =
            [rows, sights, seers, copies, copy_bounds].map(|list| List::new(&list, device));
        Self { tokens, row_count, rows, sights, seers, copies, copy_bounds }
    }
}

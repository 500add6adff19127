//! The attention mask, as lists on the device. Tokens are numbered through all sequences of the
//! pass.

use burn_cubecl::CubeRuntime;

use super::launch::List;
use crate::kernel::Sequence;

#[derive(Clone)]
pub struct Visibility<R: CubeRuntime> {
    pub(super) tokens: usize,
    pub(super) row_count: usize,
    /// Each token's row and position. They share a list, since WebGPU binds only eight buffers.
    pub(super) rows: List<R>,
    /// Five numbers for each row: the start and end of its two ranges of keys, then its position.
    pub(super) key_ranges: List<R>,
    /// For each token, the start and end of the rows whose queries may attend to it.
    pub(super) attending_rows: List<R>,
    /// All tokens, sorted by the row that computes them.
    pub(super) tokens_by_row: List<R>,
    /// Where each row's tokens start in `tokens_by_row`, followed by where the last row's end.
    pub(super) row_bounds: List<R>,
}

impl<R: CubeRuntime> Visibility<R> {
    /// The queries of the sequences must be the rows of the pass, in order.
    pub(super) fn new(sequences: &[Sequence], device: &R::Device) -> Self {
        let (mut rows, mut key_ranges, mut attending_rows) = (Vec::new(), Vec::new(), Vec::new());
        let mut row_count = 0;
        for sequence in sequences {
            for query in &sequence.queries {
                let bounds = query.key_ranges.iter().flat_map(|seen| [seen.start, seen.end]);
                key_ranges.extend(bounds.map(|at| rows.len() + at).chain([query.position]));
            }
            let first = row_count;
            row_count += sequence.queries.len();
            attending_rows.extend([first, row_count].repeat(sequence.rows.len()));
            rows.extend(&sequence.rows);
        }
        let mut tokens_by_row: Vec<usize> = (0..rows.len()).collect();
        tokens_by_row.sort_by_key(|&token| rows[token]);
        let row_bounds: Vec<_> = (0..=row_count)
            .map(|row| tokens_by_row.partition_point(|&token| rows[token] < row))
            .collect();
        let tokens = rows.len();
        let positions = sequences.iter().flat_map(|sequence| &sequence.positions);
        let rows = rows.into_iter().zip(positions).flat_map(|(row, &at)| [row, at]).collect();
        let [rows, key_ranges, attending_rows, tokens_by_row, row_bounds] =
            [rows, key_ranges, attending_rows, tokens_by_row, row_bounds]
                .map(|list| List::new(&list, device));
        Self { tokens, row_count, rows, key_ranges, attending_rows, tokens_by_row, row_bounds }
    }
}

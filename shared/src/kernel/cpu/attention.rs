//! Attention over unpadded sequences.
//!
//! Each key and value head of each sequence is one task. Queries go in tiles, against only the keys
//! up to the tile's end, so memory grows linearly with length. The backward pass recomputes the
//! weights.

use std::ops::Range;
use std::sync::Arc;

use super::matrix::View;
use super::product::pieces;
use super::simd::{LANES, dot, softmax, tanh};
use super::{Matrix, threads};
use crate::kernel::{HeadConfig, Sequence};

const QUERIES_PER_TILE: usize = 16;

pub struct Attention {
    pub query: Matrix,
    pub key: Matrix,
    pub value: Matrix,
    pub heads: HeadConfig,
    pub sequences: Arc<[Sequence]>,
}

/// One key and value head of one sequence. The query heads of its group count as extra rows.
struct Task<'a> {
    attention: &'a Attention,
    sequence: &'a Sequence,
    head: usize,
}

impl Attention {
    pub fn forward(&self) -> Matrix {
        let mut output = Matrix::zeros(self.query.rows, self.query.columns);
        let results = threads::map(
            self.tasks(),
            #[inline(always)]
            |task| {
                (if self.query.rows == 1 { task.forward_in_place() } else { task.forward() }, task)
            },
        );
        for (mixed, task) in results {
            task.scatter(&mixed, &mut output, task.query_rows());
        }
        output
    }

    /// Returns the gradients of the queries, keys and values.
    pub fn backward(&self, grad_output: &Matrix) -> [Matrix; 3] {
        let [mut query, mut key, mut value] = [&self.query, &self.key, &self.value]
            .map(|input| Matrix::zeros(input.rows, input.columns));
        let results = threads::map(
            self.tasks(),
            #[inline(always)]
            |task| (task.backward(grad_output), task),
        );
        for ([query_part, key_part, value_part], task) in results {
            task.scatter(&query_part, &mut query, task.query_rows());
            task.scatter(&key_part, &mut key, task.key_rows());
            task.scatter(&value_part, &mut value, task.key_rows());
        }
        [query, key, value]
    }

    fn key_heads(&self) -> usize {
        self.key.columns / self.heads.dim
    }

    fn tasks(&self) -> Vec<Task<'_>> {
        (self.sequences.iter())
            .flat_map(|sequence| {
                (0..self.key_heads()).map(move |head| Task { attention: self, sequence, head })
            })
            .collect()
    }
}

impl Task<'_> {
    #[inline(always)]
    fn forward(&self) -> Vec<f32> {
        let Attention { query, key, value, heads: HeadConfig { dim: head_dim, .. }, .. } =
            self.attention;
        let queries = self.gather(query, self.query_rows());
        let keys = self.transpose_padded(&self.gather(key, self.key_rows()));
        let values = self.gather(value, self.key_rows());

        let mut mixed = vec![0.0; queries.len()];
        for tile in pieces(0..self.sequence.queries.len(), QUERIES_PER_TILE) {
            let (query_span, seen) = self.spans(&tile);
            let weights =
                self.weights(&tile, self.scores(&tile, &queries[query_span.clone()], &keys));
            let values = View::new(&values[seen], *head_dim);
            let weights = weights.view().block(0..weights.rows, 0..values.shape()[0]);
            weights.times(values).add_to(&mut mixed[query_span]);
        }
        mixed
    }

    /// A new token's one query cannot repay laying out the cached keys and values, so they are
    /// read where they lie.
    #[inline(always)]
    fn forward_in_place(&self) -> Vec<f32> {
        let Attention { query, key, value, heads, .. } = self.attention;
        let (Sequence { rows, positions, queries }, columns) = (self.sequence, self.columns(key));
        let seen: Vec<_> = (queries[0].key_ranges.clone().into_iter().flatten())
            .filter(|&token| heads.reaches(queries[0].position, positions[token]))
            .map(|token| rows[token] * key.columns + columns.start)
            .collect();
        let (keys, values) = (key.values(), value.values());
        let queries = &query.row(0)[self.columns(query)];
        let (mut mixed, mut weights) = (vec![0.0; queries.len()], vec![0.0; seen.len()]);
        for (query, mixed) in queries.chunks(heads.dim).zip(mixed.chunks_mut(heads.dim)) {
            for (weight, &start) in weights.iter_mut().zip(&seen) {
                *weight = dot(query, &keys[start..][..heads.dim]) * heads.scale;
            }
            self.cap(&mut weights);
            softmax(&mut weights);
            for (weight, &start) in weights.iter().zip(&seen) {
                for (sum, value) in mixed.iter_mut().zip(&values[start..]) {
                    *sum += weight * value;
                }
            }
        }
        mixed
    }

    #[inline(always)]
    fn backward(&self, grad_output: &Matrix) -> [Vec<f32>; 3] {
        let Attention { query, key, value, .. } = self.attention;
        let HeadConfig { dim: head_dim, scale, softcap, .. } = &self.attention.heads;
        let [queries, grad_rows] =
            [query, grad_output].map(|matrix| self.gather(matrix, self.query_rows()));
        let [keys, values] = [key, value].map(|matrix| self.gather(matrix, self.key_rows()));
        let [transposed_keys, transposed_values] =
            [&keys, &values].map(|rows| self.transpose_padded(rows));
        let heads = |values| View::new(values, *head_dim);

        let [mut grad_query, mut grad_key, mut grad_value] =
            [&queries, &keys, &values].map(|input| vec![0.0; input.len()]);
        for tile in pieces(0..self.sequence.queries.len(), QUERIES_PER_TILE) {
            let (query_span, seen) = self.spans(&tile);
            let (queries, grad_rows) =
                (&queries[query_span.clone()], heads(&grad_rows[query_span.clone()]));
            let scores = self.scores(&tile, queries, &transposed_keys);
            let capped = softcap.map(|cap| (cap, scores.values().to_vec()));
            let weights = self.weights(&tile, scores);
            let values = transposed_values.view().block(0..*head_dim, 0..weights.columns);
            let mut grad_scores = grad_rows.times(values).to_matrix();
            let rows = grad_scores.values_mut().chunks_mut(weights.columns);
            for (gradients, weights) in rows.zip(weights.values().chunks(weights.columns)) {
                let mean = dot(gradients, weights);
                for (gradient, weight) in gradients.iter_mut().zip(weights) {
                    *gradient = weight * (*gradient - mean) * scale;
                }
            }
            if let Some((cap, scores)) = capped {
                for (gradient, score) in grad_scores.values_mut().iter_mut().zip(scores) {
                    *gradient *= 1.0 - (score / cap).powi(2);
                }
            }

            let [weights, scores] = [&weights, &grad_scores]
                .map(|matrix| matrix.view().block(0..matrix.rows, 0..seen.len() / head_dim));
            weights.transposed().times(grad_rows).add_to(&mut grad_value[seen.clone()]);
            scores.times(heads(&keys[seen.clone()])).add_to(&mut grad_query[query_span]);
            scores.transposed().times(heads(queries)).add_to(&mut grad_key[seen]);
        }
        [grad_query, grad_key, grad_value]
    }

    /// The scores of a tile's queries, against the keys that it sees and some padding.
    #[inline(always)]
    fn scores(&self, tile: &Range<usize>, queries: &[f32], transposed_keys: &Matrix) -> Matrix {
        let HeadConfig { dim, scale, .. } = self.attention.heads;
        let width = self.keys_seen(tile).next_multiple_of(LANES);
        let keys = transposed_keys.view().block(0..dim, 0..width);
        let mut scores = View::new(queries, dim).times(keys).scaled(scale).to_matrix();
        self.cap(scores.values_mut());
        scores
    }

    #[inline(always)]
    fn cap(&self, scores: &mut [f32]) {
        if let Some(cap) = self.attention.heads.softcap {
            for score in scores {
                *score = cap * tanh(*score / cap);
            }
        }
    }

    /// Turns a tile's scores into weights, which are 0 for the keys that a query does not see.
    #[inline(always)]
    fn weights(&self, tile: &Range<usize>, mut weights: Matrix) -> Matrix {
        let (heads, width) = (self.attention.heads, weights.columns);
        let group = weights.rows / tile.len();
        for (index, row) in weights.values_mut().chunks_mut(width).enumerate() {
            let query = &self.sequence.queries[tile.start + index / group];
            if heads.window.is_some() {
                for (score, &position) in row.iter_mut().zip(&self.sequence.positions) {
                    if !heads.reaches(query.position, position) {
                        *score = f32::NEG_INFINITY;
                    }
                }
            }
            // With the gap closed, the sum rounds alike wherever the branch lies in its layout.
            let [earlier, branch] = &query.key_ranges;
            let (seen, has_gap) = (earlier.end + branch.len(), earlier.end < branch.start);
            if has_gap {
                row.copy_within(branch.clone(), earlier.end);
            }
            row[seen..seen.next_multiple_of(LANES)].fill(f32::NEG_INFINITY);
            softmax(&mut row[..seen.next_multiple_of(LANES)]);
            if has_gap {
                row.copy_within(earlier.end..seen, branch.start);
                row[earlier.end..branch.start].fill(0.0);
            }
            row[branch.end..].fill(0.0);
        }
        weights
    }

    fn keys_seen(&self, tile: &Range<usize>) -> usize {
        self.sequence.queries[tile.end - 1].key_ranges[1].end
    }

    /// Where a tile's queries lie among the gathered ones, and where the keys that it sees do.
    fn spans(&self, tile: &Range<usize>) -> (Range<usize>, Range<usize>) {
        let width = self.columns(&self.attention.query).len();
        (tile.start * width..tile.end * width, 0..self.keys_seen(tile) * self.attention.heads.dim)
    }

    fn query_rows(&self) -> impl ExactSizeIterator<Item = usize> {
        self.sequence.queries.iter().map(|query| query.row)
    }

    fn key_rows(&self) -> impl ExactSizeIterator<Item = usize> {
        self.sequence.rows.iter().copied()
    }

    /// The columns of this task's head or, in the query matrix, of its whole group of heads.
    fn columns(&self, matrix: &Matrix) -> Range<usize> {
        let width = matrix.columns / self.attention.key_heads();
        self.head * width..(self.head + 1) * width
    }

    fn gather(&self, matrix: &Matrix, rows: impl ExactSizeIterator<Item = usize>) -> Vec<f32> {
        let columns = self.columns(matrix);
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        rows.for_each(|row| values.extend_from_slice(&matrix.row(row)[columns.clone()]));
        values
    }

    /// Transposes `[seq, head_dim]` to `[head_dim, seq]`, and pads the rows to whole vectors.
    fn transpose_padded(&self, rows: &[f32]) -> Matrix {
        let head_dim = self.attention.heads.dim;
        let width = self.sequence.rows.len().next_multiple_of(LANES);
        let mut transposed = Matrix::zeros(head_dim, width);
        View::new(rows, head_dim).transposed().copy_into(transposed.values_mut(), width);
        transposed
    }

    fn scatter(&self, parts: &[f32], total: &mut Matrix, rows: impl Iterator<Item = usize>) {
        let (columns, width) = (self.columns(total), total.columns);
        let total = total.values_mut();
        for (row, parts) in rows.zip(parts.chunks(columns.len())) {
            for (sum, part) in total[row * width..][columns.clone()].iter_mut().zip(parts) {
                *sum += part;
            }
        }
    }
}

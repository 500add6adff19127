//! Attention over unpadded sequences.
//!
//! Each head of each sequence is one task. Queries go in tiles, against only the keys up to the
//! tile's end, so memory grows linearly with length. The backward pass recomputes the weights.

use std::ops::Range;
use std::sync::Arc;

use super::matrix::{View, add_product};
use super::simd::{dot, softmax};
use super::{Matrix, threads};
use crate::kernel::Sequence;

const QUERIES_PER_TILE: usize = 128;

pub struct Attention {
    pub query: Matrix,
    pub key: Matrix,
    pub value: Matrix,
    pub head_dim: usize,
    pub sequences: Arc<[Sequence]>,
}

/// One head of one sequence.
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
            |task| (task.forward(), task),
        );
        for (mixed, task) in results {
            task.add_into(&mut output, &mixed);
        }
        output
    }

    /// The slopes of the queries, keys and values.
    pub fn backward(&self, slope: &Matrix) -> [Matrix; 3] {
        let mut totals = [&self.query, &self.key, &self.value]
            .map(|input| Matrix::zeros(input.rows, input.columns));
        let results = threads::map(
            self.tasks(),
            #[inline(always)]
            |task| (task.backward(slope), task),
        );
        for (parts, task) in results {
            for (total, part) in totals.iter_mut().zip(parts) {
                task.add_into(total, &part);
            }
        }
        totals
    }

    fn tasks(&self) -> Vec<Task<'_>> {
        let heads = self.query.columns / self.head_dim;
        (self.sequences.iter())
            .flat_map(|sequence| {
                (0..heads).map(move |head| Task { attention: self, sequence, head })
            })
            .collect()
    }
}

impl Task<'_> {
    /// `[seq, head_dim]`
    #[inline(always)]
    fn forward(&self) -> Vec<f32> {
        let mut mixed = self.zeros();
        for tile in self.tiles() {
            let values = self.part(&self.attention.value, 0..tile.end);
            add_product(self.rows(&mut mixed, &tile), self.weights(&tile).view(), values, 1.0);
        }
        mixed
    }

    #[inline(always)]
    fn backward(&self, slope: &Matrix) -> [Vec<f32>; 3] {
        let Attention { query, key, value, .. } = self.attention;
        let [mut query_slope, mut key_slope, mut value_slope] =
            std::array::from_fn(|_| self.zeros());
        for tile in self.tiles() {
            let seen = 0..tile.end;
            let weights = self.weights(&tile);
            let slope = self.part(slope, tile.clone());
            add_product(
                self.rows(&mut value_slope, &seen),
                weights.view().transposed(),
                slope,
                1.0,
            );

            let mut score_slope = slope.times(self.part(value, seen.clone()).transposed(), 1.0);
            for (slopes, weights) in
                score_slope.values_mut().chunks_mut(tile.end).zip(weights.values().chunks(tile.end))
            {
                let mean = dot(slopes, weights);
                for (slope, weight) in slopes.iter_mut().zip(weights) {
                    *slope = weight * (*slope - mean);
                }
            }
            let (scores, scale) = (score_slope.view(), self.scale());
            add_product(
                self.rows(&mut query_slope, &tile),
                scores,
                self.part(key, seen.clone()),
                scale,
            );
            add_product(
                self.rows(&mut key_slope, &seen),
                scores.transposed(),
                self.part(query, tile),
                scale,
            );
        }
        [query_slope, key_slope, value_slope]
    }

    /// The attention weights of a tile of queries, `[tile.len(), tile.end]`.
    #[inline(always)]
    fn weights(&self, tile: &Range<usize>) -> Matrix {
        let keys = self.part(&self.attention.key, 0..tile.end).transposed();
        let mut weights = self.part(&self.attention.query, tile.clone()).times(keys, self.scale());
        let sights = &self.sequence.sights[tile.clone()];
        for (row, [earlier, own]) in weights.values_mut().chunks_mut(tile.end).zip(sights) {
            row[earlier.end..own.start].fill(f32::NEG_INFINITY);
            softmax(&mut row[..own.end]);
            row[own.end..].fill(0.0);
        }
        weights
    }

    fn scale(&self) -> f32 {
        1.0 / (self.attention.head_dim as f32).sqrt()
    }

    fn tiles(&self) -> impl Iterator<Item = Range<usize>> {
        let seq = self.sequence.sights.len();
        (0..seq)
            .step_by(QUERIES_PER_TILE)
            .map(move |start| start..seq.min(start + QUERIES_PER_TILE))
    }

    fn zeros(&self) -> Vec<f32> {
        vec![0.0; self.sequence.sights.len() * self.attention.head_dim]
    }

    fn rows<'a>(&self, values: &'a mut [f32], tokens: &Range<usize>) -> &'a mut [f32] {
        &mut values[tokens.start * self.attention.head_dim..tokens.end * self.attention.head_dim]
    }

    /// This head's columns. Where `matrix` has fewer heads than the queries, a group shares one.
    fn columns(&self, matrix: &Matrix) -> Range<usize> {
        let Attention { query, head_dim, .. } = self.attention;
        let head = self.head / (query.columns / matrix.columns);
        head * head_dim..(head + 1) * head_dim
    }

    fn part<'a>(&self, matrix: &'a Matrix, tokens: Range<usize>) -> View<'a> {
        let start = self.sequence.start;
        matrix.view().block(start + tokens.start..start + tokens.end, self.columns(matrix))
    }

    fn add_into(&self, total: &mut Matrix, part: &[f32]) {
        let (columns, width) = (self.columns(total), total.columns);
        let rows = total.values_mut().chunks_mut(width).skip(self.sequence.start);
        for (row, part) in rows.zip(part.chunks(columns.len())) {
            for (sum, value) in row[columns.clone()].iter_mut().zip(part) {
                *sum += value;
            }
        }
    }
}

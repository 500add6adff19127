//! Attention that visits only the keys which a row sees, and stores no weights.
//!
//! A unit keeps one head of one row in its registers. Its neighbours have the next rows, so they
//! mostly read the same key at the same time. No sum uses atomics, so results repeat to the bit.
//!
//! The inner loops are little but loads, so those kernels have no bounds checks. Spare units end
//! at once, and all other indices come from shapes or from a [`Visibility`] of the same rows.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::launch::{CUBE, Matrix, get, set};
use super::registers::{blend, dot, load, store, zeros};
use super::visibility::Visibility;
use crate::kernel;

/// The cubes are small, since each unit needs many registers.
const HEAD_CUBE: CubeDim = CubeDim::new_1d(64);

pub struct Attention<R: CubeRuntime> {
    pub output: Matrix<R>,
    query_key_value: [Matrix<R>; 3],
    /// The log-sum-exp of each query's scores, as `[rows, heads]`.
    log_sums: Matrix<R>,
    heads: HeadConfig,
    visibility: Visibility<R>,
}

/// The settings that the kernels are compiled for. Floats are held as bits, so that they can be
/// hashed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct HeadConfig {
    dim: usize,
    /// The number of query heads that share a key and value head.
    group: usize,
    scale: u32,
    softcap: Option<u32>,
    window: Option<u32>,
}

impl HeadConfig {
    fn new(heads: kernel::HeadConfig, group: usize) -> Self {
        Self {
            dim: heads.dim,
            group,
            scale: heads.scale.to_bits(),
            softcap: heads.softcap.map(f32::to_bits),
            window: heads.window.map(|window| window as u32),
        }
    }

    fn scale(self) -> f32 {
        f32::from_bits(self.scale)
    }

    fn cap(self) -> f32 {
        self.softcap.map_or(0.0, f32::from_bits)
    }
}

impl<R: CubeRuntime> Attention<R> {
    pub fn new(
        query_key_value: [Matrix<R>; 3],
        heads: kernel::HeadConfig,
        visibility: Visibility<R>,
    ) -> Self {
        let query_key_value = query_key_value.map(Matrix::with_adjacent_columns);
        let [query, key, _] = &query_key_value;
        let [rows, width] = query.shape();
        assert_eq!(rows, visibility.row_count);
        let heads = HeadConfig::new(heads, width / key.shape()[1]);
        let [output, log_sums] =
            [width, width / heads.dim].map(|columns| query.blank([rows, columns]));
        // SAFETY: see the head of this file.
        unsafe {
            attention_forward::launch_unchecked(
                query.client(),
                log_sums.unit_per_value(HEAD_CUBE),
                HEAD_CUBE,
                Inputs::arguments(&query_key_value, &visibility),
                output.argument(),
                log_sums.argument(),
                heads,
            );
        }
        Self { output, query_key_value, log_sums, heads, visibility }
    }

    /// Returns the gradients of the queries, keys and values.
    pub fn backward(&self, grad_output: &Matrix<R>) -> [Matrix<R>; 3] {
        let Self { query_key_value, log_sums, visibility, .. } = self;
        let grad_output = &grad_output.clone().with_adjacent_columns();
        let [grad_query, means] = [grad_output, log_sums].map(|like| like.blank(like.shape()));
        // SAFETY: see the head of this file.
        unsafe {
            query_gradients::launch_unchecked(
                grad_output.client(),
                log_sums.unit_per_value(HEAD_CUBE),
                HEAD_CUBE,
                Inputs::arguments(query_key_value, visibility),
                self.output.argument(),
                log_sums.argument(),
                grad_output.argument(),
                grad_query.argument(),
                means.argument(),
                self.heads,
            );
        }

        // The work is split by token, since a row that all sequences share would take one unit too
        // long.
        let parts =
            [(); 2].map(|()| grad_output.blank([visibility.tokens, grad_output.shape()[1]]));
        let units = visibility.tokens * log_sums.shape()[1];
        // SAFETY: see the head of this file.
        unsafe {
            key_value_gradients::launch_unchecked(
                grad_output.client(),
                cubecl::calculate_cube_count_elemwise(grad_output.client(), units, HEAD_CUBE),
                HEAD_CUBE,
                Inputs::arguments(query_key_value, visibility),
                visibility.attending_rows.argument(),
                (log_sums.argument(), means.argument()),
                grad_output.argument(),
                parts[0].argument(),
                parts[1].argument(),
                self.heads,
            );
        }
        let [grad_key, grad_value] = parts.map(|parts| {
            let total = grad_output.blank(query_key_value[1].shape());
            sum_shared_rows::launch(
                grad_output.client(),
                total.unit_per_value(CUBE),
                CUBE,
                parts.argument(),
                visibility.tokens_by_row.argument(),
                visibility.row_bounds.argument(),
                total.argument(),
                self.heads,
            );
            total
        });
        [grad_query, grad_key, grad_value]
    }
}

#[derive(CubeLaunch, CubeType)]
pub struct Inputs {
    query: Tensor<f32>,
    key: Tensor<f32>,
    value: Tensor<f32>,
    rows: Tensor<u32>,
    key_ranges: Tensor<u32>,
}

impl Inputs {
    fn arguments<R: CubeRuntime>(
        matrices: &[Matrix<R>; 3],
        visibility: &Visibility<R>,
    ) -> InputsLaunch<R> {
        let [query, key, value] = matrices.each_ref().map(Matrix::argument);
        InputsLaunch::new(
            query,
            key,
            value,
            visibility.rows.argument(),
            visibility.key_ranges.argument(),
        )
    }
}

/// Scales the product of a query and a key, and applies any soft cap.
#[cube]
fn score_of(product: f32, #[comptime] heads: HeadConfig) -> f32 {
    let mut score = comptime![heads.scale()].runtime() * product;
    if comptime![heads.softcap.is_some()] {
        let cap = comptime![heads.cap()].runtime();
        // Some GPUs take the tanh as a ratio of exponentials, which overflow.
        score = cap * f32::tanh(max(min(score / cap, 15.0), -15.0));
    }
    score
}

/// The derivative of the soft cap where it gave `score`.
#[cube]
fn softcap_derivative(score: f32, #[comptime] heads: HeadConfig) -> f32 {
    let mut softcap_derivative = 1.0f32;
    if comptime![heads.softcap.is_some()] {
        let share = score / comptime![heads.cap()].runtime();
        softcap_derivative -= share * share;
    }
    softcap_derivative
}

#[cube]
fn is_in_window(inputs: &Inputs, row: usize, token: usize, #[comptime] heads: HeadConfig) -> bool {
    let mut is_in = true;
    if comptime![heads.window.is_some()] {
        let (query, key) = (inputs.key_ranges[5 * row + 4], inputs.rows[2 * token + 1]);
        is_in = max(query, key) - min(query, key) < comptime![heads.window.unwrap_or(0)];
    }
    is_in
}

/// Computes one head of one row in each unit, with an online softmax as in FlashAttention.
#[cube(launch_unchecked)]
fn attention_forward(
    inputs: &Inputs,
    output: &mut Tensor<f32>,
    log_sums: &mut Tensor<f32>,
    #[comptime] heads: HeadConfig,
) {
    let (head, row) = (ABSOLUTE_POS / log_sums.shape(0), ABSOLUTE_POS % log_sums.shape(0));
    if head >= log_sums.shape(1) {
        terminate!();
    }
    let (dim, key_head) = (comptime![heads.dim], head / comptime![heads.group]);
    let query = load(&inputs.query, row, head, dim);
    let mut mixed = zeros(dim);
    // The running maximum starts finite, because shader compilers may assume that there are no
    // infinities.
    let mut largest = f32::new(-1e30f32);
    let mut total = 0.0f32;
    for range in range_stepped(5 * row, 5 * row + 4, 2usize) {
        for token in inputs.key_ranges[range] as usize..inputs.key_ranges[range + 1] as usize {
            if is_in_window(inputs, row, token, heads) {
                let seen_row = inputs.rows[2 * token] as usize;
                let score = score_of(dot(&query, &inputs.key, seen_row, key_head, dim), heads);
                let raised = max(largest, score);
                let (kept, weight) = (f32::exp(largest - raised), f32::exp(score - raised));
                blend(&mut mixed, kept, weight, &inputs.value, seen_row, key_head, dim);
                total = total * kept + weight;
                largest = raised;
            }
        }
    }
    store(&mixed, 1.0 / total, output, row, head, dim);
    set(log_sums, row, head, largest + f32::ln(total));
}

/// Computes the queries' gradients. It also writes `means`, the weighted mean gradient of each
/// query's attention weights, which FlashAttention calls delta.
#[cube(launch_unchecked)]
fn query_gradients(
    inputs: &Inputs,
    output: &Tensor<f32>,
    log_sums: &Tensor<f32>,
    grad_output: &Tensor<f32>,
    grad_query: &mut Tensor<f32>,
    means: &mut Tensor<f32>,
    #[comptime] heads: HeadConfig,
) {
    let (head, row) = (ABSOLUTE_POS / log_sums.shape(0), ABSOLUTE_POS % log_sums.shape(0));
    if head >= log_sums.shape(1) {
        terminate!();
    }
    let (dim, scale) = (comptime![heads.dim], comptime![heads.scale()].runtime());
    let key_head = head / comptime![heads.group];
    let query = load(&inputs.query, row, head, dim);
    let grad_row = load(grad_output, row, head, dim);
    let (log_sum, mean) = (get(log_sums, row, head), dot(&grad_row, output, row, head, dim));
    let mut sum = zeros(dim);
    for range in range_stepped(5 * row, 5 * row + 4, 2usize) {
        for token in inputs.key_ranges[range] as usize..inputs.key_ranges[range + 1] as usize {
            if is_in_window(inputs, row, token, heads) {
                let seen_row = inputs.rows[2 * token] as usize;
                let score = score_of(dot(&query, &inputs.key, seen_row, key_head, dim), heads);
                let weight = f32::exp(score - log_sum) * softcap_derivative(score, heads);
                let grad_score =
                    weight * (dot(&grad_row, &inputs.value, seen_row, key_head, dim) - mean);
                blend(&mut sum, 1.0, grad_score, &inputs.key, seen_row, key_head, dim);
            }
        }
    }
    store(&sum, scale, grad_query, row, head, dim);
    set(means, row, head, mean);
}

/// Computes the gradients of each token's key and value, separately for each query head.
#[cube(launch_unchecked)]
fn key_value_gradients(
    inputs: &Inputs,
    attending_rows: &Tensor<u32>,
    log_sums_and_means: &(Tensor<f32>, Tensor<f32>),
    grad_output: &Tensor<f32>,
    key_parts: &mut Tensor<f32>,
    value_parts: &mut Tensor<f32>,
    #[comptime] heads: HeadConfig,
) {
    let (log_sums, means) = log_sums_and_means;
    let (head, token) = (ABSOLUTE_POS / key_parts.shape(0), ABSOLUTE_POS % key_parts.shape(0));
    if head >= log_sums.shape(1) {
        terminate!();
    }
    let (dim, scale) = (comptime![heads.dim], comptime![heads.scale()].runtime());
    let (key_row, key_head) = (inputs.rows[2 * token] as usize, head / comptime![heads.group]);
    let key = load(&inputs.key, key_row, key_head, dim);
    let value = load(&inputs.value, key_row, key_head, dim);
    let mut key_sum = zeros(dim);
    let mut value_sum = zeros(dim);
    for row in attending_rows[2 * token] as usize..attending_rows[2 * token + 1] as usize {
        let (at, ranges_start) = (token as u32, 5 * row);
        let is_earlier = at < inputs.key_ranges[ranges_start + 1];
        let is_own =
            inputs.key_ranges[ranges_start + 2] <= at && at < inputs.key_ranges[ranges_start + 3];
        if (is_earlier || is_own) && is_in_window(inputs, row, token, heads) {
            let score = score_of(dot(&key, &inputs.query, row, head, dim), heads);
            let weight = f32::exp(score - get(log_sums, row, head));
            let grad_score =
                weight * (dot(&value, grad_output, row, head, dim) - get(means, row, head));
            blend(
                &mut key_sum,
                1.0,
                grad_score * softcap_derivative(score, heads),
                &inputs.query,
                row,
                head,
                dim,
            );
            blend(&mut value_sum, 1.0, weight, grad_output, row, head, dim);
        }
    }
    store(&key_sum, scale, key_parts, token, head, dim);
    store(&value_sum, 1.0, value_parts, token, head, dim);
}

/// Sums the partial gradients over the tokens that share a row and the query heads of a group.
#[cube(launch)]
fn sum_shared_rows(
    parts: &Tensor<f32>,
    tokens_by_row: &Tensor<u32>,
    bounds: &Tensor<u32>,
    total: &mut Tensor<f32>,
    #[comptime] heads: HeadConfig,
) {
    let (dim, group) = (comptime![heads.dim], comptime![heads.group]);
    let (row, column) = (ABSOLUTE_POS / total.shape(1), ABSOLUTE_POS % total.shape(1));
    if row < total.shape(0) {
        let first = column / dim * group * dim + column % dim;
        let mut sum = 0.0f32;
        for copy in bounds[row]..bounds[row + 1] {
            for member in 0..group {
                sum += get(parts, tokens_by_row[copy as usize] as usize, first + member * dim);
            }
        }
        set(total, row, column, sum);
    }
}

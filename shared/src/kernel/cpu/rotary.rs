//! Rotary position embeddings.

use super::Matrix;

/// Rotates each head's pairs of channels. `direction` is 1 for the forward pass, and -1 for the
/// backward pass, which is the opposite rotation.
pub fn apply_rotary(
    input: &Matrix,
    cos: &Matrix,
    sin: &Matrix,
    head_dim: usize,
    direction: f32,
) -> Matrix {
    let half = cos.columns;
    Matrix::from_rows(
        input.rows,
        input.columns,
        #[inline(always)]
        |row, output| {
            let (cos, sin) = (cos.row(row), sin.row(row));
            output.copy_from_slice(input.row(row));
            for head in output.chunks_exact_mut(head_dim) {
                let (first, second) = head.split_at_mut(half);
                for (((x, y), cos), sin) in first.iter_mut().zip(second).zip(cos).zip(sin) {
                    let sin = sin * direction;
                    (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
                }
            }
        },
    )
}

//! Seeded samples of questions and lines.

/// Removes a seeded sample of `size` items and returns it. Both parts keep their order.
pub fn split_off_sample<T>(items: &mut Vec<T>, size: usize, seed: u64) -> Vec<T> {
    let mut is_chosen: Vec<bool> = (0..items.len()).map(|index| index < size).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut is_chosen);
    let mut is_chosen = is_chosen.into_iter();
    items.extract_if(.., |_| is_chosen.next() == Some(true)).collect()
}

//! The only code that translates between slots and options.

use std::collections::BTreeSet;

/// An order of options: which option is shown in each slot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Permutation {
    option_in_slot: Vec<usize>,
}

impl Permutation {
    pub fn identity(count: usize) -> Self {
        Self { option_in_slot: (0..count).collect() }
    }

    /// The order that sorts `items`. Equal items keep their given order.
    pub fn sorting<T: Ord>(items: &[T]) -> Self {
        let mut order = Self::identity(items.len());
        order.option_in_slot.sort_by_key(|&option| &items[option]);
        order
    }

    /// All `count!` orders, the identity first.
    pub fn all(count: usize) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(Self::identity(count)), Self::successor)
    }

    /// `size` distinct orders, in lexicographic sequence. There must be as many.
    pub(crate) fn sample(count: usize, size: usize, seed: u64) -> impl Iterator<Item = Self> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut sample = BTreeSet::new();
        while sample.len() < size {
            // Unlike a shuffle, this draws alike where `usize` has 32 bits, as in a browser.
            let keys: Vec<_> = (0..count).map(|_| random.u64(..)).collect();
            sample.insert(Self::sorting(&keys).option_in_slot);
        }
        sample.into_iter().map(|option_in_slot| Self { option_in_slot })
    }

    /// This order, with its slots then arranged by `next`.
    pub(crate) fn then(&self, next: &Self) -> Self {
        Self { option_in_slot: next.arrange(&self.option_in_slot) }
    }

    /// The next order in lexicographic sequence.
    fn successor(&self) -> Option<Self> {
        let mut slots = self.option_in_slot.clone();
        let pivot = slots.windows(2).rposition(|pair| pair[0] < pair[1])?;
        let larger = slots.iter().rposition(|&option| option > slots[pivot])?;
        slots.swap(pivot, larger);
        slots[pivot + 1..].reverse();
        Some(Self { option_in_slot: slots })
    }

    /// From a list by option to a list by slot.
    ///
    /// # Panics
    /// If the list's length is not the permutation's.
    pub fn arrange<T: Clone>(&self, by_option: &[T]) -> Vec<T> {
        assert_eq!(by_option.len(), self.option_in_slot.len());
        (self.option_in_slot.iter()).map(|&option| by_option[option].clone()).collect()
    }

    /// From a list by slot back to a list by option.
    ///
    /// # Panics
    /// If the list's length is not the permutation's.
    pub fn restore<T: Clone>(&self, by_slot: &[T]) -> Vec<T> {
        Self::sorting(&self.option_in_slot).arrange(by_slot)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn all_orders_are_distinct_and_restore_undoes_arrange() {
        let options = ['a', 'b', 'c', 'd'];
        let mut seen = HashSet::new();
        for order in Permutation::all(4) {
            let shown = order.arrange(&options);
            assert_eq!(order.restore(&shown), options);
            assert!(seen.insert(shown));
        }
        assert_eq!(seen.len(), 24);
    }

    #[test]
    fn sorting_sorts() {
        let options = ["pear", "apple", "fig"];
        assert_eq!(Permutation::sorting(&options).arrange(&options), ["apple", "fig", "pear"]);
    }
}

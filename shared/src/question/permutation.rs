//! The only code that translates between slots and options.

use std::collections::BTreeSet;

/// An order of options: which option is shown in each slot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Permutation {
    option_in_slot: Vec<usize>,
}

impl Permutation {
    /// The order that leaves `count` options where they are.
    pub fn identity(count: usize) -> Self {
        Self { option_in_slot: (0..count).collect() }
    }

    /// The order that sorts `items`. Equal items keep their given order.
    pub fn sorting<T: Ord>(items: &[T]) -> Self {
        Self::sorting_by(items.len(), &|a, b| items[a].cmp(&items[b]))
    }

    /// The same for `count` items that `compare` takes by index. Whatever the page sorts goes
    /// through this, since each generic sort would add 7 KB to it.
    #[doc(hidden)]
    pub fn sorting_by(count: usize, compare: &dyn Fn(usize, usize) -> std::cmp::Ordering) -> Self {
        let mut order = Self::identity(count);
        order.option_in_slot.sort_by(|&a, &b| compare(a, b));
        order
    }

    /// All `count!` orders, the identity first.
    pub fn all(count: usize) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(Self::identity(count)), Self::successor)
    }

    /// The orders that a method is tested on: the identity, its reverse, and then all others or,
    /// if that would be more than `size`, a seeded sample of them.
    pub fn survey(count: usize, size: usize, seed: u64) -> Vec<Self> {
        let ends = [Self::identity(count), Self { option_in_slot: (0..count).rev().collect() }];
        let mut others: Vec<_> = match Self::all(count).nth(size) {
            None => Self::all(count).collect(),
            Some(_) => Self::sample(count, size, seed).collect(),
        };
        others.retain(|order| !ends.contains(order));
        let mut random = fastrand::Rng::with_seed(seed);
        while others.len() > size.saturating_sub(2) {
            others.remove(random.u32(..others.len() as u32) as usize);
        }
        ends.into_iter().chain(others).take(size).collect()
    }

    pub(crate) fn rotations(count: usize) -> impl Iterator<Item = Self> {
        (0..count)
            .map(move |first| Self { option_in_slot: (first..count).chain(0..first).collect() })
    }

    /// The option that is shown in each slot.
    pub fn option_in_slot(&self) -> &[usize] {
        &self.option_in_slot
    }

    /// Draws `size` distinct orders, and lists them lexicographically. `count` options must have
    /// that many.
    pub(crate) fn sample(count: usize, size: usize, seed: u64) -> impl Iterator<Item = Self> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut sample = BTreeSet::new();
        while sample.len() < size {
            // Unlike a shuffle, this gives the same sample where `usize` has 32 bits, as in a
            // browser.
            let keys: Vec<_> = (0..count).map(|_| random.u64(..)).collect();
            sample.insert(Self::sorting(&keys).option_in_slot);
        }
        sample.into_iter().map(|option_in_slot| Self { option_in_slot })
    }

    /// An order of `count` options, in which this one arranges `slots` and the others stay.
    pub(super) fn within(&self, slots: &[usize], count: usize) -> Self {
        let mut whole = Self::identity(count);
        for (&slot, option) in slots.iter().zip(self.arrange(slots)) {
            whole.option_in_slot[slot] = option;
        }
        whole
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

    /// Turns a list by option into a list by slot.
    ///
    /// # Panics
    /// If the list's length is not the permutation's.
    pub fn arrange<T: Clone>(&self, by_option: &[T]) -> Vec<T> {
        assert_eq!(by_option.len(), self.option_in_slot.len());
        (self.option_in_slot.iter()).map(|&option| by_option[option].clone()).collect()
    }

    /// Turns a list by slot back into a list by option.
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
    fn a_survey_has_the_given_order_its_reverse_and_no_repeat() {
        for (count, size, expected) in
            [(2, 24, 2), (3, 24, 6), (4, 24, 24), (4, 5, 5), (13, 24, 24)]
        {
            let survey = Permutation::survey(count, size, 7);
            let distinct: HashSet<_> = survey.iter().map(Permutation::option_in_slot).collect();
            assert_eq!((survey.len(), distinct.len()), (expected, expected));
            assert!(survey[0].option_in_slot.is_sorted());
            assert!(survey[1].option_in_slot.iter().rev().is_sorted());
        }
        assert_ne!(Permutation::survey(5, 24, 0), Permutation::survey(5, 24, 1));
    }

    #[test]
    fn sorting_sorts() {
        let options = ["pear", "apple", "fig"];
        assert_eq!(Permutation::sorting(&options).arrange(&options), ["apple", "fig", "pear"]);
    }
}

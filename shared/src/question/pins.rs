//! Pinned options, which keep their slots in every order.

use super::positional;
use crate::{Error, Permutation, Question, Result};

impl Question {
    /// Pins the options with these indices, in addition to any that are pinned already. It fails on
    /// an index that is not within the options.
    pub fn with_pinned(self, options: impl IntoIterator<Item = usize>) -> Result<Self> {
        let (wanted, count) = (Vec::from_iter(options), self.options.len());
        match wanted.iter().find(|&&option| option >= count) {
            Some(option) => Err(Error::Question(format!(
                "option {option} is pinned, but the options are numbered 0 to {}",
                count - 1
            ))),
            None => Ok(self.pinning(|index, _| wanted.contains(&index))),
        }
    }

    /// Pins the options that have one of these texts, in any letter case.
    #[doc(hidden)]
    pub fn pinning_texts(self, texts: &[String]) -> Self {
        self.pinning(|_, option| texts.iter().any(|text| reads_as(option, text)))
    }

    /// Whether [`Self::pinning_texts`] would find an option with this text.
    #[doc(hidden)]
    pub fn has_option(&self, text: &str) -> bool {
        self.options.iter().any(|option| reads_as(option, text))
    }

    /// Pins `None of the above`, `All of these` and their kind.
    #[doc(hidden)]
    pub fn pinning_positional(self) -> Self {
        self.pinning(|_, option| positional::is_catch_all(option))
    }

    /// Whether [`Self::pinning_positional`] would pin another option.
    #[doc(hidden)]
    pub fn has_unpinned_catch_all(&self) -> bool {
        self.movable().into_iter().any(|slot| positional::is_catch_all(&self.options[slot]))
    }

    fn pinning(mut self, is_wanted: impl Fn(usize, &str) -> bool) -> Self {
        let is_pinned =
            |&index: &usize| self.pinned.contains(&index) || is_wanted(index, &self.options[index]);
        self.pinned = (0..self.options.len()).filter(is_pinned).collect();
        self
    }

    /// The indices of the options that keep their slots in every order.
    pub fn pinned(&self) -> &[usize] {
        &self.pinned
    }

    /// The indices of the options that are not pinned.
    #[doc(hidden)]
    pub fn movable(&self) -> Vec<usize> {
        (0..self.options.len()).filter(|index| !self.pinned.contains(index)).collect()
    }

    /// Whether the same options stand above and below `slot` in every order.
    pub(super) fn is_anchored(&self, slot: usize) -> bool {
        let movable = self.movable();
        movable.iter().all(|&other| other < slot) || movable.iter().all(|&other| other > slot)
    }

    /// Turns an order of the movable options into an order of all.
    pub(crate) fn around_pins(&self, order: &Permutation) -> Permutation {
        order.within(&self.movable(), self.options.len())
    }

    /// Every order that leaves the pinned options in their slots, the given one first.
    #[doc(hidden)]
    pub fn all_orders(&self) -> impl Iterator<Item = Permutation> {
        Permutation::all(self.movable().len()).map(|order| self.around_pins(&order))
    }

    /// The orders of [`Permutation::survey`], with the pinned options left in their slots.
    pub fn survey(&self, size: usize, seed: u64) -> Vec<Permutation> {
        let orders = Permutation::survey(self.movable().len(), size, seed);
        orders.iter().map(|order| self.around_pins(order)).collect()
    }

    /// The order that sorts the movable options.
    #[doc(hidden)]
    pub fn sorting(&self) -> Permutation {
        let texts = Vec::from_iter(self.movable().into_iter().map(|index| &self.options[index]));
        self.around_pins(&Permutation::sorting(&texts))
    }

    /// The rotations of the movable options, of which there is at least one.
    pub(crate) fn rotations(&self) -> Vec<Permutation> {
        match self.movable().len() {
            0 => vec![Permutation::identity(self.options.len())],
            count => Permutation::rotations(count).map(|order| self.around_pins(&order)).collect(),
        }
    }
}

fn reads_as(option: &str, text: &str) -> bool {
    let plain = |text: &str| text.trim().trim_end_matches('.').to_lowercase();
    plain(option) == plain(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(question: &Question, orders: impl IntoIterator<Item = Permutation>) -> Vec<String> {
        orders.into_iter().map(|order| question.reordered(&order).options().concat()).collect()
    }

    #[test]
    fn a_pinned_option_keeps_its_slot_in_every_kind_of_order() {
        let question = Question::new("q", ["c", "X", "a", "b"]).unwrap().with_pinned([1]).unwrap();
        let all = ["cXab", "cXba", "aXcb", "aXbc", "bXca", "bXac"];
        assert_eq!(shown(&question, question.all_orders()), all);
        assert_eq!(shown(&question, question.rotations()), ["cXab", "aXbc", "bXca"]);
        assert_eq!(shown(&question, [question.sorting()]), ["aXbc"]);
        assert_eq!(shown(&question, question.survey(2, 0)), ["cXab", "bXac"]);
    }

    #[test]
    fn a_question_with_nothing_to_move_has_its_one_order() {
        for pinned in [&[1][..], &[0, 1]] {
            let question = Question::new("q", ["b", "a"]).unwrap();
            let question = question.with_pinned(pinned.iter().copied()).unwrap();
            assert_eq!(shown(&question, question.survey(24, 0)), ["ba", "ba"]);
            assert_eq!(shown(&question, question.rotations()), ["ba"]);
            assert_eq!(shown(&question, question.all_orders()), ["ba"]);
        }
    }

    #[test]
    fn a_pin_settles_an_option_only_if_its_meaning_then_stays() {
        let depends = |options: &[&str]| {
            Question::new("q", options).unwrap().pinning_positional().depends_on_position()
        };
        assert!(!depends(&["iron", "zinc", "All of the above", "None of the above"]));
        assert!(depends(&["iron", "zinc", "All of the above", "tin"]));
        assert!(depends(&["iron", "zinc", "Both A and B", "None of the above"]));
    }
}

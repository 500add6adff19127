//! A vote over the rotations of the given order. Each option stands once in each slot, but keeps
//! its neighbours, so the result still depends on that order.

use super::definition::prelude::*;
use super::vote::mean_probability;

pub(super) const DEFINITION: Definition = Definition {
    name: "cyclic",
    title: "Vote over rotations",
    summary: "Standard in every rotation, with the probabilities averaged",
    invariance: Invariance::None,
    templates: Templates::Any,
    orders: |ordering| ordering.question.rotations(),
    placement: Placement::Sequence,
    attention: AttentionPattern::Causal,
    aggregate: mean_probability,
    needs: &[],
    fitting: Fitting::None,
    is_trainable: false,
    generates: false,
};

//! Ordinary prompting with the options sorted by their text. It keeps the model's bias, but always
//! applies it to the same order.

use super::definition::prelude::*;

pub(super) const DEFINITION: Definition = Definition {
    name: "sorted",
    title: "Sorted",
    summary: "Standard, with the options sorted by text",
    invariance: Invariance::BySorting,
    templates: Templates::Any,
    orders: one_order,
    placement: Placement::Sequence,
    attention: AttentionPattern::Causal,
    aggregate: unchanged,
    needs: &[],
    fitting: Fitting::None,
    is_trainable: true,
    generates: true,
};

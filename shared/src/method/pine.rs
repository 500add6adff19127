//! PINE: the options attend to each other in full, and each head gives them positions by how much
//! it attends to them. The decoder's ranked attention does that arithmetic.

use super::definition::prelude::*;

pub(super) const DEFINITION: Definition = Definition {
    name: "pine",
    title: "PINE",
    summary: "PINE: each attention head places the options by their importance",
    invariance: Invariance::Inherent,
    templates: Templates::Unlettered,
    orders: one_order,
    placement: Placement::Parallel,
    attention: AttentionPattern::Ranked,
    aggregate: unchanged,
    needs: &[Capability::ParallelSets, Capability::Internals, Capability::RotaryPositions],
    fitting: Fitting::None,
    is_trainable: false,
    generates: false,
};

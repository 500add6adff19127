//! Set-Based Prompting (McIlroy-Young et al., 2024). The options start at the same position and do
//! not attend to each other, so nothing in the prompt tells their order.

use super::definition::prelude::*;

pub(super) const DEFINITION: Definition = Definition {
    name: "sbp",
    title: "Set-Based Prompting",
    summary: "Set-Based Prompting: options side by side, unaware of each other",
    invariance: Invariance::Inherent,
    templates: Templates::Unlettered,
    orders: one_order,
    placement: Placement::Parallel,
    attention: AttentionPattern::Causal,
    aggregate: unchanged,
    needs: &[Capability::ParallelSets],
    fitting: Fitting::None,
    is_trainable: true,
    generates: true,
};

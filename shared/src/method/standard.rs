//! Ordinary prompting: the options follow one another as they were given.

use super::definition::prelude::*;

pub(super) const DEFINITION: Definition = Definition {
    name: "standard",
    title: "Standard prompting",
    summary: "Options one after another, as given",
    invariance: Invariance::None,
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

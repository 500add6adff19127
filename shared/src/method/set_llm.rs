//! Set-LLM: SBP's parallel options in a prompt whose tokens also attend to what follows them. A
//! model must be tuned for that before it answers well.

use super::definition::prelude::*;

pub(super) const DEFINITION: Definition = Definition {
    name: "set-llm",
    title: "Set-LLM",
    summary: "Set-LLM: SBP in a prompt that is read both ways; needs tuning",
    invariance: Invariance::Inherent,
    templates: Templates::Unlettered,
    orders: one_order,
    placement: Placement::Parallel,
    attention: AttentionPattern::Bidirectional,
    aggregate: unchanged,
    needs: &[Capability::ParallelSets, Capability::Internals],
    fitting: Fitting::None,
    is_trainable: true,
    generates: true,
};

//! Cloze prompting: the options are not shown, and each is scored as the answer to the question.

use super::definition::prelude::*;
use crate::prompt::Wording;

const WORDING: Wording = Wording {
    system: None,
    prefix: "Question: {question}",
    option: None,
    suffix: "\nAnswer:",
    answer: " {option}",
    is_tokenised_apart: false,
};

pub(super) const DEFINITION: Definition = Definition {
    name: "cloze",
    title: "Cloze (no options)",
    summary: "No options shown; each is scored as the answer",
    invariance: Invariance::Inherent,
    templates: Templates::Own(WORDING),
    orders: one_order,
    placement: Placement::Sequence,
    attention: AttentionPattern::Causal,
    aggregate: unchanged,
    needs: &[],
    fitting: Fitting::None,
    is_trainable: true,
    generates: false,
};

//! UniBias (Zhou et al., 2024): the neurons and attention heads that favour a letter are silenced
//! in every pass.

#[cfg(feature = "train")]
mod search;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definition::prelude::*;
use super::fitted::percent;
use super::{Estimator, FittedState, FittingData};
use crate::backend::{Pending, Scorer};
use crate::model::Edits;
use crate::text::count;
use crate::{Prompt, Question};

pub(super) const DEFINITION: Definition = Definition {
    name: "unibias",
    title: "UniBias",
    summary: "UniBias: silences neurons and heads that favour a letter",
    invariance: Invariance::None,
    templates: Templates::Lettered,
    orders: one_order,
    placement: Placement::Sequence,
    attention: AttentionPattern::Causal,
    aggregate: unchanged,
    needs: &[Capability::Internals],
    fitting: Fitting::Estimated(Estimator {
        data: FittingData::SupportSet,
        #[cfg(feature = "train")]
        fit: |input| Box::pin(search::fit(input)),
    }),
    is_trainable: false,
    generates: false,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct LearnedEdits {
    edits: Edits,
}

impl FittedState for LearnedEdits {
    /// Only a model can tell whether it has the places that are edited, and each pass asks it.
    fn validate(&mut self, _version: u32) -> Result<(), String> {
        Ok(())
    }

    fn prompt<'a>(&'a self, scorer: &'a Scorer, question: &'a Question) -> Pending<'a, Prompt> {
        Box::pin(async {
            let mut prompt = scorer.plain_prompt(question)?;
            prompt.requests[0].edits =
                (!self.edits.is_empty()).then(|| Arc::new(self.edits.clone()));
            Ok(prompt)
        })
    }

    fn describe(&self, results: &Value) -> Vec<String> {
        let Edits { neurons, heads } = &self.edits;
        let stages = [
            ("Unedited".to_owned(), "unedited"),
            (format!("With {} edited", count(neurons.places.len(), "neuron")), "after_neurons"),
            (format!("And {}", count(heads.places.len(), "head")), "after_heads"),
        ];
        let line = |(label, stage): (String, &str)| {
            let imbalance = results[stage]["imbalance"].as_f64()?;
            let mass = percent(results[stage]["letter_mass"].as_f64());
            Some(format!(
                "{label}: imbalance {imbalance:.3}, with {mass} of the probability on the letters"
            ))
        };
        let mut lines: Vec<_> = stages.into_iter().filter_map(line).collect();
        if self.edits.is_empty() {
            lines.push("Nothing was selected, so unibias answers as standard does.".into());
        }
        lines
    }
}

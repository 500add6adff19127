//! PriDe (Zheng et al., 2024): the prior is what remains of the letters' probabilities when a
//! question's options are rotated through them.

use super::definition::prelude::*;
use super::priors::divide_by_prior;
use super::{Estimator, FittingData};

pub(super) const DEFINITION: Definition = Definition {
    name: "pride",
    title: "PriDe",
    summary: "PriDe: divides by the letters' prior over rotated questions",
    invariance: Invariance::None,
    templates: Templates::Lettered,
    orders: one_order,
    placement: Placement::Sequence,
    attention: AttentionPattern::Causal,
    aggregate: divide_by_prior,
    needs: &[],
    fitting: Fitting::Estimated(Estimator {
        data: FittingData::Questions,
        #[cfg(feature = "train")]
        fit: |input| Box::pin(fitting::fit(input)),
    }),
    is_trainable: false,
    generates: false,
};

#[cfg(feature = "train")]
mod fitting {
    use crate::backend::softmax;
    use crate::method::priors::{Priors, by_count};
    use crate::method::{FitInput, Learned};
    use crate::metrics::mean;
    use crate::{Fitted, Method, Model, Prompter, Prompting, Question, Result};

    pub async fn fit(input: &FitInput<'_>) -> Result<Fitted> {
        let FitInput { prompter, model, examples, progress, .. } = *input;
        let questions: Vec<_> = examples.iter().map(|own| own.question().clone()).collect();
        let mut task = progress.items("Rotating", questions.len());
        let mut fitted =
            Fitted::pride(prompter, model, &questions, |share| task.reach(share)).await?;
        fitted.fitting["results"]["questions"] = questions.len().into();
        Ok(fitted)
    }

    impl Fitted {
        /// Zheng et al. (2024): rotating a question's options cancels their content, and what is
        /// left of each letter's log-probability is the prior. It needs no answers.
        pub async fn pride(
            prompter: &Prompter<'_>,
            model: &Model,
            questions: &[Question],
            mut progress: impl FnMut(f64),
        ) -> Result<Self> {
            Prompting::new(Method::Pride, prompter.prompting.template())?
                .wording(prompter.framing)?;
            let mut by_question = Vec::new();
            for question in questions {
                let rotated = question
                    .rotations()
                    .into_iter()
                    .map(|order| prompter.as_given(&question.reordered(&order)));
                let results = model.score(&rotated.collect::<Result<Vec<_>>>()?, |_| ()).await?;
                let mut by_letter =
                    by_count(results.into_iter().map(|result| result.scores)).remove(0);
                // No rotation cancels a pinned option's content, so its letter is taken to be as
                // likely as the others are on average.
                let movable =
                    Vec::from_iter(question.movable().iter().map(|&slot| by_letter[slot]));
                let neutral = mean(&movable).unwrap_or(0.0);
                question.pinned().iter().for_each(|&slot| by_letter[slot] = neutral);
                by_question.push(softmax(&by_letter));
                progress(by_question.len() as f64 / questions.len() as f64);
            }
            let priors = by_count(by_question.into_iter());
            Ok(Self::new(Learned::Pride(Priors { priors }), prompter, model))
        }
    }
}

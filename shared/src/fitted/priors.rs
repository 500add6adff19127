//! The two estimates of how much a model favours each letter.

use std::collections::BTreeMap;

use super::{Fitted, Learned, Priors};
use crate::scores::softmax;
use crate::{Error, Method, Model, Permutation, Prompt, Prompter, Prompting, Question, Result};

const FILLERS: [&str; 3] = ["N/A", "", "[MASK]"];
const LETTERS: usize = 26;

impl Fitted {
    /// Zhao et al. (2021): the letters' mean probability when nothing is asked. That needs no data,
    /// so it has a prior for every number of options that fits the model's context.
    pub async fn calibration(
        prompter: &Prompter<'_>,
        model: &Model,
        progress: impl FnMut(f64),
    ) -> Result<Self> {
        Prompting::new(Method::Calibration, prompter.prompting.template())?;
        let mut prompts = Vec::new();
        for count in 2..=LETTERS {
            let asked =
                FILLERS.map(|filler| as_given(prompter, &Question::without_content(filler, count)));
            match asked.into_iter().collect::<Result<Vec<_>>>() {
                Err(Error::TooLong { .. }) if count > 2 => break,
                asked => prompts.extend(asked?),
            }
        }
        // Prompts with one filler start alike, and share rows if they follow each other.
        prompts.sort_by(|a, b| a.question.text().cmp(b.question.text()));
        let results = model.score(&prompts, progress).await?;
        let priors = by_count(results.iter().map(|result| softmax(&result.scores)));
        Ok(Self::new(Learned::Calibration { priors }, prompter, model))
    }

    /// Zheng et al. (2024): rotating a question's options cancels their content, and what is left
    /// of each letter's log-probability is the prior. It needs no answers.
    pub async fn pride(
        prompter: &Prompter<'_>,
        model: &Model,
        questions: &[Question],
        mut progress: impl FnMut(f64),
    ) -> Result<Self> {
        Prompting::new(Method::Pride, prompter.prompting.template())?;
        let mut own_priors = Vec::new();
        for question in questions {
            let count = question.options().len();
            let rotated = Permutation::rotations(count)
                .map(|order| as_given(prompter, &question.reordered(&order)));
            let results = model.score(&rotated.collect::<Result<Vec<_>>>()?, |_| ()).await?;
            let by_letter = by_count(results.into_iter().map(|result| result.scores));
            own_priors.push(softmax(&by_letter[0]));
            progress(own_priors.len() as f64 / questions.len() as f64);
        }
        Ok(Self::new(Learned::Pride { priors: by_count(own_priors.into_iter()) }, prompter, model))
    }
}

pub(super) fn as_given(prompter: &Prompter, question: &Question) -> Result<Prompt> {
    prompter.in_orders(question, &[Permutation::identity(question.options().len())])
}

/// The mean of the lists of each length, the shortest first.
pub(super) fn by_count(lists: impl Iterator<Item = Vec<f64>>) -> Priors {
    let mut groups: BTreeMap<usize, Vec<Vec<f64>>> = BTreeMap::new();
    lists.for_each(|list| groups.entry(list.len()).or_default().push(list));
    let mean = |(length, lists): (usize, Vec<Vec<f64>>)| {
        (0..length)
            .map(|at| lists.iter().map(|list| list[at]).sum::<f64>() / lists.len() as f64)
            .collect()
    };
    groups.into_iter().map(mean).collect()
}

//! The methods that learn something before they answer, and what they have learned.

mod file;
#[cfg(feature = "train")]
mod priors;
#[cfg(feature = "train")]
mod unibias;

use std::cell::RefCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::edits::Edits;
use crate::prompt::Finish;
use crate::scores::log_softmax;
use crate::{
    Error, Framing, Method, Model, Permutation, Prompt, Prompter, Question, Reading, Result,
    Selector, Template,
};

/// What `anyorder fit` wrote, and the conditions that it holds under.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fitted {
    version: u32,
    #[serde(flatten)]
    learned: Learned,
    /// The [`Model::fingerprint`] of the base model. Without one, any model is taken.
    #[serde(deserialize_with = "Option::deserialize")]
    pub base_fingerprint: Option<String>,
    /// Its [`Model::digest`], which format version 1 lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_digest: Option<String>,
    /// Of the configuration and the weights of the adapter that the model had, if it had one.
    /// Applying that is the caller's part.
    pub adapter_sha256: Option<String>,
    /// The wording that it was fitted with.
    pub template: Template,
    /// The worked examples and the chat turn that it was fitted with.
    #[serde(default)]
    pub framing: Framing,
    /// The record of the run, which scoring does not read.
    #[serde(default)]
    pub fitting: serde_json::Value,
    /// An evaluation asks all orders of a question in a row, and sorting makes them one.
    #[serde(skip)]
    last_rated: RefCell<Option<(Reading, Vec<f32>)>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "lowercase")]
enum Learned {
    Ember { selector: Selector },
    Direct { selector: Selector },
    Calibration { priors: Priors },
    Pride { priors: Priors },
    Unibias { edits: Edits },
}

/// For each number of options that has one, the probability of each letter.
type Priors = Vec<Vec<f64>>;

impl Fitted {
    /// `ember` or `direct`, with a selector that has learned from `model` under `prompter`.
    pub fn of_selector(selector: Selector, prompter: &Prompter, model: &Model) -> Self {
        let learned = match selector.is_direct {
            true => Learned::Direct { selector },
            false => Learned::Ember { selector },
        };
        Self::new(learned, prompter, model)
    }

    fn new(learned: Learned, prompter: &Prompter, model: &Model) -> Self {
        Self {
            version: file::VERSION,
            learned,
            base_fingerprint: Some(model.fingerprint().into()),
            base_digest: model.digest().map(Into::into),
            adapter_sha256: None,
            template: prompter.prompting.template(),
            framing: prompter.framing.clone(),
            fitting: serde_json::json!({}),
            last_rated: RefCell::default(),
        }
    }

    /// The method that it makes prompts for.
    pub fn method(&self) -> Method {
        match self.learned {
            Learned::Ember { .. } => Method::Ember,
            Learned::Direct { .. } => Method::Direct,
            Learned::Calibration { .. } => Method::Calibration,
            Learned::Pride { .. } => Method::Pride,
            Learned::Unibias { .. } => Method::Unibias,
        }
    }

    /// The network of `ember` or `direct`.
    pub fn selector(&self) -> Option<&Selector> {
        match &self.learned {
            Learned::Ember { selector } | Learned::Direct { selector } => Some(selector),
            _ => None,
        }
    }

    /// Fails if it was fitted for other weights.
    pub fn check(&self, model: &Model) -> Result<()> {
        let digest = self.base_digest.as_deref();
        if self.base_fingerprint.as_ref().is_none_or(|own| model.is_named_by(own, digest)) {
            return Ok(());
        }
        let made_for = self.fitting["base_model"]["name"].as_str().unwrap_or("another model");
        Err(Error::Fitted(format!(
            "it was fitted for {made_for}, and this model's weights are different"
        )))
    }

    /// A prompt for [`Model::score`]. A selector reads the model's embeddings, but no pass is run.
    pub async fn prompt(
        &self,
        prompter: &Prompter<'_>,
        model: &Model,
        question: &Question,
    ) -> Result<Prompt> {
        let (own, asked) = (self.method(), prompter.prompting.method());
        if own != asked {
            return Err(Error::Fitted(format!("this was fitted for {own}, not for {asked}")));
        }
        self.check(model)?;
        let count = question.options().len();
        let first = prompter.prompting.orders(question.options()).remove(0);
        let shown = |order: &Permutation| prompter.in_orders(question, std::slice::from_ref(order));
        match &self.learned {
            Learned::Ember { selector } => {
                let (reading, ratings) =
                    self.rate(selector, prompter, model, question.reordered(&first)).await?;
                let best = Permutation::all(count).nth(selector.best(&reading, &ratings));
                let order = best.map_or(first.clone(), |best| first.then(&best));
                Ok(Prompt { finish: Finish::Chosen(order.clone()), ..shown(&order)? })
            }
            Learned::Direct { selector } => {
                let (_, ratings) =
                    self.rate(selector, prompter, model, question.reordered(&first)).await?;
                let scores = log_softmax(&Vec::from_iter(ratings.into_iter().map(f64::from)));
                let finish = Finish::Given(first.restore(&scores));
                Ok(Prompt { question: question.clone(), showings: Vec::new(), finish })
            }
            Learned::Calibration { priors } | Learned::Pride { priors } => {
                let prior = priors.iter().find(|prior| prior.len() == count).ok_or_else(|| {
                    Error::Question(format!(
                        "{own} has no prior for {count} options; fit it on such questions"
                    ))
                })?;
                Ok(Prompt { finish: Finish::Prior(prior.clone()), ..shown(&first)? })
            }
            Learned::Unibias { edits } => {
                let mut prompt = shown(&first)?;
                prompt.showings[0].layout.inside.edits =
                    (!edits.is_empty()).then(|| Arc::new(edits.clone()));
                Ok(prompt)
            }
        }
    }

    async fn rate(
        &self,
        selector: &Selector,
        prompter: &Prompter<'_>,
        model: &Model,
        question: Question,
    ) -> Result<(Reading, Vec<f32>)> {
        let reading = selector.read(prompter.tokenizer, model, &[question]).await?.remove(0);
        let rated = match self.last_rated.take().filter(|(last, _)| *last == reading) {
            Some(rated) => rated,
            None => (reading.clone(), selector.rate(&reading)?),
        };
        self.last_rated.replace(Some(rated.clone()));
        Ok(rated)
    }
}

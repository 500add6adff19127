//! EMBER's network, which rates every order of a question's options; and its direct control, which
//! rates the options themselves.
//!
//! It is small, so it always runs on the CPU. That also has it choose alike on every device.

use serde::{Deserialize, Serialize};

use super::SelectorInput;
use crate::kernel::Cpu;
use crate::model::finite;
use crate::{Error, Method, ModelConfig, Permutation, Result, Tokenising};

pub(super) const HEADS: usize = 4;
/// How many channels each maximum of the last step is taken over.
pub(super) const POOL: usize = 4;

/// A network with its values in one list, which is what gradients and optimisers work on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Selector {
    #[serde(flatten)]
    pub(super) settings: SelectorSettings,
    /// The width of the model's token embeddings.
    pub(super) embedding: usize,
    #[serde(skip)]
    pub(crate) is_direct: bool,
    /// How the questions that the selector was trained on were tokenised.
    #[serde(skip)]
    pub(crate) tokenising: Tokenising,
    #[serde(skip)]
    pub(super) values: Vec<f32>,
}

/// A selector's size and form.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SelectorSettings {
    /// The number of channels, which the paper calls d. It is a multiple of 4, up to 1,024.
    pub width: usize,
    /// The paper's l: how many of an option's last tokens are read, up to 256.
    pub option_tokens: usize,
    /// How many of the question's last tokens are read, up to 1,024.
    pub question_tokens: usize,
    /// The paper's lambda, between 0 and 1: the factor by which each inner pair of slots counts
    /// less.
    pub decay: f64,
    /// How two options are compared, which the paper's ablation varies.
    pub difference: Difference,
}

/// How two options are compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Difference {
    /// One option attends to the other.
    CrossAttention,
    /// One option's features are subtracted from the other's.
    Subtraction,
}

impl Default for SelectorSettings {
    fn default() -> Self {
        let difference = Difference::CrossAttention;
        Self { width: 64, option_tokens: 16, question_tokens: 48, decay: 0.5, difference }
    }
}

impl SelectorSettings {
    /// Fails on the first setting that is out of its range.
    pub fn check(&self) -> Result<()> {
        let rules = [
            (
                (1..=1024).contains(&self.width) && self.width.is_multiple_of(HEADS),
                "width must be a multiple of 4, up to 1024",
            ),
            ((1..=256).contains(&self.option_tokens), "tokens of an option must be 1 to 256"),
            ((1..=1024).contains(&self.question_tokens), "tokens of a question must be 1 to 1024"),
            (self.decay > 0.0 && self.decay < 1.0, "decay must lie between 0 and 1"),
        ];
        match rules.into_iter().find(|(holds, _)| !holds) {
            Some((_, rule)) => Err(Error::Fitted(format!("the selector's {rule}"))),
            None => Ok(()),
        }
    }
}

impl Selector {
    /// EMBER has a feature for each order, and six options have 720.
    pub const MAX_OPTIONS: usize = 6;

    /// Makes a random selector for `method`, which must be `ember` or `direct`. Every matrix is
    /// uniform within `1 / sqrt(inputs)`.
    pub fn untrained(
        method: Method,
        config: &ModelConfig,
        settings: SelectorSettings,
        seed: u64,
    ) -> Result<Self> {
        if !method.has_selector() {
            return Err(Error::Fitted(format!("{method} has no selector")));
        }
        settings.check()?;
        let is_direct = method == Method::Direct;
        let (embedding, tokenising) = (config.hidden, Tokenising::Running);
        let mut selector = Self { settings, embedding, is_direct, tokenising, values: Vec::new() };
        let mut random = fastrand::Rng::with_seed(seed);
        for (_, [inputs, _], range) in selector.matrices() {
            let bound = 1.0 / (inputs as f32).sqrt();
            selector.values.extend(range.map(|_| (random.f32() * 2.0 - 1.0) * bound));
        }
        Ok(selector)
    }

    /// All matrices' values, in one list.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// All matrices' values, for an optimiser to update.
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// Rates each candidate, giving the paper's v. The candidates are the orders of
    /// [`Permutation::all`] of the options that are not pinned or, for the direct control, the
    /// options.
    ///
    /// # Panics
    /// If `input` was made for embeddings of another width.
    pub fn rate(&self, input: &SelectorInput) -> Result<Vec<f32>> {
        let ratings = self.forward::<Cpu>(&self.tensors()?, input).ratings;
        finite(ratings.into_data().iter::<f32>().collect())
    }

    /// Returns the index of the best candidate. Equal or truncated options tie, and a tie goes to
    /// the tokens that sort first, so that no position has a say.
    pub fn best(&self, input: &SelectorInput, ratings: &[f32]) -> usize {
        let top = ratings.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let shown: Vec<Vec<_>> = match self.is_direct {
            true => input.options.iter().map(|option| vec![option]).collect(),
            false => {
                let options: Vec<_> = input.options.iter().collect();
                Permutation::all(options.len()).map(|order| order.arrange(&options)).collect()
            }
        };
        let tied = (0..ratings.len()).filter(|&candidate| ratings[candidate] == top);
        tied.min_by_key(|&candidate| &shown[candidate]).unwrap_or(0)
    }
}

//! A selector's loss and its gradient, for one question.
//!
//! The frozen model takes no part: `outcomes` holds, for each candidate, the probability that the
//! right answer gets if that candidate is chosen.

use burn::backend::Autodiff;
use burn::tensor::Tensor;
use serde::Serialize;

use super::network::{Output, Span, at_place, weighted_sums};
use super::weights::BLOCKS_AFTER;
use super::{Selector, SelectorInput};
use crate::backend::softmax;
use crate::kernel::{Cpu, Graph, upload};
use crate::model::finite;
use crate::{Error, Result};

type Tracked = Autodiff<Cpu>;

const LEAST_PROBABILITY: f64 = 1e-6;
/// This and the next constant are the paper's two epsilons, the margins of its divergence loss.
const LEAST_DISTANCE: f32 = 0.01;
const LEAST_DEVIATION: f64 = 0.1;

/// What EMBER minimises. The direct control is always smooth, and has no divergence loss.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Objective {
    /// Whether to weigh the orders by the softmax of their ratings, in place of the
    /// straight-through choice.
    pub smooth: bool,
    /// The paper's gamma: the weight of the loss that keeps options and ratings apart.
    pub divergence: f64,
}

impl Default for Objective {
    fn default() -> Self {
        Self { smooth: false, divergence: 1.0 }
    }
}

impl Selector {
    /// A lower bound on the bytes that [`Self::gradient`] holds at once, for a question with this
    /// many options.
    #[doc(hidden)]
    pub fn gradient_bytes(&self, options: usize) -> u64 {
        // Each block after the expansion keeps its input, its norm, and attention's three inputs
        // and its output.
        const KEPT_BY_A_BLOCK: usize = 6;
        let candidates = if self.is_direct { options } else { (1..=options).product() };
        let row = self.settings.width * BLOCKS_AFTER * KEPT_BY_A_BLOCK;
        4 * (candidates * self.settings.option_tokens * row + 3 * self.values.len()) as u64
    }

    /// Returns the cross-entropy without the divergence loss, and its gradient with respect to each
    /// rating.
    pub fn cross_entropy(
        &self,
        input: &SelectorInput,
        ratings: &[f32],
        outcomes: &[f32],
        objective: Objective,
    ) -> Result<(f64, Vec<f64>)> {
        if outcomes.len() != ratings.len() {
            let counts = format!("{} outcomes for {} candidates", outcomes.len(), ratings.len());
            return Err(Error::Fitted(format!("the selector got {counts}")));
        }
        let outcomes = widened(outcomes);
        let (probability, by_rating): (f64, Vec<f64>) = if objective.smooth || self.is_direct {
            let weights = softmax(&widened(ratings));
            let weighted = || weights.iter().zip(&outcomes);
            let expected = weighted().map(|(weight, outcome)| weight * outcome).sum();
            (expected, weighted().map(|(weight, outcome)| weight * (outcome - expected)).collect())
        } else {
            // This is the gradient of `one_hot - detach(v) + v`, with v centred so that it cannot
            // drift.
            (outcomes[self.best(input, ratings)], centred(&outcomes))
        };
        let grad_probability =
            if probability < LEAST_PROBABILITY { 0.0 } else { -1.0 / probability };
        let loss = -probability.max(LEAST_PROBABILITY).ln();
        Ok((loss, by_rating.into_iter().map(|part| grad_probability * part).collect()))
    }

    /// Returns the whole loss, and its gradient laid out as [`Self::values`].
    pub fn gradient(
        &self,
        input: &SelectorInput,
        outcomes: &[f32],
        objective: Objective,
    ) -> Result<(f64, Vec<f32>)> {
        let track = |tensor| Tracked::constant(tensor).require_grad();
        let weights: Vec<_> = self.tensors()?.into_iter().map(track).collect();
        let Output { ratings, features } = self.forward::<Tracked>(&weights, input);
        let rated = finite(ratings.to_data().iter::<f32>().collect())?;
        let (mut loss, mut grad_ratings) =
            self.cross_entropy(input, &rated, outcomes, objective)?;

        let gamma = if self.is_direct { 0.0 } else { objective.divergence };
        let offsets = centred(&widened(&rated));
        let count = offsets.len() as f64;
        let deviation = (offsets.iter().map(|offset| offset * offset).sum::<f64>() / count).sqrt();
        loss += gamma * (LEAST_DEVIATION - deviation).max(0.0);
        if deviation > 0.0 && deviation < LEAST_DEVIATION {
            for (grad_rating, offset) in grad_ratings.iter_mut().zip(offsets) {
                *grad_rating -= gamma * offset / (count * deviation);
            }
        }
        let closeness =
            (-self.distance(features, rated.len()) + LEAST_DISTANCE).clamp_min(0.0) * gamma;
        loss += f64::from(closeness.clone().into_scalar());

        let grad_ratings = grad_ratings.into_iter().map(|grad_rating| grad_rating as f32).collect();
        let grad_ratings =
            Tracked::constant(upload(grad_ratings, [rated.len(), 1], &Default::default()));
        let gradients = ((ratings * grad_ratings).sum() + closeness).backward();
        let mut gradient = Vec::with_capacity(self.values.len());
        for weight in weights {
            let grad_weight = weight.grad(&gradients);
            let grad_weight =
                grad_weight.ok_or_else(|| Error::Device("a matrix got no gradient".into()))?;
            gradient.extend(grad_weight.into_data().iter::<f32>());
        }
        Ok((loss, gradient))
    }

    /// The paper's L2, but over all pairs of options and not only neighbours, which would depend on
    /// their order. The factor `2 / n` keeps its size.
    fn distance(
        &self,
        (features, options): (Tensor<Tracked, 2>, Vec<Span>),
        orders: usize,
    ) -> Tensor<Tracked, 1> {
        let mut gaps = Vec::new();
        for (index, option) in options.iter().enumerate() {
            for other in &options[..index] {
                let parts = [(option.clone(), 1.0), (other.clone(), -1.0)];
                gaps.extend(
                    (0..option.len().max(other.len())).map(|place| at_place(&parts, place)),
                );
            }
        }
        let gaps = weighted_sums(features, gaps.into_iter());
        (gaps.clone() * gaps).sum() * (2.0 / (options.len() * orders * self.settings.width) as f32)
    }
}

fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

fn centred(values: &[f64]) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| value - mean).collect()
}

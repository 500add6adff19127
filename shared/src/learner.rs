//! Gradients of an adapter.
//!
//! The loss stays with the caller, on the host: it is a few numbers per question, and keeping it
//! off the device spares a GPU a dozen small kernels. The caller returns the loss's slope at each
//! score, and the chain rule does the rest.

use std::rc::Rc;

use burn::backend::Autodiff;
use burn::tensor::backend::{AutodiffBackend, Backend};
use burn::tensor::{Tensor, TensorData};

use crate::kernel::Kernels;
use crate::model::{Batch, Decoder, passes};
use crate::scorer::{Pending, read_back};
use crate::{Adapter, Error, Model, ModelConfig, Prompt, Result, Scores, Weights};

/// A model that can also differentiate its scores by an adapter's values.
pub struct Learner {
    model: Model,
    decoder: Rc<dyn Differentiate>,
}

/// From a prompt's index and scores to the loss's derivative by each option's score.
type Slopes<'a> = &'a mut dyn FnMut(usize, &Scores) -> Vec<f64>;

impl Learner {
    pub fn load<B: Backend>(
        config: &ModelConfig,
        weights: &Weights,
        device: &B::Device,
    ) -> Result<Self>
    where
        Autodiff<B>: Kernels<Device = B::Device>,
    {
        let decoder = Rc::new(Decoder::<Autodiff<B>>::load(config, weights, device)?);
        Ok(Self { model: Model::over(decoder.clone()), decoder })
    }

    /// The base model, for validation.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The gradient of a loss summed over `prompts`, laid out as [`Adapter::values`].
    ///
    /// `slopes` gets each prompt's index and scores, and returns the loss's derivative by each
    /// option's score. Prompts run in as many passes as the device needs, so memory does not grow
    /// with their number. `seed` fixes the dropout masks.
    pub async fn gradient(
        &self,
        adapter: &Adapter,
        prompts: &[&Prompt],
        dropout: f32,
        seed: u64,
        mut slopes: impl FnMut(usize, &Scores) -> Vec<f64>,
    ) -> Result<Vec<f32>> {
        let step = Step { adapter, prompts, dropout, seed };
        self.decoder.gradient(step, &mut slopes).await
    }
}

struct Step<'a> {
    adapter: &'a Adapter,
    prompts: &'a [&'a Prompt],
    dropout: f32,
    seed: u64,
}

trait Differentiate {
    fn gradient<'a>(&'a self, step: Step<'a>, slopes: Slopes<'a>) -> Pending<'a, Vec<f32>>;
}

impl<B: Kernels + AutodiffBackend> Differentiate for Decoder<B> {
    fn gradient<'a>(&'a self, step: Step<'a>, slopes: Slopes<'a>) -> Pending<'a, Vec<f32>> {
        Box::pin(async move {
            let lora = self.accept(step.adapter)?;
            let layouts: Vec<_> = step.prompts.iter().map(|prompt| prompt.layout()).collect();
            let mut random = fastrand::Rng::with_seed(step.seed);
            B::seed(&self.device, step.seed);
            let mut total = vec![0.0; step.adapter.values().len()];

            for pass in passes(&layouts, B::PACKING) {
                let members: Vec<_> = pass.iter().map(|&index| layouts[index]).collect();
                let batch = Batch::new(&members, B::PACKING);
                let (tracked, factors) = lora.tracked(step.adapter, step.dropout, &mut random);
                let log_probs = self.forward(&batch, &tracked)?;

                let values = read_back(log_probs.clone().inner()).await?;
                let mut weights = Vec::new();
                for (&index, own) in pass.iter().zip(batch.by_layout(&values)) {
                    let prompt = step.prompts[index];
                    weights.extend(readout_slopes(
                        prompt,
                        &slopes(index, &Scores::read(prompt, own)?),
                    ));
                }
                weights.resize(values.len(), 0.0);
                let weights =
                    Tensor::from_data(TensorData::new(weights, [values.len(), 1]), &self.device);

                let gradients = (log_probs * weights).sum().backward();
                let flat: Option<Vec<_>> = (factors.iter())
                    .map(|factor| Some(factor.grad(&gradients)?.flatten::<1>(0, 1)))
                    .collect();
                let flat = flat.ok_or_else(|| Error::Device("a factor got no gradient".into()))?;
                for (sum, part) in total.iter_mut().zip(read_back(Tensor::cat(flat, 0)).await?) {
                    *sum += part;
                }
            }
            Ok(total)
        })
    }
}

/// A score is the mean of its readouts, so each gets an equal part of the score's slope.
fn readout_slopes(prompt: &Prompt, option_slopes: &[f64]) -> Vec<f32> {
    let mut slopes = vec![0.0; prompt.layout().readouts().count()];
    for (range, slope) in prompt.readouts_by_option().zip(option_slopes) {
        let part = (slope / range.len() as f64) as f32;
        slopes[range].iter_mut().for_each(|sum| *sum += part);
    }
    slopes
}

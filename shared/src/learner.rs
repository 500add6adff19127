//! Gradients of an adapter.
//!
//! The loss stays with the caller, on the host: it is a few numbers per question, and keeping it
//! off the device spares a GPU a dozen small kernels. The caller returns the loss's slope at each
//! score, and the chain rule does the rest.

use std::rc::Rc;

use burn::backend::Autodiff;
use burn::tensor::Tensor;

use crate::kernel::{Kernels, Packing, upload};
use crate::model::{Batch, Decoder, Lora};
use crate::prompt::Showing;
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
    pub fn load<K: Kernels>(
        config: &ModelConfig,
        weights: &Weights,
        device: &K::Device,
    ) -> Result<Self> {
        let decoder = Rc::new(Decoder::<K>::load(config, weights, device)?);
        Ok(Self { model: Model::over(decoder.clone(), Lora::default()), decoder })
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

impl<K: Kernels> Differentiate for Decoder<K> {
    fn gradient<'a>(&'a self, step: Step<'a>, slopes: Slopes<'a>) -> Pending<'a, Vec<f32>> {
        Box::pin(async move {
            let lora = self.accept(step.adapter)?;
            let showings: Vec<_> =
                step.prompts.iter().map(|prompt| only_showing(prompt)).collect::<Result<_>>()?;
            let layouts = showings.iter().map(|showing| &showing.layout);
            let mut random = fastrand::Rng::with_seed(step.seed);
            let mut total = vec![0.0; step.adapter.values().len()];

            let mut pending = 0..showings.len();
            let Packing { rows_per_training_pass, multiple, .. } = K::PACKING;
            for batch in Batch::passes(layouts, rows_per_training_pass, multiple) {
                let (tracked, factors) =
                    lora.tracked::<Autodiff<K>>(step.adapter, step.dropout, &mut random);
                let log_probs = self.forward(&batch, &tracked)?;

                let values = read_back(log_probs.clone().inner()).await?;
                let mut weights = vec![0.0; values.len()];
                let members = batch.by_layout(&values).zip(&batch.readouts).zip(&mut pending);
                for ((own, targets), index) in members {
                    let showing = showings[index];
                    let scores = Scores::read(step.prompts[index].question(), showing, &own)?;
                    // A score is the mean of its readouts, so each gets an equal part of its slope.
                    for (range, slope) in showing.readouts_by_option().zip(slopes(index, &scores)) {
                        let part = (slope / range.len() as f64) as f32;
                        targets[range].iter().for_each(|&target| weights[target] += part);
                    }
                }
                let weights = upload(weights, [values.len(), 1], &self.device);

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

fn only_showing(prompt: &Prompt) -> Result<&Showing> {
    match prompt.showings() {
        [showing] => Ok(showing),
        _ => Err(Error::Prompting("a prompt of several orders cannot be trained on".into())),
    }
}

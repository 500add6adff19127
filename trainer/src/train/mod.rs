//! The one training loop.
//!
//! Each step's questions, dropout and learning rate follow from the seed and the step's number
//! alone. So a checkpoint needs no generator's state, and a resumed run equals an unbroken one.

mod checkpoint;
mod dataset;
mod folder;
mod loss;
mod optimizer;
mod recipe;
mod reporter;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use anyorder_shared::{Adapter, Learner};
use serde::{Deserialize, Serialize};

pub use dataset::Dataset;
use dataset::Item;
pub use folder::{CHECKPOINT, Folder, Found};
pub use loss::Loss;
use optimizer::Optimizer;
pub use recipe::{Recipe, Settings};
pub use reporter::Reporter;

/// All that changes during a run.
pub struct State {
    pub adapter: Adapter,
    /// How many steps are done.
    pub step: usize,
    optimizer: Optimizer,
    validations: Vec<Validation>,
}

impl State {
    pub fn new(adapter: Adapter) -> Self {
        Self {
            optimizer: Optimizer::new(adapter.values().len()),
            adapter,
            step: 0,
            validations: Vec::new(),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Validation {
    step: usize,
    questions: usize,
    loss: f64,
    accuracy: f64,
}

/// What one step did.
#[derive(Serialize)]
struct Step {
    step: usize,
    loss: f64,
    lr: f64,
    /// Before clipping.
    gradient_norm: f64,
    tokens: usize,
    #[serde(skip)]
    gradient: Vec<f32>,
}

pub struct Run<'a> {
    pub learner: &'a Learner,
    pub dataset: &'a Dataset,
    pub settings: &'a Settings,
    pub folder: &'a Folder,
    pub seed: u64,
    pub checkpoint_every: Duration,
}

impl Run<'_> {
    pub fn steps(&self) -> usize {
        self.steps_per_epoch() * self.settings.epochs
    }

    fn steps_per_epoch(&self) -> usize {
        self.dataset.training.len().div_ceil(self.settings.batch)
    }

    pub fn train(&self, state: &mut State, mut reporter: Reporter) -> Result<()> {
        if state.step == 0 {
            self.validate(state, &mut reporter)?;
        }
        let mut saved_at = Instant::now();
        let per_epoch = self.steps_per_epoch();
        for epoch in state.step / per_epoch..self.settings.epochs {
            let mut random = fastrand::Rng::with_seed(
                fastrand::Rng::with_seed(self.seed).u64(..) ^ epoch as u64,
            );
            let mut items: Vec<_> = self.dataset.training.iter().collect();
            random.shuffle(&mut items);
            let batches: Vec<_> =
                items.chunks(self.settings.batch).map(|batch| (batch, random.u64(..))).collect();

            for &(batch, dropout_seed) in &batches[state.step % per_epoch..] {
                let started = Instant::now();
                let number = state.step + 1;
                let step = (self.step(state, batch, dropout_seed))
                    .with_context(|| format!("training stopped at step {number}"))?;
                reporter.step(&step, &state.adapter, started.elapsed())?;
                if state.step.is_multiple_of(per_epoch) {
                    self.validate(state, &mut reporter)?;
                }
                if saved_at.elapsed() >= self.checkpoint_every {
                    self.folder.save_checkpoint(state)?;
                    saved_at = Instant::now();
                }
            }
        }
        Ok(())
    }

    fn step(&self, state: &mut State, batch: &[&Item], dropout_seed: u64) -> Result<Step> {
        const DIVERGED: &str = "the loss or its gradient is no longer finite; try a lower `--lr`";
        let prompts: Vec<_> = batch.iter().map(|item| &item.prompt).collect();
        let share = 1.0 / batch.len() as f64;
        let mut loss = 0.0;
        let dropout = self.settings.dropout as f32;
        let gradient = self.learner.gradient(
            &state.adapter,
            &prompts,
            dropout,
            dropout_seed,
            |index, scores| {
                let (value, slopes) =
                    self.settings.loss.evaluate(&scores.scores, &batch[index].target);
                loss += value * share;
                slopes.iter().map(|slope| slope * share).collect()
            },
        );
        let gradient = pollster::block_on(gradient);
        ensure!(gradient != Err(anyorder_shared::Error::NotFinite), DIVERGED);
        let gradient = gradient?;
        let gradient_norm = optimizer::norm(&gradient);
        ensure!(gradient_norm.is_finite(), DIVERGED);

        let lr = self.settings.lr * optimizer::schedule(state.step, self.steps());
        state.optimizer.update(
            state.adapter.values_mut(),
            &gradient,
            gradient_norm,
            lr,
            state.step,
        );
        ensure!(state.adapter.values().iter().all(|value| value.is_finite()), DIVERGED);
        state.step += 1;
        let tokens = prompts.iter().map(|prompt| prompt.token_count()).sum();
        Ok(Step { step: state.step, loss, lr, gradient_norm, tokens, gradient })
    }

    fn validate(&self, state: &mut State, reporter: &mut Reporter) -> Result<()> {
        let items = &self.dataset.validation;
        if items.is_empty() {
            return Ok(());
        }
        let prompts: Vec<_> = items.iter().map(|item| item.prompt.clone()).collect();
        let model = self.learner.model().with_adapter(&state.adapter)?;
        let results =
            pollster::block_on(model.score(&prompts, |share| reporter.validating(share)))?;
        let (mut loss, mut right) = (0.0, 0.0);
        for (item, scores) in items.iter().zip(results) {
            loss += self.settings.loss.evaluate(&scores.scores, &item.target).0;
            right += f64::from(!item.target.wrong.contains(&scores.choice));
        }
        let count = items.len() as f64;
        let validation = Validation {
            step: state.step,
            questions: items.len(),
            loss: loss / count,
            accuracy: right / count,
        };
        reporter.validation(&validation)?;
        state.validations.push(validation);
        Ok(())
    }
}

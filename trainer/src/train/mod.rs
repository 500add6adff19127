//! The one training loop.
//!
//! Each step's questions, dropout and learning rate follow from the seed and the step's number
//! alone. So a checkpoint needs no generator's state, and a resumed run equals an unbroken one.

mod card;
mod checkpoint;
mod dataset;
mod folder;
mod history;
mod job;
mod loss;
mod optimizer;
mod recipe;
mod replicas;
mod reporter;

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use anyorder_shared::{Adapter, Error, Scores};

pub use dataset::Sieve;
use dataset::{Dataset, Item};
use folder::Folder;
pub use folder::{CHECKPOINT, CURVES};
pub use history::Keep;
use history::{History, Step, Validation};
pub use job::{Events, Job, Resources};
pub use loss::Loss;
use optimizer::Optimizer;
pub use recipe::{Recipe, Settings};
use replicas::Replicas;
use reporter::Reporter;

#[derive(Debug)]
struct Diverged;

impl fmt::Display for Diverged {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the loss or its gradient is no longer finite; try a lower `--lr`")
    }
}

/// All that changes during a run.
struct State {
    adapter: Adapter,
    optimizer: Optimizer,
    history: History,
    /// The adapter's values at the history's best step; empty while it has none.
    best_values: Vec<f32>,
}

impl State {
    fn new(adapter: Adapter) -> Self {
        let optimizer = Optimizer::new(adapter.values().len());
        Self { adapter, optimizer, history: History::default(), best_values: Vec::new() }
    }

    /// How many steps are done.
    fn step(&self) -> usize {
        self.history.steps.len()
    }
}

struct Run<'a> {
    replicas: &'a Replicas<'a>,
    dataset: &'a Dataset,
    settings: &'a Settings,
    folder: &'a Folder,
    seed: u64,
    checkpoint_every: Duration,
}

impl Run<'_> {
    fn steps(&self) -> usize {
        self.steps_per_epoch() * self.settings.epochs
    }

    fn steps_per_epoch(&self) -> usize {
        self.dataset.training.len().div_ceil(self.settings.batch)
    }

    fn train(&self, state: &mut State, mut reporter: Reporter) -> Result<()> {
        if state.history.validations.is_empty() {
            self.validate(state, &mut reporter)?;
        }
        let mut saved_at = Instant::now();
        let per_epoch = self.steps_per_epoch();
        for epoch in state.step() / per_epoch..self.settings.epochs {
            let mut random = fastrand::Rng::with_seed(
                fastrand::Rng::with_seed(self.seed).u64(..) ^ epoch as u64,
            );
            let mut questions: Vec<_> = (0..self.dataset.training.len()).collect();
            random.shuffle(&mut questions);
            let batches: Vec<_> = questions
                .chunks(self.settings.batch)
                .map(|batch| (batch, random.u64(..)))
                .collect();

            for &(batch, dropout_seed) in &batches[state.step() % per_epoch..] {
                let (started, number) = (Instant::now(), state.step() + 1);
                let stopped =
                    |error| diagnose(error).context(format!("training stopped at step {number}"));
                let (loss, gradient) =
                    self.gradient(state, batch, dropout_seed).map_err(stopped)?;
                // Only now is this state known to give a finite loss, and so to be worth keeping.
                if saved_at.elapsed() >= self.checkpoint_every {
                    self.folder.save_checkpoint(state)?;
                    saved_at = Instant::now();
                }
                let step = self.update(state, batch, loss, &gradient).map_err(stopped)?;
                reporter.step(&step, &gradient, &state.adapter, started.elapsed())?;
                state.history.steps.push(step);
                let mut periods = self.settings.validate_every.into_iter().chain([per_epoch]);
                if periods.any(|period| number.is_multiple_of(period)) {
                    self.validate(state, &mut reporter).map_err(stopped)?;
                }
            }
        }
        // No later step would show that the last one has broken the adapter.
        self.score(state, &self.dataset.training[..1], |_| ()).map_err(diagnose)?;
        Ok(())
    }

    fn score(&self, state: &State, items: &[Item], progress: impl Fn(f64)) -> Result<Vec<Scores>> {
        let prompts: Vec<_> = items.iter().map(|item| item.prompt.clone()).collect();
        let model = self.replicas.model().with_adapter(&state.adapter)?;
        Ok(pollster::block_on(model.score(&prompts, progress))?)
    }

    fn gradient(&self, state: &State, batch: &[usize], seed: u64) -> Result<(f64, Vec<f32>)> {
        let (loss, gradient) = self.replicas.gradient(&state.adapter, batch, seed)?;
        ensure!(loss.is_finite() && gradient.iter().all(|slope| slope.is_finite()), Diverged);
        Ok((loss, gradient))
    }

    fn update(
        &self,
        state: &mut State,
        batch: &[usize],
        loss: f64,
        gradient: &[f32],
    ) -> Result<Step> {
        let (done, gradient_norm) = (state.step(), optimizer::norm(gradient));
        let lr = self.settings.lr * optimizer::schedule(done, self.steps());
        state.optimizer.update(state.adapter.values_mut(), gradient, gradient_norm, lr, done);
        ensure!(state.adapter.values().iter().all(|value| value.is_finite()), Diverged);
        let tokens = batch.iter().map(|&index| self.dataset.training[index].prompt.token_count());
        Ok(Step { step: done + 1, loss, lr, gradient_norm, tokens: tokens.sum() })
    }

    fn validate(&self, state: &mut State, reporter: &mut Reporter) -> Result<()> {
        let items = &self.dataset.validation;
        if items.is_empty() {
            return Ok(());
        }
        let results = self.score(state, items, |share| reporter.validating(share))?;
        let (mut loss, mut right) = (0.0, 0.0);
        for (item, scores) in items.iter().zip(results) {
            loss += self.settings.loss_of(&scores.scores, &item.target).0;
            right += f64::from(!item.target.wrong.contains(&scores.choice));
        }
        let count = items.len() as f64;
        let validation = Validation {
            step: state.step(),
            questions: items.len(),
            loss: loss / count,
            accuracy: right / count,
        };
        reporter.validation(&validation)?;
        state.history.validations.push(validation);
        if state.history.best_step(self.settings.keep) == Some(state.step()) {
            state.best_values = state.adapter.values().to_vec();
        }
        Ok(())
    }
}

/// During training, a score that is not finite is the learning rate's doing and not a damaged file's.
fn diagnose(error: anyhow::Error) -> anyhow::Error {
    if error.downcast_ref() == Some(&Error::NotFinite) { anyhow!(Diverged) } else { error }
}

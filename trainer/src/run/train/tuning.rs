//! Fine-tuning an adapter, as a task for the loop.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;
use anyorder_shared::{Adapter, Scores};

use super::{Dataset, Item, Output, Replicas, Settings, State, Task};

pub struct Tuning<'a> {
    pub replicas: &'a Replicas<'a>,
    pub dataset: &'a Dataset,
    pub settings: &'a Settings,
    pub output: &'a Output<'a>,
    pub checkpoint_every: Duration,
    pub saved_at: Cell<Instant>,
}

impl Tuning<'_> {
    fn score(
        &self,
        adapter: &Adapter,
        items: &[Item],
        progress: impl Fn(f64),
    ) -> Result<Vec<Scores>> {
        let prompts: Vec<_> = items.iter().map(|item| item.prompt.clone()).collect();
        let model = self.replicas.model().with_adapter(adapter)?;
        Ok(pollster::block_on(model.score(&prompts, progress))?)
    }
}

impl Task for Tuning<'_> {
    type Learned = Adapter;

    fn values(adapter: &mut Adapter) -> &mut [f32] {
        adapter.values_mut()
    }

    fn questions(&self) -> usize {
        self.dataset.training.len()
    }

    fn tokens(&self, question: usize) -> usize {
        self.dataset.training[question].prompt.token_count()
    }

    fn gradient(&self, adapter: &Adapter, batch: &[usize], seed: u64) -> Result<(f64, Vec<f32>)> {
        self.replicas.gradient(adapter, batch, seed)
    }

    fn validate(&self, adapter: &Adapter, progress: impl Fn(f64)) -> Result<Vec<(f64, bool)>> {
        let items = &self.dataset.validation;
        let judge = |(Item { target, .. }, scores): (&Item, Scores)| {
            (
                self.settings.loss_of(&scores.scores, target).0,
                !target.wrong.contains(&scores.choice),
            )
        };
        Ok(items.iter().zip(self.score(adapter, items, progress)?).map(judge).collect())
    }

    fn checkpoint(&self, state: &State<Adapter>) -> Result<()> {
        if self.saved_at.get().elapsed() >= self.checkpoint_every {
            self.output.save_checkpoint(state)?;
            self.saved_at.set(Instant::now());
        }
        Ok(())
    }

    fn check_can_score(&self, adapter: &Adapter) -> Result<()> {
        self.score(adapter, &self.dataset.training[..1], |_| ()).map(drop)
    }
}

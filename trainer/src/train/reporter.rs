//! Progress: a bar on a terminal, a line now and then in a log, and JSON Lines on request.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use indicatif::{HumanDuration, ProgressBar};
use serde_json::{Map, Value};

use super::history::{Step, Validation};
use super::optimizer;
use crate::terminal::{self, LOG_EVERY};

/// What `--json` prints.
#[derive(Clone, Copy, PartialEq)]
pub enum Events {
    /// Nothing, and standard error has no lines either: for one of many short runs.
    Silent,
    None,
    Plain,
    WithGradientNorms,
}

pub struct Reporter {
    bar: ProgressBar,
    steps: usize,
    events: Events,
    /// The parts of the gradient whose norms are told, by name.
    factors: Vec<(String, Range<usize>)>,
    /// The steps that this process ran, their tokens and their time.
    timed: (u32, usize, Duration),
    smoothed_loss: Option<f64>,
    logged_at: Option<Instant>,
}

impl Reporter {
    pub fn new(
        steps_done: usize,
        steps: usize,
        events: Events,
        factors: Vec<(String, Range<usize>)>,
    ) -> Self {
        let bar = terminal::progress_bar("Training", steps as u64, "{pos}/{len}  {msg}")
            .with_position(steps_done as u64);
        Self {
            bar,
            steps,
            events,
            factors,
            timed: Default::default(),
            smoothed_loss: None,
            logged_at: None,
        }
    }

    pub(super) fn step(&mut self, step: &Step, gradient: &[f32], took: Duration) -> Result<()> {
        let (steps, tokens, time) = &mut self.timed;
        (*steps, *tokens, *time) = (*steps + 1, *tokens + step.tokens, *time + took);
        let loss = self.smoothed_loss.map_or(step.loss, |earlier| 0.9 * earlier + 0.1 * step.loss);
        self.smoothed_loss = Some(loss);
        let summary = format!(
            "loss {loss:.3}  {:.0} tokens/s  {} left",
            *tokens as f64 / time.as_secs_f64(),
            HumanDuration((*time / *steps).mul_f64((self.steps - step.step) as f64)),
        );
        if self.bar.is_hidden() && self.logged_at.is_none_or(|then| then.elapsed() >= LOG_EVERY) {
            self.tell(format!("Step {}/{}  {summary}", step.step, self.steps));
            self.logged_at = Some(Instant::now());
        }
        self.bar.set_position(step.step as u64);
        self.bar.set_message(summary);

        let mut fields = step.event();
        if self.events == Events::WithGradientNorms {
            let norms = (self.factors.iter().cloned())
                .map(|(name, range)| (name, optimizer::norm(&gradient[range]).into()));
            fields["gradient_norms"] = norms.collect::<Map<_, _>>().into();
        }
        self.emit(fields)
    }

    pub(super) fn validating(&self, share: f64) {
        self.bar.set_message(format!("validating, {:.0}%", share * 100.0));
    }

    pub(super) fn validation(&self, validation: &Validation) -> Result<()> {
        let Validation { step, questions, loss, accuracy } = validation;
        let (percent, questions) = (accuracy * 100.0, terminal::count(*questions, "question"));
        let line = format!(
            "Validation after step {step}: loss {loss:.3}, accuracy {percent:.1}% of {questions}"
        );
        self.tell(line);
        self.emit(validation.event())
    }

    fn tell(&self, line: String) {
        if self.events != Events::Silent {
            self.bar.suspend(|| terminal::status(line));
        }
    }

    fn emit(&self, fields: Value) -> Result<()> {
        if matches!(self.events, Events::Silent | Events::None) {
            return Ok(());
        }
        // Unlike a list of scores, a run that is cut short has failed.
        (self.bar.suspend(|| terminal::print(fields)))
            .map_err(|error| anyhow!("training stopped: {error:#}"))
    }
}

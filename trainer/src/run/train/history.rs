//! What a run has measured, and the curves of it.

use anyhow::Result;
use anyorder_shared::metrics::training::{Step, Validation};
use serde::{Deserialize, Serialize};

use crate::report::chart::{self, Series};

/// A longer curve is averaged down to about this many points.
const POINTS: usize = 200;

/// Every step and validation of a run so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct History {
    pub steps: Vec<Step>,
    pub validations: Vec<Validation>,
}

/// Which of a run's adapters is written.
#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Keep {
    /// The one after the last step
    Last,
    /// The one with the lowest validation loss
    BestLoss,
    /// The one with the highest validation accuracy; of equals, the one with the lower loss
    BestAccuracy,
}

impl History {
    /// The step whose adapter is kept, unless that is simply the last. The untrained one never is.
    pub fn best_step(&self, keep: Keep) -> Option<usize> {
        let by_loss = |a: &&Validation, b: &&Validation| a.loss.total_cmp(&b.loss);
        let trained = self.validations.iter().filter(|validation| validation.step > 0);
        let best = match keep {
            Keep::Last => None,
            Keep::BestLoss => trained.min_by(by_loss),
            Keep::BestAccuracy => {
                trained.min_by(|a, b| b.accuracy.total_cmp(&a.accuracy).then(by_loss(a, b)))
            }
        };
        best.map(|validation| validation.step)
    }

    /// An event on each line, in the order that they happened.
    pub fn json_lines(&self) -> String {
        let steps = self.steps.iter().map(|step| (step.step, step.event()));
        let validations = self.validations.iter().map(|done| (done.step, done.event()));
        let mut events: Vec<_> = steps.chain(validations).collect();
        events.sort_by_key(|&(step, _)| step);
        events.iter().map(|(_, event)| format!("{event}\n")).collect()
    }

    pub fn plot(&self, title: &str) -> Result<String> {
        let window = self.steps.len().div_ceil(POINTS).max(1);
        let mean = |steps: &[Step], of: fn(&Step) -> f64| {
            steps.iter().map(of).sum::<f64>() / steps.len() as f64
        };
        let training = (self.steps.chunks(window))
            .map(|steps| (mean(steps, |step| step.step as f64), mean(steps, |step| step.loss)));
        let validation = self.validations.iter().map(|done| (done.step as f64, done.loss));
        let mut series = vec![
            Series { label: "training".into(), points: training.collect(), intervals: Vec::new() },
            Series {
                label: "validation".into(),
                points: validation.collect(),
                intervals: Vec::new(),
            },
        ];
        series.retain(|series| !series.points.is_empty());
        chart::lines(title, ["Step", "Loss"], &series, None)
    }
}

//! What a training run measures as it goes.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const EVENT_VERSION: u32 = 1;

/// What one optimizer step measured.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    /// The step's number, counted from 1.
    pub step: usize,
    pub loss: f64,
    pub lr: f64,
    /// The norm before the gradient is clipped.
    pub gradient_norm: f64,
    pub tokens: usize,
}

/// The loss and the accuracy on the validation questions at one point of the run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Validation {
    /// How many steps were done before this validation.
    pub step: usize,
    pub questions: usize,
    pub loss: f64,
    pub accuracy: f64,
}

impl Step {
    /// The step's line in `curves.jsonl` and in the output of `--json`.
    pub fn event(&self) -> Value {
        event("step", self)
    }
}

impl Validation {
    /// The validation's line in `curves.jsonl` and in the output of `--json`.
    pub fn event(&self) -> Value {
        event("validation", self)
    }
}

fn event(name: &str, fields: &impl Serialize) -> Value {
    let mut event = json!(fields);
    event["event"] = name.into();
    event["version"] = EVENT_VERSION.into();
    event
}

/// The Euclidean norm of a gradient, or of a part of one.
pub fn norm(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt()
}

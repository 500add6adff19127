//! Named sets of training settings.

use anyorder_shared::{LoraSettings, Targets};
use serde::Serialize;

use super::loss::Target;
use super::{Keep, Loss};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Recipe {
    /// Softmax loss on every linear layer; lr 5e-4, batch 32, 2 epochs
    Default,
    /// The SBP fine-tuning paper's: margin loss on attention; lr 2e-5, batch 4, 3 epochs
    Paper,
}

/// The hyperparameters of a fine-tuning.
#[derive(Clone, Copy, Serialize)]
pub struct Settings {
    pub recipe: Recipe,
    pub loss: Loss,
    pub margin: f64,
    pub lr: f64,
    pub batch: usize,
    pub epochs: usize,
    pub dropout: f64,
    pub lora: LoraSettings,
    /// How many steps lie between validations. Each epoch ends with one in any case.
    pub validate_every: Option<usize>,
    pub keep: Keep,
}

impl Settings {
    /// One question's loss, and its gradient with respect to the scores.
    pub(super) fn loss_of(&self, scores: &[f64], target: &Target) -> (f64, Vec<f64>) {
        self.loss.evaluate(scores, target, self.margin)
    }
}

impl Recipe {
    pub fn settings(self) -> Settings {
        let (loss, targets, lr, batch, epochs) = match self {
            Self::Default => (Loss::Softmax, Targets::All, 5e-4, 32, 2),
            Self::Paper => (Loss::Margin, Targets::Attention, 2e-5, 4, 3),
        };
        let lora = LoraSettings { rank: 8, alpha: 16.0, targets };
        Settings {
            recipe: self,
            loss,
            margin: 1.0,
            lr,
            batch,
            epochs,
            dropout: 0.05,
            lora,
            validate_every: None,
            keep: Keep::Last,
        }
    }

    /// Why this recipe does not train on such a question, if it does not.
    pub fn objection(self, tokens: usize, wrong_options: usize) -> Option<&'static str> {
        match self {
            _ if wrong_options == 0 => Some("no wrong option"),
            Self::Paper if tokens > 256 => Some("longer than the paper recipe's 256 tokens"),
            Self::Paper if wrong_options < 3 => {
                Some("fewer than the paper recipe's three wrong options")
            }
            _ => None,
        }
    }
}

//! Named sets of training settings.

use anyorder_shared::{LoraSettings, Targets};
use serde::Serialize;

use super::Loss;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Recipe {
    /// Softmax loss on every linear layer; lr 5e-4, batch 32, 2 epochs
    Default,
    /// The SBP fine-tuning paper's: margin loss on attention; lr 2e-5, batch 4, 3 epochs
    Paper,
}

#[derive(Serialize)]
pub struct Settings {
    pub recipe: Recipe,
    pub loss: Loss,
    pub lr: f64,
    pub batch: usize,
    pub epochs: usize,
    pub dropout: f64,
    pub lora: LoraSettings,
}

impl Recipe {
    pub fn settings(self) -> Settings {
        let (loss, targets, lr, batch, epochs) = match self {
            Self::Default => (Loss::Softmax, Targets::All, 5e-4, 32, 2),
            Self::Paper => (Loss::Margin, Targets::Attention, 2e-5, 4, 3),
        };
        let lora = LoraSettings { rank: 8, alpha: 16.0, targets };
        Settings { recipe: self, loss, lr, batch, epochs, dropout: 0.05, lora }
    }

    /// Why this recipe does not train on such a question, if it does not.
    pub fn objection(self, tokens: usize, wrong_options: usize) -> Option<&'static str> {
        match self {
            Self::Paper if tokens > 256 => Some("longer than the paper recipe's 256 tokens"),
            Self::Paper if wrong_options < 3 => {
                Some("fewer than the paper recipe's three wrong options")
            }
            _ => None,
        }
    }
}

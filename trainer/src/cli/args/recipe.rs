//! Options that change a training recipe.

use std::num::{NonZeroU16, NonZeroUsize};

use super::options::{positive, share};
use crate::run::train::{Keep, Settings};

#[derive(clap::Args)]
#[command(next_help_heading = "Recipe")]
pub struct Overrides {
    /// The lead that the margin loss asks of the right option [default: 1]
    #[arg(long, value_name = "LEAD", value_parser = positive)]
    pub margin: Option<f64>,

    /// The peak learning rate
    #[arg(long, value_name = "RATE", value_parser = positive)]
    lr: Option<f64>,

    /// Questions per step
    #[arg(long, value_name = "N")]
    batch: Option<NonZeroUsize>,

    /// Passes over the data
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroU16>,

    /// The LoRA rank; alpha is twice that
    #[arg(long, value_name = "N")]
    pub rank: Option<NonZeroU16>,

    /// The share of a factor's inputs that is dropped
    #[arg(long, value_name = "SHARE", value_parser = share)]
    dropout: Option<f64>,

    /// Validate every N steps, and not only after each epoch
    #[arg(long, value_name = "N")]
    validate_every: Option<NonZeroUsize>,

    /// Which adapter is written [default: last]
    #[arg(long, value_enum)]
    keep: Option<Keep>,
}

impl Overrides {
    pub fn over(&self, mut settings: Settings) -> Settings {
        settings.margin = self.margin.unwrap_or(settings.margin);
        settings.lr = self.lr.unwrap_or(settings.lr);
        settings.batch = self.batch.map_or(settings.batch, NonZeroUsize::get);
        settings.epochs = self.epochs.map_or(settings.epochs, |epochs| epochs.get().into());
        settings.dropout = self.dropout.unwrap_or(settings.dropout);
        settings.validate_every = self.validate_every.map(Into::into).or(settings.validate_every);
        settings.keep = self.keep.unwrap_or(settings.keep);
        if let Some(rank) = self.rank {
            settings.lora.rank = rank.get().into();
            settings.lora.alpha = 2.0 * f32::from(rank.get());
        }
        settings
    }
}

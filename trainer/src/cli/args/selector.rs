//! Options on a selector's size and training.

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::positive;
use crate::run::fit::Settings;

#[derive(Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Selector")]
pub struct SelectorOptions {
    /// The learning rate [default: 3e-4]
    #[arg(long, value_name = "RATE", value_parser = positive)]
    lr: Option<f64>,

    /// Questions per step [default: 32]
    #[arg(long, value_name = "N")]
    batch: Option<NonZeroUsize>,

    /// The most passes over the data [default: 12]
    #[arg(long, value_name = "N")]
    epochs: Option<NonZeroU16>,

    /// Stop after N epochs without a better validation [default: 4]
    #[arg(long, value_name = "N")]
    patience: Option<NonZeroU16>,

    /// The network's channels; 256 comes near the paper's size [default: 64]
    #[arg(long, value_name = "N")]
    width: Option<usize>,

    /// How many of an option's last tokens are read [default: 16]
    #[arg(long, value_name = "N")]
    option_tokens: Option<usize>,

    /// How many of a question's last tokens are read [default: 48]
    #[arg(long, value_name = "N")]
    question_tokens: Option<usize>,

    /// Where tables are kept [default: anyorder/tables in your cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

impl SelectorOptions {
    pub fn over(&self, mut settings: Settings) -> Result<Settings> {
        let whole = |number: NonZeroU16| usize::from(number.get());
        settings.lr = self.lr.unwrap_or(settings.lr);
        settings.batch = self.batch.map_or(settings.batch, NonZeroUsize::get);
        settings.epochs = self.epochs.map_or(settings.epochs, whole);
        settings.patience = self.patience.map_or(settings.patience, whole);
        let network = &mut settings.network;
        network.width = self.width.unwrap_or(network.width);
        network.option_tokens = self.option_tokens.unwrap_or(network.option_tokens);
        network.question_tokens = self.question_tokens.unwrap_or(network.question_tokens);
        network.check()?;
        Ok(settings)
    }

    /// Whether any option is given that only a selector can use.
    pub fn is_given(&self) -> bool {
        *self != Self { cache: self.cache.clone(), ..Self::default() }
    }

    pub fn cache(&self) -> Result<PathBuf> {
        (self.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("anyorder/tables"))))
            .context("there is no cache folder for the tables; give `--cache DIR`")
    }
}

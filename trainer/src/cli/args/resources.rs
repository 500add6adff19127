//! Options on how a training run uses the machine.

use std::time::Duration;

use crate::run::train::Resources;

#[derive(clap::Args)]
#[command(next_help_heading = "Resources")]
pub struct ResourceOptions {
    /// Split a batch into passes of about N tokens and add their gradients [default: 768 on the
    /// CPU, 2048 on a GPU]
    #[arg(long, value_name = "N")]
    pass_tokens: Option<std::num::NonZeroUsize>,

    /// Recompute activations in the backward pass: less memory, more time
    #[arg(long)]
    recompute: bool,

    /// Share each batch among N copies of the model, a GPU each
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=64))]
    replicas: u8,

    /// Save a checkpoint this often
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    checkpoint_every: u64,
}

impl ResourceOptions {
    pub fn resources(&self) -> Resources {
        Resources {
            pass_tokens: self.pass_tokens.map(Into::into),
            recompute: self.recompute,
            replicas: self.replicas.into(),
            checkpoint_every: Duration::from_secs(self.checkpoint_every),
        }
    }
}

//! `anyorder devices`

use anyhow::{Result, bail};
use console::style;

use crate::device::{self, Offer};
use crate::terminal;

/// List what `--device` can choose on this machine
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder devices
  anyorder devices --check --json")]
pub struct Devices {
    /// Compare each GPU's scores and gradients with the CPU's on a tiny model, and remember the result
    #[arg(long)]
    check: bool,

    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn run(self) -> Result<()> {
        let offers = device::survey(self.check);
        for offer in &offers {
            terminal::print(if self.json {
                serde_json::to_string(offer)?
            } else {
                readable(offer)
            })?;
        }
        if let Some(failed) = offers.iter().find(|offer| self.check && offer.has_failed) {
            bail!("{} failed the check", failed.device);
        }
        Ok(())
    }
}

fn readable(Offer { device, available, auto, detail, check, .. }: &Offer) -> String {
    let detail = terminal::inert(detail);
    let line = match (auto, available) {
        (true, _) => format!("{device:6}{detail}  {}", style("(chosen by auto)").cyan()),
        (false, true) => format!("{device:6}{detail}"),
        (false, false) => style(format!("{device:6}not available: {detail}")).dim().to_string(),
    };
    match check.filter(|proof| proof.passed) {
        Some(proof) => format!("{line}\n{:6}agrees with the CPU: {proof}", ""),
        None => line,
    }
}

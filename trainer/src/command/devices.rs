//! `anyorder devices`

use anyhow::Result;
use console::style;

use crate::device::{self, Offer};
use crate::terminal;

/// List what `--device` can choose on this machine
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder devices
  anyorder devices --json")]
pub struct Devices {
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn run(self) -> Result<()> {
        for offer in device::survey() {
            let line = if self.json { serde_json::to_string(&offer)? } else { readable(&offer) };
            terminal::print(line)?;
        }
        Ok(())
    }
}

fn readable(Offer { device, available, auto, detail }: &Offer) -> String {
    let detail = terminal::inert(detail);
    match (auto, available) {
        (true, _) => format!("{device:6}{detail}  {}", style("(chosen by auto)").cyan()),
        (false, true) => format!("{device:6}{detail}"),
        (false, false) => style(format!("{device:6}not available: {detail}")).dim().to_string(),
    }
}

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
            let Offer { device, available, auto, detail } = &offer;
            let line = format!("{device:6}{}", terminal::inert(detail));
            match (self.json, available, auto) {
                (true, ..) => terminal::print(serde_json::to_string(&offer)?)?,
                (_, _, true) => {
                    terminal::print(format_args!("{line}  {}", style("(chosen by auto)").cyan()))?
                }
                (_, true, _) => terminal::print(line)?,
                _ => terminal::print(
                    style(format!("{device:6}not available: {}", terminal::inert(detail))).dim(),
                )?,
            }
        }
        Ok(())
    }
}

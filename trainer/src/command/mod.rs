//! A file per subcommand.

mod options;
mod score;
mod scorer;
mod serve;
mod time;
mod train;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Language models change their answer when the options are reordered. See it, and fix it.
#[derive(Parser)]
#[command(name = "anyorder", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Score(score::Score),
    Train(train::Train),
    Serve(serve::Serve),
    #[command(hide = true)]
    Time(time::Time),
}

impl Cli {
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Score(command) => command.run(),
            Command::Train(command) => command.run(),
            Command::Serve(command) => command.run(),
            Command::Time(command) => command.run(),
        }
    }
}

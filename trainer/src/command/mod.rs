//! A file per subcommand.

mod completions;
mod data;
mod devices;
mod entries;
mod eval;
mod files;
mod fit;
mod fitted;
mod generate;
mod merge;
mod options;
mod perplexity;
mod prompt;
mod recipe;
mod report;
mod reproduce;
mod score;
mod scorer;
mod serve;
mod share;
mod site;
mod time;
mod train;

use anyhow::Result;
use anyorder_shared::Work;
use clap::{Parser, Subcommand};

use crate::memory;

/// Language models change their answer when the options are reordered. See it, and fix it.
#[derive(Parser)]
#[command(name = "anyorder", version, max_term_width = 100)]
#[command(after_help = "Examples:
  anyorder serve
  anyorder score \"Which gas do plants take in?\" oxygen \"carbon dioxide\" helium
  anyorder eval --data quiz.xlsx --method standard,sbp --out results")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Score(score::Score),
    Data(data::Data),
    Train(train::Train),
    Fit(fit::Fit),
    Eval(eval::Eval),
    Report(report::Report),
    #[command(subcommand)]
    Reproduce(reproduce::Reproduce),
    Perplexity(perplexity::Perplexity),
    Generate(generate::Generate),
    Merge(merge::Merge),
    Serve(serve::Serve),
    Share(share::Share),
    Devices(devices::Devices),
    Completions(completions::Completions),
    #[command(hide = true)]
    Time(time::Time),
}

impl Cli {
    pub fn run(self) -> Result<()> {
        crate::interrupt::handle(self.command.how_to_go_on());
        memory::expect(match self.command {
            Command::Train(_) | Command::Reproduce(reproduce::Reproduce::Sbp(_)) => Work::Training,
            Command::Fit(_) | Command::Reproduce(_) => Work::Fitting,
            _ => Work::Loading,
        });
        // Each thread takes address space, which a large file may need.
        if !matches!(self.command, Command::Data(_)) {
            // A pass has hundreds of short parallel loops. As one of the pool, this thread works on
            // them, where it would otherwise sleep and be woken for each. If this fails, the
            // default pool serves.
            let _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
        }
        match self.command {
            Command::Score(command) => command.run(),
            Command::Data(command) => command.run(),
            Command::Train(command) => command.run(),
            Command::Fit(command) => command.run(),
            Command::Eval(command) => command.run(),
            Command::Report(command) => command.run(),
            Command::Reproduce(command) => command.run(),
            Command::Perplexity(command) => command.run(),
            Command::Generate(command) => command.run(),
            Command::Merge(command) => command.run(),
            Command::Serve(command) => command.run(),
            Command::Share(command) => command.run(),
            Command::Devices(command) => command.run(),
            Command::Completions(command) => command.run(),
            Command::Time(command) => command.run(),
        }
    }
}

impl Command {
    fn how_to_go_on(&self) -> Option<&'static str> {
        match self {
            Self::Train(_) => {
                Some("With `--resume`, the same command goes on from the last checkpoint.")
            }
            Self::Fit(_) | Self::Eval(_) | Self::Reproduce(_) => {
                Some("The same command goes on from what was saved.")
            }
            _ => None,
        }
    }
}

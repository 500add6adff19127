//! `anyorder completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use crate::terminal;

/// Print a script with which a shell completes commands and options
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder completions bash > ~/.local/share/bash-completion/completions/anyorder
  anyorder completions zsh > ~/.zfunc/_anyorder
  anyorder completions fish > ~/.config/fish/completions/anyorder.fish")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "anyorder", &mut script);
        terminal::print_part(String::from_utf8(script)?)
    }
}

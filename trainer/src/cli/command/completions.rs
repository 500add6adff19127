//! `anyorder completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::cli::terminal;

/// Print a script with which a shell completes commands and options
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder completions bash > ~/.anyorder.bash && echo 'source ~/.anyorder.bash' >> ~/.bashrc
  anyorder completions zsh > ~/.anyorder.zsh && echo 'source ~/.anyorder.zsh' >> ~/.zshrc
  anyorder completions fish > ~/.config/fish/completions/anyorder.fish")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The script goes to a buffer, since the generator would panic on a closed pipe.
        let mut script = Vec::new();
        // The generator would also offer the hidden commands, so they are left out.
        let all = Cli::command();
        let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
        let mut command =
            clap::Command::new("anyorder").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
        clap_complete::generate(self.shell, &mut command, "anyorder", &mut script);
        terminal::print_part(String::from_utf8(script)?)
    }
}

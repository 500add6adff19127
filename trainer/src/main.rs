//! The `anyorder` command.

mod command;
mod device;
mod eval;
mod fit;
mod inspect;
mod interrupt;
mod memory;
mod old_rule;
mod perplexity;
mod report;
mod reproduce;
mod sampler;
mod site;
mod store;
mod terminal;
mod train;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // Without a desktop session, Mesa's Vulkan layer prints errors while it looks for one.
        // SAFETY: no other thread has started yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    match command::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<terminal::ReaderLeft>() => {
            terminal::notice(error);
            ExitCode::SUCCESS
        }
        Err(error) => {
            let advice = memory::advice_on(&error).map(|advice| format!("; {advice}"));
            terminal::error(format_args!("{error:#}{}", advice.unwrap_or_default()));
            ExitCode::FAILURE
        }
    }
}

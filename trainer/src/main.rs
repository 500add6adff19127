//! The `anyorder` command.

mod command;
mod device;
mod store;
mod terminal;
mod train;

use std::process::ExitCode;

use clap::Parser;

/// A pass allocates and frees megabytes per operation; the system allocator returns them to the
/// kernel each time and pays for it in page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match command::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<terminal::ReaderLeft>() => ExitCode::SUCCESS,
        Err(error) => {
            terminal::error(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

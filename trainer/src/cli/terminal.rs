//! Results go to standard output; progress and notices to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use anyorder_shared::text::one_line;
use console::style;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Standard output was closed, as by `| head`. That is no failure.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed before the end")]
pub struct StdoutClosed;

pub fn print(line: impl Display) -> Result<()> {
    print_part(format_args!("{line}\n"))
}

/// Shows `text` at once, without ending the line.
pub fn print_part(text: impl Display) -> Result<()> {
    match write!(io::stdout(), "{text}").and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(StdoutClosed.into()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn status(line: impl Display) {
    tell(one_line(line));
}

/// Prints a last line of status, after a blank one.
pub fn closing(line: impl Display) {
    tell(format_args!("\n{}", one_line(line)));
}

pub fn heading(text: impl Display) {
    tell(style(one_line(text)).for_stderr().bold());
}

fn tell(line: impl Display) {
    // With standard error closed, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn notice(message: impl Display) {
    tell(format_args!("{} {}", style("note:").for_stderr().yellow().bold(), one_line(message)));
}

pub fn error(message: impl Display) {
    tell(format_args!("{} {}", style("error:").for_stderr().red().bold(), one_line(message)));
}

/// A bar that is drawn only on a terminal and leaves nothing behind. `detail` is an indicatif template.
pub fn progress_bar(label: &str, length: u64, detail: &str) -> ProgressBar {
    let template = format!("{{prefix}} {{bar:24.cyan/dim}} {detail}");
    let style =
        ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(length)
        .with_style(style.progress_chars("━╸─"))
        .with_prefix(one_line(label))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}

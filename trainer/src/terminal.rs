//! Results go to standard output; progress and notices to standard error.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use console::style;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Standard output was closed, as by `| head`. That is no failure.
#[derive(Debug)]
pub struct ReaderLeft;

impl Display for ReaderLeft {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("standard output was closed")
    }
}

impl std::error::Error for ReaderLeft {}

pub fn print(line: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn status(line: impl Display) {
    // With standard error closed, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn notice(message: impl Display) {
    status(format_args!("{} {}", style("note:").for_stderr().yellow().bold(), inert(message)));
}

pub fn error(message: impl Display) {
    status(format_args!("{} {}", style("error:").for_stderr().red().bold(), inert(message)));
}

/// Text from a file, on one line and with no control characters that a terminal would obey.
pub fn inert(text: impl Display) -> String {
    text.to_string().replace(char::is_control, " ")
}

/// A bar that is drawn only on a terminal and leaves nothing behind. `detail` is an indicatif template.
pub fn progress_bar(label: &str, length: u64, detail: &str) -> ProgressBar {
    let template = format!("{{prefix}} {{bar:24.cyan/dim}} {detail}");
    let style =
        ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(length)
        .with_style(style.progress_chars("━╸─"))
        .with_prefix(label.to_owned())
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}

/// `1 question`, `2 questions`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

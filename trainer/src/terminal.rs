//! Results go to standard output; progress and notices to standard error.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use console::style;
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

/// How often progress is told where there is no terminal to draw a bar on.
pub const LOG_EVERY: Duration = Duration::from_secs(30);

/// Standard output was closed, as by `| head`. That is no failure.
#[derive(Debug)]
pub struct ReaderLeft;

impl Display for ReaderLeft {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("standard output was closed before the end")
    }
}

impl std::error::Error for ReaderLeft {}

pub fn print(line: impl Display) -> Result<()> {
    print_part(format_args!("{line}\n"))
}

/// Shows `text` at once, without ending the line.
pub fn print_part(text: impl Display) -> Result<()> {
    match write!(io::stdout(), "{text}").and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn status(line: impl Display) {
    tell(inert(line));
}

/// After a blank line.
pub fn closing(line: impl Display) {
    tell(format_args!("\n{}", inert(line)));
}

pub fn heading(text: impl Display) {
    tell(style(inert(text)).for_stderr().bold());
}

fn tell(line: impl Display) {
    // With standard error closed, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn notice(message: impl Display) {
    tell(format_args!("{} {}", style("note:").for_stderr().yellow().bold(), inert(message)));
}

/// For a cause that each entry of an evaluation may meet again.
pub fn notice_once(message: impl Display) {
    static TOLD: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let (message, mut told) =
        (message.to_string(), TOLD.lock().unwrap_or_else(PoisonError::into_inner));
    if !told.contains(&message) {
        notice(told.push_mut(message));
    }
}

pub fn error(message: impl Display) {
    tell(format_args!("{} {}", style("error:").for_stderr().red().bold(), inert(message)));
}

/// Text from a file, on one line and with no control characters that a terminal would obey.
pub fn inert(text: impl Display) -> String {
    // These would reverse the rest of the line, numbers and all.
    let turns_text = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_barred_from_xml = ['\u{fffe}', '\u{ffff}'];
    text.to_string()
        .replace(turns_text, "")
        .replace(is_barred_from_xml, "")
        .replace(char::is_control, " ")
}

/// [`inert`], and at most `width` columns wide.
pub fn clipped(text: impl Display, width: usize) -> String {
    let text = inert(text);
    match console::measure_text_width(&text) {
        full if full <= width => text,
        _ if width < 2 => String::new(),
        _ => console::truncate_str(&text, width, "…").into_owned(),
    }
}

/// A bar that is drawn only on a terminal and leaves nothing behind. `detail` is an indicatif template.
pub fn progress_bar(label: &str, length: u64, detail: &str) -> ProgressBar {
    let template = format!("{{prefix}} {{bar:24.cyan/dim}} {detail}");
    let style =
        ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(length)
        .with_style(style.progress_chars("━╸─"))
        .with_prefix(inert(label))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}

/// A bar on a terminal, and a line now and then in a log.
pub struct Progress {
    bar: ProgressBar,
    logged_at: Instant,
}

impl Progress {
    pub fn new(label: &str, length: usize) -> Self {
        Self {
            bar: progress_bar(label, length as u64, "{pos}/{len}  {msg}"),
            logged_at: Instant::now(),
        }
    }

    /// `share` is of the whole.
    pub fn reach(&mut self, share: f64) {
        let done = (share * self.bar.length().unwrap_or(0) as f64).round() as u64;
        self.advance(done.saturating_sub(self.bar.position()) as usize);
    }

    pub fn advance(&mut self, by: usize) {
        self.bar.inc(by as u64);
        let (done, length) = (self.bar.position(), self.bar.length().unwrap_or(0));
        let left =
            self.bar.elapsed().mul_f64(length.saturating_sub(done) as f64 / done.max(1) as f64);
        self.bar.set_message(format!("{} left", HumanDuration(left)));
        if self.bar.is_hidden() && self.logged_at.elapsed() >= LOG_EVERY {
            status(format_args!("{} {done}/{length}  {}", self.bar.prefix(), self.bar.message()));
            self.logged_at = Instant::now();
        }
    }
}

/// `1 question`, `2 questions`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

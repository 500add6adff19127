//! Events out of the library. It prints nothing itself: whoever calls it supplies a [`Sink`] that
//! shows them.

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crate::metrics::training::{Step, Validation};

/// Something that has happened. Its text may come from a user's file, and is not escaped.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// Something is odd, and the work goes on.
    Notice(&'a str),
    /// What is being done, or has been done.
    Status(&'a str),
    /// An experiment begins its stage `number` of `stages`, counted from 1.
    Stage { number: usize, stages: usize, name: &'a str },
    /// A task begins. `done` is above zero if it goes on from an earlier run. A task that begins
    /// during another also ends first.
    Started { label: &'a str, unit: Unit, done: u64, total: u64 },
    /// The latest task has got this far.
    Advanced(u64),
    /// The latest task has ended, whether it is complete or not.
    Finished,
    /// A training step is done. `parameters` names the parts of its gradient.
    Step {
        step: &'a Step,
        took: Duration,
        gradient: &'a [f32],
        parameters: &'a [(String, Range<usize>)],
    },
    /// This share of a validation is done.
    Validating(f64),
    /// A validation is done.
    Validated(&'a Validation),
}

/// What a task counts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unit {
    /// Questions, lines and the like.
    Items,
    Bytes,
    /// Training steps, each of which also sends an [`Event::Step`].
    Steps,
    /// Things whose total is not known, with the words that follow their number.
    Unbounded(&'static str),
}

/// What shows events to a user, such as a terminal.
pub trait Sink: Send + Sync {
    /// An error in reply to a step or a validation stops the training, with that text as the
    /// cause. Other work goes on regardless.
    fn show(&self, event: Event) -> Result<(), String>;
}

/// The handle through which work reports. Clones share a sink, and the default has none.
#[derive(Clone, Default)]
pub struct Progress {
    sink: Option<Arc<dyn Sink>>,
    is_quiet: bool,
    noticed: Arc<Mutex<HashSet<String>>>,
}

impl Progress {
    pub fn new(sink: impl Sink + 'static) -> Self {
        Self { sink: Some(Arc::new(sink)), ..Self::default() }
    }

    /// A handle that passes on only notices and tasks, for one of many short runs.
    pub fn quiet(&self) -> Self {
        Self { is_quiet: true, ..self.clone() }
    }

    pub fn send(&self, event: Event) -> Result<(), String> {
        let is_detail =
            matches!(event, Event::Status(_) | Event::Step { .. } | Event::Validated(_));
        match &self.sink {
            Some(sink) if !(self.is_quiet && is_detail) => sink.show(event),
            _ => Ok(()),
        }
    }

    /// Sends an event whose loss is no reason to stop.
    pub fn tell(&self, event: Event) {
        let _ = self.send(event);
    }

    pub fn status(&self, text: impl Display) {
        self.tell(Event::Status(&text.to_string()));
    }

    pub fn notice(&self, text: impl Display) {
        self.tell(Event::Notice(&text.to_string()));
    }

    /// Gives a notice unless it was given before, since each entry of an evaluation may meet the
    /// same cause again.
    pub fn notice_once(&self, text: impl Display) {
        let text = text.to_string();
        if self.noticed.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
            self.notice(text);
        }
    }

    /// Begins a task that counts from the start of `span` to its end.
    pub fn task(&self, label: &str, unit: Unit, span: Range<u64>) -> Task<'_> {
        let (done, total) = (span.start, span.end);
        self.tell(Event::Started { label, unit, done, total });
        Task { progress: self, done, total }
    }

    /// Begins a task of `total` questions, lines or the like.
    pub fn items(&self, label: &str, total: usize) -> Task<'_> {
        self.task(label, Unit::Items, 0..total as u64)
    }
}

/// Work whose progress can be counted. It ends when this is dropped.
pub struct Task<'a> {
    progress: &'a Progress,
    done: u64,
    total: u64,
}

impl Task<'_> {
    pub fn advance(&mut self, by: usize) {
        self.done += by as u64;
        self.progress.tell(Event::Advanced(self.done));
    }

    /// Advances to this share of the total.
    pub fn reach(&mut self, share: f64) {
        let done = (share * self.total as f64).round() as u64;
        self.advance(done.saturating_sub(self.done) as usize);
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.progress.tell(Event::Finished);
    }
}

//! What the worker made of the latest upload of one kind.

use anyorder_web::browser::Result;
use leptos::prelude::*;

pub struct Parsed<T: 'static> {
    pub result: RwSignal<Option<Result<T>>>,
    /// How many replies are still to come. They come in order, so only the last one counts.
    pending: RwSignal<usize>,
}

impl<T: 'static> Clone for Parsed<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: 'static> Copy for Parsed<T> {}

impl<T: Send + Sync + 'static> Parsed<T> {
    pub(super) fn new() -> Self {
        Self { result: RwSignal::new(None), pending: RwSignal::new(0) }
    }

    pub fn is_pending(self) -> bool {
        self.pending.get() > 0
    }

    /// Refuses an upload, and any whose reply is still to come.
    pub fn refuse(self, cause: String) {
        self.pending.set(0);
        self.result.set(Some(Err(cause)));
    }

    pub(super) fn expect_reply(self) {
        *self.pending.write() += 1;
    }

    pub(super) fn receive(self, result: Result<T>) {
        let pending = self.pending.get_untracked();
        self.pending.set(pending.saturating_sub(1));
        if pending == 1 {
            self.result.set(Some(result));
        }
    }

    /// Gives up on the replies of a worker that has stopped.
    pub(super) fn abandon(self, cause: &str) {
        if self.pending.get_untracked() > 0 {
            self.refuse(cause.into());
        }
    }
}

//! The page's side of the worker.

use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, Worker};

use crate::message::{self, Names, Outcome, Query, Reply, Status};

#[derive(Clone, Copy)]
pub struct Link {
    pub status: RwSignal<Status>,
    pub names: RwSignal<Option<Names>>,
    /// Why the page gave up on the GPU, if it did.
    pub gpu_failure: RwSignal<Option<String>>,
    /// Every answer so far. Panels look theirs up, so they never show one to another question.
    pub answers: RwSignal<Vec<(Query, Result<Outcome, String>)>>,
    is_busy: RwSignal<bool>,
    worker: StoredValue<Option<Worker>, LocalStorage>,
}

impl Link {
    pub fn start() -> Self {
        let link = Self {
            status: RwSignal::new(Status::Starting),
            names: RwSignal::default(),
            gpu_failure: RwSignal::default(),
            answers: RwSignal::default(),
            is_busy: RwSignal::new(false),
            worker: StoredValue::new_local(None),
        };
        link.spawn(&window().location().search().unwrap_or_default());
        link
    }

    pub fn adapter_name(self) -> Option<String> {
        self.names.get()?.adapter
    }

    pub fn answer(self, query: &Query) -> Option<Result<Outcome, String>> {
        self.answers
            .read()
            .iter()
            .find(|(asked, _)| asked == query)
            .map(|(_, answer)| answer.clone())
    }

    /// One query is out at a time, so quick edits never queue up work that nobody wants any more.
    pub fn ask_first_unanswered(self, mut queries: impl Iterator<Item = Query>) {
        if self.is_busy.get() || !matches!(*self.status.read(), Status::Ready(_)) {
            return;
        }
        if let Some(query) = queries.find(|query| self.answer(query).is_none())
            && let Some(worker) = self.worker.get_value()
        {
            self.is_busy.set(worker.post_message(&message::encode(&query)).is_ok());
        }
    }

    /// `search` is a URL's query string, which is where the worker looks for `device`.
    fn spawn(self, search: &str) {
        let fail = move || {
            self.status.set(Status::Failed(
                "the worker that runs the model stopped or could not start".into(),
            ))
        };
        let Ok(worker) = Worker::new(&format!("./worker_loader.js{search}")) else {
            return fail();
        };
        let on_message = Closure::<dyn Fn(MessageEvent)>::new(move |event| {
            if let Some(reply) = message::decode(&event) {
                self.receive(reply);
            }
        });
        let on_error = Closure::<dyn Fn()>::new(move || {
            // After a panic, the worker has said more than this could.
            if !matches!(self.status.get_untracked(), Status::Failed(_)) {
                fail();
            }
        });
        worker.set_onmessage(Some(on_message.into_js_value().unchecked_ref()));
        worker.set_onerror(Some(on_error.into_js_value().unchecked_ref()));
        self.worker.set_value(Some(worker));
    }

    fn receive(self, reply: Reply) {
        match reply {
            Reply::Names(names) => self.names.set(Some(names)),
            Reply::Status(status) => self.status.set(status),
            Reply::Answered(query, answer) => {
                self.answers.write().push((query, answer));
                self.is_busy.set(false);
            }
            Reply::GpuFailed(cause) => {
                if let Some(worker) = self.worker.get_value() {
                    worker.set_onmessage(None);
                    worker.set_onerror(None);
                    worker.terminate();
                }
                // Devices round differently, which would pass for an effect of the order.
                self.answers.write().clear();
                self.gpu_failure.set(Some(cause));
                self.status.set(Status::Starting);
                self.is_busy.set(false);
                self.spawn("?device=cpu");
            }
        }
    }
}

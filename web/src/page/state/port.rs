//! The running worker, and the errands that wait for its answer.

use anyorder_web::browser::Result;
use anyorder_web::message::{self, Reply, Request};
use futures::channel::oneshot;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, Worker, WorkerOptions, WorkerType};

use super::edition::app_folder;

#[derive(Default)]
pub struct Port {
    worker: Option<Worker>,
    /// The messages that wait for the worker to listen, or `None` once it does.
    queued: Option<Vec<JsValue>>,
    errands: Vec<OpenErrand>,
    errands_begun: u32,
}

struct OpenErrand {
    number: u32,
    /// It is kept for a worker that replaces this one.
    message: JsValue,
    answer: oneshot::Sender<Result<String>>,
}

impl Port {
    /// Starts a worker unless there is one, and says whether there is one now.
    pub fn start(&mut self, receive: impl Fn(Reply) + Copy + 'static) -> bool {
        if self.worker.is_none() {
            self.worker = spawn(receive);
            self.queued = Some(self.errands.iter().map(|errand| errand.message.clone()).collect());
        }
        self.worker.is_some()
    }

    pub fn stop(&mut self) {
        if let Some(worker) = self.worker.take() {
            worker.set_onmessage(None);
            worker.set_onerror(None);
            worker.terminate();
        }
    }

    pub fn post(&mut self, message: JsValue) {
        match (&mut self.queued, &self.worker) {
            (Some(queued), _) => queued.push(message),
            (None, Some(worker)) => drop(worker.post_message(&message)),
            (None, None) => {}
        }
    }

    /// Sends what has waited for the worker to listen.
    pub fn flush(&mut self) {
        self.queued.take().into_iter().flatten().for_each(|message| self.post(message));
    }

    /// Sends the request that `numbered` makes, and returns where its answer will arrive.
    pub fn begin_errand(
        &mut self,
        numbered: impl FnOnce(u32) -> Request,
    ) -> oneshot::Receiver<Result<String>> {
        self.errands_begun += 1;
        let (number, (answer, answered)) = (self.errands_begun, oneshot::channel());
        let message = message::encode(&numbered(number));
        self.post(message.clone());
        self.errands.push(OpenErrand { number, message, answer });
        answered
    }

    pub fn end_errand(&mut self, number: u32, result: Result<String>) {
        if let Some(index) = self.errands.iter().position(|errand| errand.number == number) {
            drop(self.errands.remove(index).answer.send(result));
        }
    }

    pub fn has_errands(&self) -> bool {
        !self.errands.is_empty()
    }

    pub fn fail_errands(&mut self, cause: &str) {
        self.errands.drain(..).for_each(|errand| drop(errand.answer.send(Err(cause.into()))));
    }
}

fn spawn(receive: impl Fn(Reply) + Copy + 'static) -> Option<Worker> {
    let options = WorkerOptions::new();
    options.set_type(WorkerType::Module);
    // The worker lies in another folder, and finds the site's files from this address.
    options.set_name(&(location().origin().ok()? + &location().pathname().ok()?));
    let worker = Worker::new_with_options(&(app_folder() + "/start-worker.js"), &options).ok()?;
    let on_message = Closure::<dyn Fn(MessageEvent)>::new(move |event| {
        message::decode(&event).into_iter().for_each(receive);
    });
    let on_error = Closure::<dyn Fn()>::new(move || {
        let cause = "the engine stopped, or could not be fetched".into();
        receive(Reply::Broken { cause, was_on_gpu: false });
    });
    worker.set_onmessage(Some(on_message.into_js_value().unchecked_ref()));
    worker.set_onerror(Some(on_error.into_js_value().unchecked_ref()));
    Some(worker)
}

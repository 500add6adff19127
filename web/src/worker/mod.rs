//! The worker: loads the site's model, then answers queries one at a time.

mod device;
mod engine;
mod fetch;

use std::sync::atomic::{AtomicBool, Ordering};

use futures::{StreamExt, channel::mpsc};
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

use crate::message::{self, Device, Query, Reply, Status};
use engine::Engine;

static IS_ON_GPU: AtomicBool = AtomicBool::new(false);

pub async fn run() {
    // burn reports a lost device by panicking, and a panic ends this worker.
    std::panic::set_hook(Box::new(|panic| {
        console_error_panic_hook::hook(panic);
        fail(panic.payload_as_str().unwrap_or("the model stopped without giving a cause").into());
    }));
    let (sender, mut queries) = mpsc::unbounded::<Query>();
    let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event| {
        message::decode(&event).map(|query| sender.unbounded_send(query));
    });
    scope().set_onmessage(Some(listener.as_ref().unchecked_ref()));

    let files = match fetch::site().await {
        Ok(files) => files,
        Err(error) => return fail(format!("{error:#}")),
    };
    post(&Reply::Status(Status::Loading));
    let device = device::choose().await;
    IS_ON_GPU.store(device == Device::WebGpu, Ordering::Relaxed);
    let engine = match Engine::load(files, &device).await {
        Ok(engine) => engine,
        Err(error) => return fail(format!("{error:#}")),
    };
    post(&Reply::Status(Status::Ready(device)));

    while let Some(query) = queries.next().await {
        let outcome = match engine.prompt(&query).await {
            Err(refusal) => Err(refusal.to_string()),
            Ok(prompt) => match engine.score(prompt, query.setting).await {
                Ok(outcome) => Ok(outcome),
                Err(error) => return fail(error.to_string()),
            },
        };
        post(&Reply::Answered(query, outcome));
    }
}

fn fail(cause: String) {
    let is_on_gpu = IS_ON_GPU.load(Ordering::Relaxed);
    post(&if is_on_gpu { Reply::GpuFailed(cause) } else { Reply::Status(Status::Failed(cause)) });
}

fn post(reply: &Reply) {
    scope().post_message(&message::encode(reply)).expect("a string can always be posted");
}

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

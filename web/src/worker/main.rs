//! The worker: it owns the model, and works on the page's latest request.

mod adapter;
mod checkpoint;
mod device;
mod download;
mod errand;
mod interrupt;
mod partner;
mod session;
mod upload;

use std::sync::atomic::{AtomicBool, Ordering};

use anyorder_web::message::{self, Reply, Request, Status};
use futures::{StreamExt, channel::mpsc};
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

use interrupt::{Stop, run_interruptibly};
use session::{Placement, Session};

static IS_ON_GPU: AtomicBool = AtomicBool::new(false);

fn main() {
    // burn reports much by panicking, and a panic ends this worker.
    std::panic::set_hook(Box::new(|panic| {
        console_error_panic_hook::hook(panic);
        if upload::is_parsing() {
            return post(&Reply::DamagedUpload);
        }
        give_up(panic.payload_as_str().unwrap_or("the model stopped without giving a cause"));
    }));
    let (sender, requests) = mpsc::unbounded();
    let mut half = None;
    let listener = Closure::<dyn FnMut(MessageEvent)>::new(move |event: MessageEvent| {
        match message::decode(&event) {
            Some(Request::Errand(number, errand)) => {
                wasm_bindgen_futures::spawn_local(async move {
                    post(&Reply::Errand(number, errand::run(&errand).await))
                })
            }
            Some(request) => drop(sender.unbounded_send(request)),
            None if !event.data().is_string() => {
                drop(scope().post_message(&partner::answer(&mut half, event.data())));
            }
            None => give_up("the page and its engine are of different versions; reload the page"),
        }
    });
    scope().set_onmessage(Some(listener.into_js_value().unchecked_ref()));
    post(&Reply::Listening);
    wasm_bindgen_futures::spawn_local(serve(requests));
}

async fn serve(mut requests: mpsc::UnboundedReceiver<Request>) {
    let (mut session, mut interruption) = (Session::default(), None);
    loop {
        if interruption.is_none() {
            interruption = requests.next().await;
        }
        let Some(request) = interruption.take() else { return };
        match request {
            Request::Load { site, device, fast, cores } => {
                // The page repeats its job when it hears that the model is ready.
                let others = (&mut requests)
                    .filter(|next| std::future::ready(!matches!(next, Request::Work(_))));
                let loaded = match run_interruptibly(
                    others,
                    Stop::Anywhere,
                    session.download(&site),
                )
                .await
                {
                    Ok(Ok(())) => session.load(&site, Placement { device, fast, cores }).await,
                    Ok(Err(cause)) => Err(cause),
                    Err(next) => {
                        interruption = Some(next);
                        continue;
                    }
                };
                post(&Reply::Status(loaded.map_or_else(Status::Failed, |()| session.status())));
            }
            Request::CancelDownload => post(&Reply::Status(session.status())),
            Request::Work(Some(job)) => {
                match run_interruptibly(&mut requests, Stop::AtPauses, session.work(&job)).await {
                    Ok(result) => post(&Reply::Done(job, result)),
                    Err(next) => interruption = Some(next),
                }
            }
            Request::Write(number, writing) => {
                let written =
                    run_interruptibly(&mut requests, Stop::AtPauses, session.write(&writing));
                let result = written.await.unwrap_or_else(|next| {
                    interruption = Some(next);
                    Err("it was stopped".into())
                });
                post(&Reply::Errand(number, result));
            }
            Request::Work(None) | Request::Errand(..) => {}
        }
    }
}

/// Reports a failure that this worker cannot survive. The page then terminates it.
fn give_up(cause: &str) {
    post(&Reply::Broken { cause: cause.into(), was_on_gpu: IS_ON_GPU.load(Ordering::Relaxed) });
}

fn post(reply: &Reply) {
    scope().post_message(&message::encode(reply)).expect("a string can always be posted");
}

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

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

use anyorder_shared::site::Writing;
use anyorder_web::browser::Result;
use anyorder_web::message::{self, Job, Reply, Request, Status};
use futures::{StreamExt, channel::mpsc};
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

use interrupt::{Stop, run_interruptibly};
use session::{Placement, Session};

type Requests = mpsc::UnboundedReceiver<Request>;
/// A result, unless a newer request came first.
type Interruptible<T> = std::result::Result<T, Request>;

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

async fn serve(mut requests: Requests) {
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
            Request::Work(Some(job)) => match work(&mut session, &mut requests, job).await {
                Ok(reply) => post(&reply),
                Err(next) => interruption = Some(next),
            },
            Request::Write(number, writing) => {
                let written = write(&mut session, &mut requests, &writing);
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

/// A download that fails says nothing of the questions, so it stops the model and refuses no job.
async fn work(session: &mut Session, requests: &mut Requests, job: Job) -> Interruptible<Reply> {
    let fetching = session.fetch_adapter(&job.spec);
    if let Err(cause) = run_interruptibly(&mut *requests, Stop::Anywhere, fetching).await? {
        return Ok(Reply::Status(Status::Failed(cause)));
    }
    let result = run_interruptibly(requests, Stop::AtPauses, session.work(&job)).await?;
    Ok(Reply::Done(job, result))
}

/// Takes a [`Writing`] as JSON.
async fn write(
    session: &mut Session,
    requests: &mut Requests,
    json: &str,
) -> Interruptible<Result<String>> {
    let writing: Writing = match serde_json::from_str(json) {
        Ok(writing) => writing,
        Err(error) => return Ok(Err(error.to_string())),
    };
    let fetching = session.fetch_adapter(&writing.spec);
    match run_interruptibly(&mut *requests, Stop::Anywhere, fetching).await? {
        Ok(()) => run_interruptibly(requests, Stop::AtPauses, session.write(&writing)).await,
        Err(cause) => Ok(Err(cause)),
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

//! Work that gives way to a newer request.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker, ready};

use futures::{FutureExt, Stream, StreamExt};
use js_sys::{Date, Promise};
use wasm_bindgen_futures::JsFuture;
use web_sys::MessageChannel;

const MILLISECONDS_BETWEEN_LOOKS: f64 = 50.0;

/// Where work may be dropped.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Anywhere,
    /// Where it pauses of its own accord. A read from the GPU that was dropped would leave its
    /// buffer mapped, and fail the next.
    AtPauses,
}

/// Runs `work`, unless one of `requests` comes first, which is then the error.
pub async fn unless<T, R>(
    mut requests: impl Stream<Item = R> + Unpin,
    stop: Stop,
    work: impl Future<Output = T>,
) -> Result<T, R> {
    let (mut work, mut looked_at, mut look, mut can_stop) = (pin!(work), Date::now(), None, true);
    std::future::poll_fn(|context| {
        if can_stop {
            // The model pauses after each layer, but messages arrive only between the browser's tasks.
            if Date::now() - looked_at > MILLISECONDS_BETWEEN_LOOKS {
                ready!(look.get_or_insert_with(|| next_task().boxed_local()).poll_unpin(context));
                (look, looked_at) = (None, Date::now());
            }
            if let Poll::Ready(Some(request)) = requests.poll_next_unpin(context) {
                return Poll::Ready(Err(request));
            }
        }
        let watched = Arc::new(Watched { waker: context.waker().clone(), was_woken: false.into() });
        let poll = work.as_mut().poll(&mut Context::from_waker(&watched.clone().into()));
        can_stop = stop == Stop::Anywhere || watched.was_woken.load(Ordering::Relaxed);
        poll.map(Ok)
    })
    .await
}

/// Tells a pause, which wakes itself at once, from a wait.
struct Watched {
    waker: Waker,
    was_woken: AtomicBool,
}

impl Wake for Watched {
    fn wake(self: Arc<Self>) {
        self.was_woken.store(true, Ordering::Relaxed);
        self.waker.wake_by_ref();
    }
}

/// By a message, since a timer may be made to wait.
async fn next_task() {
    let Ok(channel) = MessageChannel::new() else { return };
    let arrival = Promise::new(&mut |resolve, _| channel.port1().set_onmessage(Some(&resolve)));
    if channel.port2().post_message(&0.into()).is_ok() {
        let _ = JsFuture::from(arrival).await;
    }
    channel.port1().close();
}

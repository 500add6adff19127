//! Work that gives way to a newer request.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker, ready};

use futures::{FutureExt, Stream, StreamExt};
use js_sys::{Date, Promise};
use wasm_bindgen_futures::JsFuture;
use web_sys::MessageChannel;

/// How long work may run before the browser gets a turn to deliver messages.
const MILLISECONDS_BETWEEN_YIELDS: f64 = 50.0;

/// Where work may be dropped.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Anywhere,
    /// Only where the work pauses by itself. Dropping a read from the GPU would leave its buffer
    /// mapped, and fail the next read.
    AtPauses,
}

/// Runs `work` to its end, or drops it when one of `requests` arrives and returns that as the
/// error.
pub async fn run_interruptibly<T, R>(
    mut requests: impl Stream<Item = R> + Unpin,
    stop: Stop,
    work: impl Future<Output = T>,
) -> Result<T, R> {
    let (mut work, mut yielded_at, mut yielding, mut can_stop) =
        (pin!(work), Date::now(), None, true);
    std::future::poll_fn(|context| {
        if can_stop {
            // The model pauses after each layer, but messages arrive only between the browser's tasks.
            if Date::now() - yielded_at > MILLISECONDS_BETWEEN_YIELDS {
                ready!(
                    yielding.get_or_insert_with(|| next_task().boxed_local()).poll_unpin(context)
                );
                (yielding, yielded_at) = (None, Date::now());
            }
            if let Poll::Ready(Some(request)) = requests.poll_next_unpin(context) {
                return Poll::Ready(Err(request));
            }
        }
        let recorder =
            Arc::new(WakeRecorder { waker: context.waker().clone(), was_woken: false.into() });
        let poll = work.as_mut().poll(&mut Context::from_waker(&recorder.clone().into()));
        can_stop = stop == Stop::Anywhere || recorder.was_woken.load(Ordering::Relaxed);
        poll.map(Ok)
    })
    .await
}

/// A waker that notes its use. That tells a pause, which wakes itself at once, from a wait.
struct WakeRecorder {
    waker: Waker,
    was_woken: AtomicBool,
}

impl Wake for WakeRecorder {
    fn wake(self: Arc<Self>) {
        self.was_woken.store(true, Ordering::Relaxed);
        self.waker.wake_by_ref();
    }
}

/// Yields to the browser's event loop. It uses a message, since browsers may delay a timer.
async fn next_task() {
    let Ok(channel) = MessageChannel::new() else { return };
    let arrival = Promise::new(&mut |resolve, _| channel.port1().set_onmessage(Some(&resolve)));
    if channel.port2().post_message(&0.into()).is_ok() {
        let _ = JsFuture::from(arrival).await;
    }
    channel.port1().close();
}

//! Letting the caller of a long computation stop it.

use std::task::Poll;

/// Yields to the executor once, and asks to be polled again at once. A caller that no longer wants
/// the result can drop the future here.
pub async fn pause() {
    let mut has_paused = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut has_paused, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

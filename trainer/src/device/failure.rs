//! burn's GPU runtimes report a lost device or a full memory by panicking, often on a thread of
//! their own. This turns that into a short error.

use std::panic::{self, PanicHookInfo};
use std::sync::mpsc::channel;
use std::time::Duration;

use anyhow::{Result, anyhow};
use anyorder_shared::Error;

/// Runs `work` on a thread of its own, and gives up with an error if any thread panics or after
/// `limit`.
pub fn run_isolated<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ((done, outcome), usual) = (channel(), panic::take_hook());
    let failed = done.clone();
    // If nothing can be sent, the outcome is known already.
    panic::set_hook(Box::new(move |panic| {
        let _ =
            failed.send(Err(panic_cause(panic).map_or(anyhow!("its memory is full"), Into::into)));
    }));
    let worker = std::thread::spawn(move || drop(done.send(work())));
    let outcome = outcome.recv_timeout(limit);
    let outcome =
        outcome.unwrap_or_else(|_| Err(anyhow!("it gave no result within {} s", limit.as_secs())));
    // One panic sets off others, which would be printed if the hook were put back before them.
    for _ in (0..100).take_while(|_| !worker.is_finished()) {
        std::thread::sleep(Duration::from_millis(10));
    }
    panic::set_hook(usual);
    outcome
}

/// Why a GPU runtime panicked, or `None` if it ran out of memory.
pub fn panic_cause(panic: &PanicHookInfo) -> Option<Error> {
    let report = panic.payload_as_str().unwrap_or("no cause was given");
    let plain = report.to_lowercase().replace(['_', ' '], "");
    let is_full =
        ["outofmemory", "buffertoobig", "allocatebuffer"].iter().any(|sign| plain.contains(sign));
    (!is_full).then(|| Error::device(&report))
}

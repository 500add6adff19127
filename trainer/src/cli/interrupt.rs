//! Ending the program from another thread, on Ctrl-C or when a GPU fails. All results are written
//! atomically or a line at a time, so leaving at once harms none.

use super::{memory, terminal};
use crate::device::panic_cause;
use crate::store::unfinished::abandon_all;

/// The status with which shells report a program that SIGINT ended.
const INTERRUPTED: i32 = 130;

/// Has Ctrl-C remove unfinished files and exit, with `advice` on how to go on afterwards.
pub fn end_on_ctrl_c(advice: Option<&'static str>) {
    // If this fails, the signal ends the program as it usually does.
    let _ = ctrlc::set_handler(move || {
        abandon_all(|| {
            let advice = advice.map(|advice| format!(" {advice}")).unwrap_or_default();
            terminal::closing(format_args!("Stopped.{advice}"));
            std::process::exit(INTERRUPTED);
        });
    });
}

/// burn's GPU runtimes report a lost device or a full memory by panicking, often on a thread of
/// their own. This turns that into a short message.
pub fn end_on_panic(device: String) {
    std::panic::set_hook(Box::new(move |panic| {
        terminal::error(match panic_cause(panic) {
            None => format!("{device} ran out of memory; {}", memory::advice()),
            Some(cause) => format!("{device}: {cause}. `--device cpu` runs without it"),
        });
        std::process::exit(1);
    }));
}

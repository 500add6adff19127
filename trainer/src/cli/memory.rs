//! The allocator, and what to tell the user when memory runs out.

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;
use std::sync::{Once, OnceLock};

use anyorder_shared::{Error, Work};
use mimalloc::MiMalloc;

static WORK: OnceLock<Work> = OnceLock::new();

/// Names the work that memory will mostly go to, for when it runs out in spite of the estimates.
pub fn expect(work: Work) {
    WORK.get_or_init(|| work);
}

/// Has mimalloc keep freed memory for a minute, where it would give it back after a second. Each
/// training step frees all its activations, and the next would have the kernel clear them anew.
///
/// # Safety
/// No other thread may be allocating.
pub unsafe fn keep_between_steps() {
    // This is `mi_option_purge_delay`, in milliseconds, for which the bindings have no name.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: the caller vouches that nothing reads the option meanwhile.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, 60_000) }
}

/// What would help if memory ran out now.
pub fn advice() -> &'static str {
    advice_for(WORK.get().copied().unwrap_or(Work::Loading))
}

/// What would help, if `error` is an estimate's refusal.
pub fn advice_on(error: &anyhow::Error) -> Option<&'static str> {
    error.chain().find_map(|cause| match cause.downcast_ref() {
        Some(&Error::Memory { work, .. }) => Some(advice_for(work)),
        _ => None,
    })
}

fn advice_for(work: Work) -> &'static str {
    match work {
        Work::Loading => {
            "choose a smaller `--model` or another `--device`; `--precision int8` takes a byte a weight, and on CUDA `--precision bf16` halves f32 weights"
        }
        Work::Scoring => "give fewer `--shots`, or choose a smaller `--model`",
        Work::Ranking => "`--method sbp` takes this many options in far less",
        Work::Training => {
            "add `--recompute`, or lower `--pass-tokens`, `--rank` or `--replicas`; on CUDA, `--precision bf16` halves f32 weights"
        }
        Work::Fitting => "lower `--width` or `--option-tokens`",
    }
}

/// mimalloc, except that it ends with a message and status 1 where Rust would abort.
///
/// A pass allocates and frees megabytes per operation. The system allocator returns them to the
/// kernel each time, and pays for that in page faults.
pub struct Allocator;

// SAFETY: every call goes to mimalloc as it is, and its result comes back as it is or not at all.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are mimalloc's.
        exit_if_null(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        exit_if_null(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        exit_if_null(unsafe { MiMalloc.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

#[inline]
fn exit_if_null(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        // Other threads wait here until the end. Nothing in this may allocate.
        static LEAVING: Once = Once::new();
        LEAVING.call_once(|| {
            let _ = writeln!(std::io::stderr(), "error: memory ran out; {}", advice());
            std::process::exit(1);
        });
    }
    block
}

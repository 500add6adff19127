//! Ctrl-C. All results are written atomically or a line at a time, so leaving at once harms none.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use crate::terminal;

/// As shells report a program that SIGINT ended.
const STATUS: i32 = 130;

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// `advice` says how to go on afterwards.
pub fn handle(advice: Option<&'static str>) {
    // If this fails, the signal ends the program as it usually does.
    let _ = ctrlc::set_handler(move || {
        // The lock is held to the end, so a write whose file vanishes reports no error of its own.
        let unfinished = unfinished();
        unfinished.iter().for_each(|path| remove(path));
        terminal::closing(format_args!(
            "Stopped.{}",
            advice.map(|own| format!(" {own}")).unwrap_or_default()
        ));
        std::process::exit(STATUS);
    });
}

/// Ctrl-C comes wholly before or after `step`, which could otherwise bring back what it removes.
pub fn not_during<T>(step: impl FnOnce() -> T) -> T {
    let _lock = unfinished();
    step()
}

/// A file or a folder that is being written. Unless it was renamed by then, it is removed when this
/// is dropped and on Ctrl-C, which on a full disk also gives the room back.
pub struct Unfinished(PathBuf);

impl Unfinished {
    pub fn new(path: PathBuf) -> Self {
        unfinished().push(path.clone());
        Self(path)
    }

    pub fn rename(&self, to: &Path) -> io::Result<()> {
        not_during(|| fs::rename(&self.0, to))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        let mut unfinished = unfinished();
        remove(&self.0);
        unfinished.retain(|path| *path != self.0);
    }
}

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove(path: &Path) {
    // On Ctrl-C, the writer may still be adding files.
    for _ in 0..10 {
        if fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).is_ok() || !path.exists() {
            return;
        }
    }
}

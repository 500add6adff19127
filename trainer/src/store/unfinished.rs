//! The files and folders that are being written, so that an interruption can remove them.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Removes all that is unfinished, and then calls `leave`, which should end the program. No write
/// can go on meanwhile, so one whose file has vanished reports no error of its own.
pub fn abandon_all(leave: impl FnOnce()) {
    let unfinished = unfinished();
    unfinished.iter().for_each(|path| remove(path));
    leave();
}

/// Ctrl-C comes wholly before or after `step`, which could otherwise bring back what it removes.
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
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
        uninterrupted(|| fs::rename(&self.0, to))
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

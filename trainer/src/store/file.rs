//! Reading and writing whole files, with the path in every error.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::unfinished::{Unfinished, uninterrupted};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    path.exists().then(|| read(path)).transpose()
}

pub fn map(path: &Path) -> Result<memmap2::Mmap> {
    // SAFETY: the mapping is read-only and lives only while a model loads. As with any program
    // that maps its input, the file must not be rewritten in place during that time.
    let mapped = File::open(path).and_then(|file| unsafe { memmap2::Mmap::map(&file) });
    mapped.with_context(|| format!("cannot read {}", path.display()))
}

/// A folder's entries, sorted.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = paths.with_context(|| format!("cannot read {}", folder.display()))?;
    paths.sort();
    Ok(paths)
}

pub fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
}

pub fn create_folder(path: &Path) -> Result<()> {
    let create = || fs::create_dir_all(path);
    uninterrupted(create).with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Creates the folder and keeps other runs out of it, where the system can lock a folder.
pub fn claim_folder(path: &Path) -> Result<Option<File>> {
    create_folder(path)?;
    let lock = File::open(path).ok();
    if let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
        bail!("another run is writing to {}", path.display());
    }
    Ok(lock)
}

/// A file that cannot be written should fail a run at its start, and not at its end.
pub fn check_writable(path: &Path) -> Result<()> {
    let probe = path.with_added_extension("partial");
    (File::create(&probe).and_then(|_| fs::remove_file(&probe)))
        .with_context(|| format!("cannot write to {}", path.parent().unwrap_or(path).display()))
}

/// Writes a file so that a reader, or a crash, finds the old content or the new and never a part.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let partial = Unfinished::new(path.with_added_extension("partial"));
    File::create(partial.path())
        .and_then(|mut file| file.write_all(content.as_ref()).and_then(|()| file.sync_all()))
        .and_then(|()| partial.rename(path))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Fails if [`write_folder`] could not write `out`, which is best found before the work.
pub fn check_is_new(out: &Path) -> Result<()> {
    let is_free = !out.exists() || list(out)?.is_empty();
    ensure!(is_free, "{} is not empty; choose another `--out`", out.display());
    // The new folder takes the place of the empty one, where a shell would be left behind.
    let is_current = out.canonicalize().ok() == Path::new(".").canonicalize().ok();
    ensure!(!is_current, "`--out` cannot be the current folder; name a new one");
    Ok(())
}

/// Has `fill` write a folder that then appears at `out` whole, or not at all.
pub fn write_folder(out: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    // A link to an empty folder stands for that folder.
    let out = out.canonicalize().or_else(|_| std::path::absolute(out))?;
    let out: PathBuf = out.components().collect();
    remove_abandoned(&out);
    let partial =
        Unfinished::new(out.with_added_extension(format!("partial-{}", std::process::id())));
    let _lock = claim_folder(partial.path())
        .context("`--out` is written beside its place, and then moved there")?;
    fill(partial.path())?;
    partial.rename(&out).with_context(|| format!("cannot write {}", out.display()))
}

/// A killed run cannot remove its unfinished folder, but the system does release its lock.
fn remove_abandoned(out: &Path) {
    let start = out.with_added_extension("partial-");
    for path in out.parent().and_then(|parent| list(parent).ok()).unwrap_or_default() {
        let rest =
            path.as_os_str().as_encoded_bytes().strip_prefix(start.as_os_str().as_encoded_bytes());
        let is_partial = rest.is_some_and(|id| !id.is_empty() && id.iter().all(u8::is_ascii_digit));
        if is_partial && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
            // What cannot be removed is in nobody's way.
            let _ = fs::remove_dir_all(&path);
        }
    }
}

pub fn write_json(path: &Path, content: &impl serde::Serialize) -> Result<()> {
    write_atomically(path, serde_json::to_string_pretty(content)? + "\n")
}

/// Parses JSON of any format version up to `version`. That is checked first, since a newer one may
/// have other fields.
pub fn parse_versioned<T: DeserializeOwned>(bytes: &[u8], version: u32) -> Result<T> {
    let content: serde_json::Value = serde_json::from_slice(bytes)?;
    let found = content["version"].as_u64().context("anyorder did not write it")?;
    ensure!((1..=version.into()).contains(&found), "format version {found} needs a newer anyorder");
    Ok(T::deserialize(content)?)
}

pub fn last_part(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

//! Remembering a model's digest for as long as its files stay untouched, so that a warm start
//! does not read every weight for it.

use std::fs;
use std::path::{Path, PathBuf};

use super::file;

/// Where the digest of some files, as they are now, is kept.
pub struct DigestCache(Option<PathBuf>);

impl DigestCache {
    pub fn of<'a>(files: impl Iterator<Item = &'a PathBuf>) -> Self {
        let stamps: Option<String> = files.map(|path| stamp(path)).collect();
        let folder = dirs::cache_dir().map(|cache| cache.join("anyorder/digests"));
        Self(
            folder.zip(stamps).map(|(folder, stamps)| folder.join(file::sha256(stamps.as_bytes()))),
        )
    }

    pub fn recall(&self) -> Option<String> {
        let digest = fs::read_to_string(self.0.as_ref()?).ok()?;
        (digest.len() == 32 && digest.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then_some(digest)
    }

    pub fn keep(&self, digest: Option<&str>) {
        if let Some((path, digest)) =
            self.0.as_ref().zip(digest).filter(|_| self.recall().is_none())
        {
            // A write that fails or is cut short only has the digest computed again.
            let _ = fs::create_dir_all(path.parent().unwrap_or(path))
                .and_then(|()| fs::write(path, digest));
        }
    }
}

/// No program can set the time of a file's last change back, as it can its modification time. A file
/// that has only just changed gets no stamp, since a second change could fall into the same tick.
#[cfg(unix)]
fn stamp(path: &Path) -> Option<String> {
    use std::os::unix::fs::MetadataExt;
    const SETTLED_SECONDS: i64 = 2;
    let (place, file) = (path.canonicalize().ok()?, fs::metadata(path).ok()?);
    let changed = (file.ctime(), file.ctime_nsec());
    (jiff::Timestamp::now().as_second() - changed.0 > SETTLED_SECONDS)
        .then(|| format!("{:?}", (place, file.ino(), file.len(), changed)))
}

#[cfg(not(unix))]
fn stamp(_: &Path) -> Option<String> {
    None
}

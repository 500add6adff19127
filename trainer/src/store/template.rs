//! A user's template, from its file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use anyorder_shared::CustomTemplate;

/// More than a template may have, so that a file of any size is refused without being read.
const MOST_BYTES_READ: u64 = 1 << 20;

/// Reads the TOML file at `path`, whose stem names the template.
pub fn read(path: &Path) -> Result<CustomTemplate> {
    let (shown, mut bytes) = (path.display(), Vec::new());
    (File::open(path).and_then(|file| file.take(MOST_BYTES_READ).read_to_end(&mut bytes)))
        .with_context(|| format!("cannot read the template {shown}"))?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    CustomTemplate::parse(&name, &bytes).with_context(|| shown.to_string())
}

//! Finding a paper's data sets in a folder, by the names that their authors publish them under, or
//! else on the hub.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::store::file;

/// How many levels below the folder are searched.
const DEPTH: usize = 3;

/// Every file in `--data`, if that was given.
pub struct Search(Option<Vec<PathBuf>>);

impl Search {
    pub fn new(folder: Option<&Path>) -> Result<Self> {
        Ok(Self(folder.map(|folder| files_in(folder, DEPTH)).transpose()?))
    }

    /// Finds at least one file of a set. `on_hub` is the set's name there, and `flag` the option
    /// that takes its place.
    pub fn find(&self, on_hub: &str, pattern: &str, flag: Option<&str>) -> Result<Vec<PathBuf>> {
        let Some(all) = &self.0 else { return Ok(vec![on_hub.into()]) };
        let otherwise = flag.map(|flag| format!(", or give `{flag} FILE`")).unwrap_or_default();
        let found: Vec<_> = all.iter().filter(|path| matches(path, pattern)).cloned().collect();
        ensure!(
            !found.is_empty(),
            "the `--data` folder lacks {pattern} ({on_hub}); put it there{otherwise}"
        );
        Ok(found)
    }
}

fn files_in(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let (folders, mut files): (Vec<_>, Vec<_>) =
        file::list(folder)?.into_iter().partition(|path| path.is_dir());
    for folder in folders.iter().filter(|_| depth > 0) {
        files.extend(files_in(folder, depth - 1)?);
    }
    Ok(files)
}

/// `pattern` is a file's name, or `*` and the end of one. Hidden files are no match: macOS puts
/// one beside each file that it copies.
fn matches(path: &Path, pattern: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let by_ending = |ending| name.ends_with(ending) && !name.starts_with('.');
    pattern.strip_prefix('*').map_or(name == pattern, by_ending)
}

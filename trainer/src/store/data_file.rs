//! What the command line names as data: a file, a folder, `-` for standard input, or a set of the hub.

use std::fs::File;
use std::io::{self, Read};
use std::panic;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use anyorder_shared::format::MAX_FILE_BYTES;

use super::file;
use super::hub_set::{self, Content};

const STANDARD_INPUT: &str = "-";
/// In a folder, only the name can tell questions from a README or a picture.
const ENDINGS: [&str; 8] = ["csv", "tsv", "json", "jsonl", "xlsx", "parquet", "gift", "txt"];
const SPLITS: [&str; 5] = ["train", "dev", "val", "validation", "test"];

pub struct DataFile {
    /// As messages have it.
    pub name: String,
    pub is_from_hub: bool,
    path: PathBuf,
}

/// At least one.
pub fn questions(name: &Path) -> Result<Vec<DataFile>> {
    match name.is_dir() {
        true => Ok(files_in(name)?.iter().map(|path| DataFile::at(path)).collect()),
        false => Ok(vec![DataFile::named(name, Content::Questions)?]),
    }
}

pub fn prose(name: &Path) -> Result<DataFile> {
    DataFile::named(name, Content::Prose)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    if let Some(split) = SPLITS.iter().map(|split| folder.join(split)).find(|path| path.is_dir()) {
        let (folder, split) = (folder.display(), split.display());
        anyhow::bail!("{folder} has a folder for each split; name one, such as {split}");
    }
    let is_data = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        // macOS puts a hidden file beside each that it copies, and Excel one beside each that is open.
        let is_aside = [".", "~$", "readme", "license"].iter().any(|start| name.starts_with(start));
        let ending = name.rsplit_once('.').map(|(_, ending)| ending);
        path.is_file() && !is_aside && ending.is_some_and(|ending| ENDINGS.contains(&ending))
    };
    let files: Vec<_> = file::list(folder)?.into_iter().filter(is_data).collect();
    ensure!(
        !files.is_empty(),
        "the folder {} has no file that ends in .{}",
        folder.display(),
        ENDINGS.join(", .")
    );
    Ok(files)
}

impl DataFile {
    fn at(path: &Path) -> Self {
        Self { name: path.display().to_string(), is_from_hub: false, path: path.into() }
    }

    /// A file comes before a set of the same name.
    fn named(name: &Path, content: Content) -> Result<Self> {
        let own = Self::at(name);
        if name.exists() {
            return Ok(own);
        }
        let fetched = hub_set::fetch(&own.name, content);
        Ok(match fetched.with_context(|| format!("cannot get the data set {}", own.name))? {
            Some(path) => Self { is_from_hub: true, path, ..own },
            None => own,
        })
    }

    /// An error of `parse` gets the file's name.
    pub fn parse<T>(&self, parse: impl FnOnce(&[u8]) -> anyorder_shared::Result<T>) -> Result<T> {
        let bytes = self.read().with_context(|| format!("cannot read {}", self.name))?;
        // The readers of binary formats turn their libraries' panics into errors, which say enough.
        let is_binary = bytes.starts_with(b"PAR1") || bytes.starts_with(b"PK");
        let parsed = if is_binary { with_silent_panics(|| parse(&bytes)) } else { parse(&bytes) };
        parsed.context(self.name.clone())
    }

    /// It stops one byte past the limit, which is enough to be refused: a pipe may have no end.
    fn read(&self) -> io::Result<Vec<u8>> {
        let most = MAX_FILE_BYTES as u64 + 1;
        let mut bytes = Vec::new();
        if self.name == STANDARD_INPUT {
            io::stdin().take(most).read_to_end(&mut bytes)?;
        } else {
            let file = File::open(&self.path)?;
            bytes.reserve_exact(file.metadata()?.len().min(most) as usize);
            file.take(most).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }
}

fn with_silent_panics<T>(work: impl FnOnce() -> T) -> T {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| ()));
    let result = work();
    panic::set_hook(hook);
    result
}

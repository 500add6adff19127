//! What the command line names as data: a file, a folder, `-` for standard input, or a set of the hub.

use std::fs::File;
use std::io::{self, Read};
use std::panic;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use anyorder_shared::format::{self, Format, MAX_FILE_BYTES};
use anyorder_shared::progress::Progress;

use super::file;
use super::hub::data_sets::{self, Content};

pub const STANDARD_INPUT: &str = "-";
pub const SPLITS: [&str; 5] = ["train", "dev", "val", "validation", "test"];

/// One file of data, not yet read.
pub struct DataFile {
    /// The name that messages show.
    pub name: String,
    pub is_from_hub: bool,
    path: PathBuf,
}

/// The question files that `name` stands for. There is at least one.
pub fn questions(name: &Path, progress: &Progress) -> Result<Vec<DataFile>> {
    match name.is_dir() {
        true => Ok(files_in(name)?.iter().map(|path| DataFile::at(path)).collect()),
        false => Ok(vec![DataFile::named(name, Content::Questions, progress)?]),
    }
}

/// Reads the plain text that `name` stands for.
pub fn prose(name: &Path, progress: &Progress) -> Result<String> {
    let (file, mut notices) = (DataFile::named(name, Content::Prose, progress)?, Vec::new());
    let text = file.parse(|bytes| format::read_prose(bytes, &mut notices))?;
    notices.iter().for_each(|notice| progress.notice(format_args!("{}: {notice}", file.name)));
    Ok(text)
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
        // An unpacked QTI package has these beside its quiz.
        let is_aside = is_aside || ["imsmanifest.xml", "assessment_meta.xml"].contains(&&*name);
        let ending = name.rsplit_once('.').map(|(_, ending)| ending);
        path.is_file()
            && !is_aside
            && ending.is_some_and(|ending| Format::ENDINGS.contains(&ending))
    };
    let files: Vec<_> = file::list(folder)?.into_iter().filter(is_data).collect();
    ensure!(
        !files.is_empty(),
        "the folder {} has no file that ends in .{}",
        folder.display(),
        Format::ENDINGS.join(", .")
    );
    Ok(files)
}

impl DataFile {
    fn at(path: &Path) -> Self {
        Self { name: path.display().to_string(), is_from_hub: false, path: path.into() }
    }

    /// The file at `name` or, only if there is none, the hub's set of that name.
    fn named(name: &Path, content: Content, progress: &Progress) -> Result<Self> {
        let local = Self::at(name);
        if name.exists() {
            return Ok(local);
        }
        let fetched = data_sets::fetch(&local.name, content, progress);
        Ok(match fetched.with_context(|| format!("cannot get the data set {}", local.name))? {
            Some(path) => Self { is_from_hub: true, path, ..local },
            None => local,
        })
    }

    /// Reads the file and has `parse` read its bytes, adding the file's name to any error.
    pub fn parse<T>(&self, parse: impl FnOnce(&[u8]) -> anyorder_shared::Result<T>) -> Result<T> {
        let bytes = self.read().with_context(|| format!("cannot read {}", self.name))?;
        // The readers of binary formats turn their libraries' panics into errors, which say enough.
        let is_binary = bytes.starts_with(b"PAR1") || bytes.starts_with(b"PK");
        let parsed = if is_binary { with_silent_panics(|| parse(&bytes)) } else { parse(&bytes) };
        parsed.context(self.name.clone())
    }

    /// Reads at most one byte past the limit, which is enough to be refused, since a pipe may have
    /// no end.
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

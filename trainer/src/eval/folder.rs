//! A run's output folder. Each shard appends to a file of its own, and whichever completes the run
//! joins them and writes the report.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::{Finished, Record, Setup, Shard};
use crate::store::file;
use crate::{report, terminal};

pub struct Folder {
    path: PathBuf,
    pub setup: Setup,
}

/// The file that this process appends to.
pub struct Part {
    file: File,
    path: PathBuf,
}

impl Folder {
    /// What the folder holds must be this same run's.
    pub fn open(path: &Path, setup: Setup) -> Result<Self> {
        file::create_folder(path)?;
        let folder = Self { path: path.into(), setup };
        let _turn = folder.wait_for_turn();
        let shown = path.display();
        if path.join(Setup::FILE).exists() {
            let saved = Self::existing(path)?;
            (folder.setup.check_same(&saved.setup))
                .with_context(|| format!("{shown} holds another run; choose another `--out`"))?;
            return Ok(saved);
        }
        let parts = folder.parts()?;
        file::refuse_to_replace(report::OUTPUTS.iter().map(|name| path.join(name)).chain(parts))?;
        file::write_json(&path.join(Setup::FILE), &folder.setup)?;
        Ok(folder)
    }

    pub fn existing(path: &Path) -> Result<Self> {
        let setup = file::read(&path.join(Setup::FILE)).and_then(|bytes| Setup::parse(&bytes));
        let setup = setup.with_context(|| format!("{} holds no evaluation", path.display()))?;
        Ok(Self { path: path.into(), setup })
    }

    /// Keeps other processes from the shard, and drops a line that a kill has cut short.
    pub fn claim(&self, shard: Shard) -> Result<Part> {
        let _turn = self.wait_for_turn();
        let path = self.path.join(shard.file_name());
        let unwritable = || format!("cannot write {}", path.display());
        let mut file = (File::options().read(true).append(true).create(true).open(&path))
            .with_context(unwritable)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            bail!("another run is writing to {}", path.display());
        }
        let mut bytes = Vec::new();
        (file.read_to_end(&mut bytes).and_then(|_| file.set_len(whole_lines(&bytes).len() as u64)))
            .with_context(unwritable)?;
        Ok(Part { file, path })
    }

    /// Of all shards so far.
    pub fn records(&self) -> Result<Vec<Record>> {
        let _turn = self.wait_for_turn();
        self.read_parts()
    }

    /// If the folder's records and `others` complete the run, writes them as one file, with the
    /// summary and the report.
    pub fn finish(&self, others: Vec<Record>) -> Result<Option<Finished>> {
        let _turn = self.wait_for_turn();
        let mut by_index = BTreeMap::new();
        for record in self.read_parts()?.into_iter().chain(others) {
            by_index.entry(record.index).or_insert(record);
        }
        if by_index.len() < self.setup.rows {
            terminal::status(format_args!(
                "{} of {} are done; the others belong to other shards, or to a run that was stopped",
                by_index.len(),
                terminal::count(self.setup.rows, "question"),
            ));
            return Ok(None);
        }
        let records: Vec<_> = by_index.into_values().collect();
        let whole = self.path.join(Shard::WHOLE.file_name());
        let is_void = records.iter().all(|record| record.skipped.is_some());
        let mut obsolete = self.parts()?;
        if is_void {
            // It is about to fail, and should not keep a corrected run out of the folder.
            obsolete.push(self.path.join(Setup::FILE));
        } else {
            file::write_atomically(&whole, lines(&records))?;
            obsolete.retain(|part| *part != whole);
        }
        obsolete.iter().try_for_each(|path| file::remove(path))?;
        let finished = Finished::new(self.setup.clone(), records)?;
        report::write(&self.path, &finished)?;
        Ok(Some(finished))
    }

    fn read_parts(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for path in self.parts()? {
            let bytes = file::read(&path)?;
            for (number, line) in (1..).zip(whole_lines(&bytes).split_inclusive(is_line_end)) {
                records.push(Record::parse(line, &self.setup).with_context(|| {
                    let path = path.display();
                    format!("{path}: line {number} is damaged; delete it to have it computed again")
                })?);
            }
        }
        Ok(records)
    }

    fn parts(&self) -> Result<Vec<PathBuf>> {
        let is_part = |path: &PathBuf| {
            path.file_name().and_then(|name| Shard::from_file_name(name.to_str()?)).is_some()
        };
        Ok(file::list(&self.path)?.into_iter().filter(is_part).collect())
    }

    /// Shards take turns with the folder, where the system can lock one.
    fn wait_for_turn(&self) -> Option<File> {
        File::open(&self.path).ok().filter(|folder| folder.lock().is_ok())
    }
}

impl Part {
    pub fn append<'a>(&mut self, records: impl IntoIterator<Item = &'a Record>) -> Result<()> {
        (self.file.write_all(lines(records).as_bytes()).and_then(|()| self.file.sync_data()))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn lines<'a>(records: impl IntoIterator<Item = &'a Record>) -> String {
    records.into_iter().map(|record| format!("{}\n", json!(record))).collect()
}

fn is_line_end(byte: &u8) -> bool {
    *byte == b'\n'
}

fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(is_line_end).map_or(0, |last| last + 1)]
}

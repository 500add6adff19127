//! A run's output folder. Each shard appends to a file of its own, and whichever completes the run
//! joins them and writes the report.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::setup::VERSION;
use super::{Finished, Record, Setup, Shard};
use crate::store::file;
use crate::store::journal::{self, Journal};
use crate::store::same_run::{self, SETUP};
use crate::{report, terminal};

pub struct Folder {
    path: PathBuf,
    pub setup: Setup,
}

impl Folder {
    /// What the folder holds must be this same run's.
    pub fn open(path: &Path, setup: Setup) -> Result<Self> {
        file::create_folder(path)?;
        let mut folder = Self { path: path.into(), setup };
        let _turn = folder.wait_for_turn();
        let outputs = report::OUTPUTS.iter().map(|name| path.join(name)).chain(folder.parts()?);
        folder.setup = same_run::claim(path, &folder.setup, VERSION, outputs)?;
        Ok(folder)
    }

    pub fn existing(path: &Path) -> Result<Self> {
        let setup = file::read(&path.join(SETUP)).and_then(|bytes| Setup::parse(&bytes));
        let setup = setup.with_context(|| format!("{} holds no evaluation", path.display()))?;
        Ok(Self { path: path.into(), setup })
    }

    /// Keeps other processes from the shard.
    pub fn claim(&self, shard: Shard) -> Result<Journal> {
        let _turn = self.wait_for_turn();
        let path = self.path.join(shard.file_name());
        Journal::open(&path, || anyhow::bail!("another run is writing to {}", path.display()))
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
            obsolete.push(self.path.join(SETUP));
        } else {
            file::write_atomically(&whole, journal::encode(&records))?;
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
            for (number, line) in (1..).zip(journal::lines(&bytes)) {
                records.push(Record::parse(line, &self.setup).with_context(|| {
                    let path = path.display();
                    format!("{path}: line {number} cannot be read; if it is damaged, delete it to have it computed again")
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

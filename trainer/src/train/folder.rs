//! A run's output folder: a checkpoint while it lasts, the adapter when it is done.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use anyorder_shared::{Adapter, Manifest};
use serde_json::{Value, json};

use super::State;
use super::checkpoint::Checkpoint;
use crate::store::file;
use crate::terminal;

pub const CHECKPOINT: &str = "checkpoint.safetensors";

pub struct Folder {
    path: PathBuf,
    manifest: Manifest,
    _lock: Option<File>,
}

#[derive(PartialEq)]
pub enum Found {
    Nothing,
    Checkpoint,
    Adapter,
}

impl Folder {
    /// Creates the folder and keeps other runs out of it, where the system can lock a folder.
    pub fn claim(path: &Path, manifest: Manifest) -> Result<Self> {
        file::create_folder(path)?;
        let lock = File::open(path).ok();
        if let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
            bail!("another run is writing to {}", path.display());
        }
        Ok(Self { path: path.into(), manifest, _lock: lock })
    }

    /// Loads any checkpoint into `state`. What the folder holds must be this same run's, and is
    /// touched only with `resume`.
    pub fn restore(&self, resume: bool, state: &mut State) -> Result<Found> {
        let shown = self.path.display();
        let checkpoint = self.path.join(CHECKPOINT);
        if checkpoint.exists() {
            ensure!(
                resume,
                "{shown} holds an unfinished run; add `--resume` to continue it, or choose another `--out`"
            );
            let bytes = file::read(&checkpoint)?;
            Checkpoint::parse(&bytes)
                .and_then(|saved| {
                    self.check_same_run(saved.manifest()).and_then(|()| saved.restore(state))
                })
                .with_context(|| format!("cannot resume from {}", checkpoint.display()))?;
            terminal::status(format_args!("Resuming after step {}", state.step));
            return Ok(Found::Checkpoint);
        }
        let finished = [Adapter::CONFIG_FILE, Adapter::WEIGHTS_FILE, Manifest::FILE];
        if finished.iter().any(|name| self.path.join(name).exists()) {
            ensure!(resume, "{shown} holds an adapter already; choose another `--out`");
            file::read(&self.path.join(Manifest::FILE))
                .and_then(|bytes| self.check_same_run(&Manifest::parse(&bytes)?))
                .with_context(|| format!("{shown} holds the adapter of another run"))?;
            return Ok(Found::Adapter);
        }
        if resume {
            terminal::notice(format_args!(
                "{shown} has no checkpoint, so the run starts from the beginning"
            ));
        }
        // An unwritable folder should fail now, and not after the training.
        let probe = self.path.join(CHECKPOINT).with_added_extension("partial");
        (File::create(&probe).and_then(|_| fs::remove_file(&probe)))
            .with_context(|| format!("cannot write to {shown}"))?;
        Ok(Found::Nothing)
    }

    pub fn save_checkpoint(&self, state: &State) -> Result<()> {
        file::write_atomically(
            &self.path.join(CHECKPOINT),
            Checkpoint::encode(state, &self.manifest)?,
        )
    }

    /// The checkpoint is written first and goes last, so a crash in between can be resumed.
    pub fn finish(&self, state: &State, base_model: &str, dropout: f64) -> Result<()> {
        self.save_checkpoint(state)?;
        let mut manifest = self.manifest.clone();
        manifest.training["results"] =
            json!({"steps": state.step, "validations": state.validations});
        file::write_atomically(
            &self.path.join(Adapter::WEIGHTS_FILE),
            state.adapter.peft_weights()?,
        )?;
        file::write_atomically(
            &self.path.join(Manifest::FILE),
            format!("{:#}\n", json!(manifest)),
        )?;
        file::write_atomically(
            &self.path.join(Adapter::CONFIG_FILE),
            state.adapter.peft_config(base_model, dropout),
        )?;
        let checkpoint = self.path.join(CHECKPOINT);
        fs::remove_file(&checkpoint)
            .with_context(|| format!("cannot remove {}", checkpoint.display()))
    }

    fn check_same_run(&self, saved: &Manifest) -> Result<()> {
        match first_difference("", &json!(saved), &json!(self.manifest)) {
            Some(difference) => bail!("{difference}; give the options that the run began with"),
            None => Ok(()),
        }
    }
}

/// Compares every field of `now`. `then` may have more: a finished run adds its results.
fn first_difference(name: &str, then: &Value, now: &Value) -> Option<String> {
    match now {
        Value::Object(fields) => {
            fields.iter().find_map(|(name, now)| first_difference(name, &then[name], now))
        }
        _ => (then != now).then(|| format!("`{name}` was {then} and is now {now}")),
    }
}

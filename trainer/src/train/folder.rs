//! A run's output folder: a checkpoint while it lasts, the adapter when it is done.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use anyorder_shared::{Adapter, Manifest};
use serde_json::json;

use super::card::{CARD, card};
use super::checkpoint::Checkpoint;
use super::{Job, State};
use crate::store::begun::Begun;
use crate::store::questions::Seen;
use crate::store::{file, same_run};
use crate::terminal;

pub const CHECKPOINT: &str = "checkpoint.safetensors";
pub const CURVES: &str = "curves.svg";
const LAST_GOOD: &str = "last-good";
const EVENTS: &str = "curves.jsonl";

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

/// Of the run in `folder`, finished or not.
pub fn begun(folder: &Path) -> Begun {
    let checkpoint = file::map(&folder.join(CHECKPOINT)).ok();
    match checkpoint.as_deref().and_then(|bytes| Checkpoint::parse(bytes).ok()) {
        Some(checkpoint) => Begun::of(&json!(checkpoint.manifest())),
        None => Begun::in_file(&folder.join(Manifest::FILE)),
    }
}

impl Folder {
    pub fn claim(path: &Path, manifest: Manifest) -> Result<Self> {
        Ok(Self { path: path.into(), manifest, _lock: file::claim_folder(path)? })
    }

    /// Loads any checkpoint into `state`. What the folder holds must be this same run's, and is
    /// touched only with `resume`.
    pub fn restore(&self, resume: bool, state: &mut State<Adapter>) -> Result<Found> {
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
            terminal::status(format_args!("Resuming after step {}", state.step()));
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
        file::refuse_to_replace(
            [CARD, CURVES, EVENTS, LAST_GOOD].map(|name| self.path.join(name)),
        )?;
        if resume {
            terminal::notice(format_args!(
                "{shown} has no checkpoint, so the run starts from the beginning"
            ));
        }
        file::check_writable(&self.path.join(CHECKPOINT))?;
        Ok(Found::Nothing)
    }

    /// Also brings the curves up to date.
    pub fn save_checkpoint(&self, state: &State<Adapter>) -> Result<()> {
        self.write(CHECKPOINT, Checkpoint::encode(state, &self.manifest)?)?;
        self.write(EVENTS, state.history.json_lines())?;
        let title = format!("Loss in the {} layout", self.manifest.method);
        let loss = self.manifest.training["settings"]["loss"].as_str().unwrap_or_default();
        self.write(CURVES, state.history.plot(&format!("{title} ({loss})"))?)
    }

    /// The checkpoint is written first and goes last, so a crash in between can be resumed.
    pub fn finish(&self, mut state: State<Adapter>, job: &Job, questions: usize) -> Result<()> {
        self.save_checkpoint(&state)?;
        let best_step = state.history.best_step(job.settings.keep);
        if best_step.is_some() {
            ensure!(!state.best_values.is_empty(), "the checkpoint lacks the best adapter");
            state.learned.values_mut().copy_from_slice(&state.best_values);
        }
        let kept_step = best_step.unwrap_or(state.step());
        let mut manifest = self.manifest.clone();
        manifest.training["base_model"] = json!(job.files.origin());
        manifest.training["results"] = json!({
            "questions": questions,
            "steps": state.step(),
            "kept_step": kept_step,
            "validations": state.history.validations,
        });
        self.write(Adapter::WEIGHTS_FILE, state.learned.peft_weights()?)?;
        self.write(
            Adapter::CONFIG_FILE,
            state.learned.peft_config(&job.files.name, job.settings.dropout),
        )?;
        self.write(CARD, card(&manifest, job.files.is_from_hub)?)?;
        job.start.iter().try_for_each(|start| start.chat.copy_to(&self.path))?;
        let inherited = job.start.and_then(|start| start.seen.as_ref());
        Seen::of(job.data, job.validation).and(inherited).write(&self.path)?;
        file::write_json(&self.path.join(Manifest::FILE), &manifest)?;
        file::remove(&self.path.join(CHECKPOINT))?;
        let shown = self.path.display();
        terminal::status(format_args!("Wrote the adapter of step {kept_step} to {shown}"));
        Ok(())
    }

    /// Writes the checkpoint, if there is one, as an adapter, since resuming it would only diverge
    /// again.
    pub fn rescue(
        &self,
        mut state: State<Adapter>,
        job: &Job,
        questions: usize,
    ) -> Result<Option<PathBuf>> {
        let checkpoint = self.path.join(CHECKPOINT);
        if !checkpoint.exists() {
            return Ok(None);
        }
        Checkpoint::parse(&file::read(&checkpoint)?)?.restore(&mut state)?;
        let folder = Self::claim(&self.path.join(LAST_GOOD), self.manifest.clone())?;
        folder.finish(state, job, questions)?;
        Ok(Some(folder.path))
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        file::write_atomically(&self.path.join(name), content)
    }

    fn check_same_run(&self, saved: &Manifest) -> Result<()> {
        let (mut then, mut now) = (json!(saved), json!(self.manifest));
        let [before, after] = [&mut then, &mut now].map(|manifest| {
            let record = manifest["training"].as_object_mut()?;
            record.retain(|field, _| !["base_model", "results"].contains(&field.as_str()));
            record.remove("resources")
        });
        same_run::check_stored(&then, &now).map_err(|difference| {
            anyhow!("{difference}; give the options that the run began with")
        })?;
        if let Err(difference) = same_run::check(&json!(before), &json!(after)) {
            terminal::notice(format_args!("{difference}, so dropout and rounding may differ"));
        }
        Ok(())
    }
}

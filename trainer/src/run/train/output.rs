//! What a training run keeps in its folder: a checkpoint while it lasts, and then the adapter.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use anyorder_shared::progress::Progress;
use anyorder_shared::{Adapter, Manifest};
use serde_json::{Value, json};

use super::card::{CARD, card};
use super::checkpoint::Checkpoint;
use super::{Job, State};
use crate::run::dir::{EarlierRun, RunDir, RunRecord, check_same, without};
use crate::store::adapter::CHECKPOINT;
use crate::store::file;
use crate::store::questions::TrainedOn;

pub const CURVES: &str = "curves.svg";
const LAST_GOOD: &str = "last-good";
const EVENTS: &str = "curves.jsonl";
const SAME_OPTIONS: &str = "; give the options that the run began with";

/// The folder of one training run.
pub struct Output<'a> {
    dir: RunDir,
    manifest: Manifest,
    progress: &'a Progress,
}

/// What the folder held of this run.
#[derive(PartialEq)]
pub enum Found {
    Nothing,
    Checkpoint,
    Adapter,
}

impl RunRecord for Manifest {
    const FILE: &str = Manifest::FILE;
    const ADVICE: &str = SAME_OPTIONS;

    fn read(folder: &Path) -> Result<Self> {
        Ok(Self::parse(&file::read(&folder.join(Manifest::FILE))?)?)
    }

    fn identity(&self) -> Value {
        let mut record = json!(self);
        record["training"] =
            without(self.training.clone(), &["base_model", "results", "resources"]);
        record
    }

    fn refusal(folder: &Path) -> String {
        format!("{} holds the adapter of another run", folder.display())
    }
}

impl RunRecord for Checkpoint {
    const FILE: &str = CHECKPOINT;
    const ADVICE: &str = SAME_OPTIONS;

    fn read(folder: &Path) -> Result<Self> {
        Self::parse(file::read(&folder.join(CHECKPOINT))?)
    }

    fn identity(&self) -> Value {
        self.manifest().identity()
    }

    fn refusal(folder: &Path) -> String {
        format!("cannot resume from {}", folder.join(CHECKPOINT).display())
    }
}

/// What the run in `folder` has settled, whether it is finished or not.
pub fn earlier_run(folder: &Path) -> EarlierRun {
    match Checkpoint::read(folder) {
        Ok(checkpoint) => EarlierRun::of(&json!(checkpoint.manifest())),
        Err(_) => EarlierRun::in_file(&folder.join(Manifest::FILE)),
    }
}

impl<'a> Output<'a> {
    pub fn claim(path: &Path, manifest: Manifest, progress: &'a Progress) -> Result<Self> {
        Ok(Self { dir: RunDir::claim(path)?, manifest, progress })
    }

    /// Loads any checkpoint into `state`. What the folder holds must be this same run's, and is
    /// touched only with `resume`.
    pub fn restore(&self, resume: bool, state: &mut State<Adapter>) -> Result<Found> {
        let (dir, identity) = (&self.dir, self.manifest.identity());
        let shown = dir.path().display();
        ensure!(
            resume || !dir.has(CHECKPOINT),
            "{shown} holds an unfinished run; add `--resume` to continue it, or choose another `--out`"
        );
        if let Some(checkpoint) = dir.resume::<Checkpoint>(&identity)? {
            self.notice_other_resources(checkpoint.manifest());
            let refusal = |error: anyhow::Error| error.context(Checkpoint::refusal(dir.path()));
            checkpoint.restore(state).map_err(refusal)?;
            self.progress.status(format_args!("Resuming after step {}", state.step()));
            return Ok(Found::Checkpoint);
        }
        let finished = [Adapter::CONFIG_FILE, Adapter::WEIGHTS_FILE, Manifest::FILE];
        if finished.iter().any(|name| dir.has(name)) {
            ensure!(resume, "{shown} holds an adapter already; choose another `--out`");
            let lack =
                || format!("{}: it has no {}", Manifest::refusal(dir.path()), Manifest::FILE);
            self.notice_other_resources(&dir.resume::<Manifest>(&identity)?.with_context(lack)?);
            return Ok(Found::Adapter);
        }
        dir.check_unused(&[CARD, CURVES, EVENTS, LAST_GOOD])?;
        if resume {
            self.progress.notice(format_args!(
                "{shown} has no checkpoint, so the run starts from the beginning"
            ));
        }
        Ok(Found::Nothing)
    }

    /// Saves the state, and brings the curves up to date.
    pub fn save_checkpoint(&self, state: &State<Adapter>) -> Result<()> {
        self.dir.write(CHECKPOINT, Checkpoint::encode(state, &self.manifest)?)?;
        self.dir.write(EVENTS, state.history.json_lines())?;
        let title = format!("Loss in the {} layout", self.manifest.method);
        let loss = self.manifest.training["settings"]["loss"].as_str().unwrap_or_default();
        self.dir.write(CURVES, state.history.plot(&format!("{title} ({loss})"))?)
    }

    /// Writes the adapter. A checkpoint is written first, so that a crash in between can be resumed.
    pub fn finish(&self, mut state: State<Adapter>, job: &Job, questions: usize) -> Result<()> {
        let (dir, files, start) = (&self.dir, &job.model.files, job.spec.adapter_files.as_ref());
        self.save_checkpoint(&state)?;
        let best_step = state.history.best_step(job.settings.keep);
        if best_step.is_some() {
            ensure!(!state.best_values.is_empty(), "the checkpoint lacks the best adapter");
            state.learned.values_mut().copy_from_slice(&state.best_values);
        }
        let kept_step = best_step.unwrap_or(state.step());
        let mut manifest = self.manifest.clone();
        manifest.training["base_model"] = json!(files.origin());
        manifest.training["results"] = json!({
            "questions": questions,
            "steps": state.step(),
            "kept_step": kept_step,
            "validations": state.history.validations,
        });
        dir.write(Adapter::WEIGHTS_FILE, state.learned.peft_weights()?)?;
        dir.write(
            Adapter::CONFIG_FILE,
            state.learned.peft_config(&files.name, job.settings.dropout),
        )?;
        dir.write(CARD, card(&manifest, files.is_from_hub)?)?;
        start.iter().try_for_each(|start| start.chat.copy_to(dir.path()))?;
        let inherited = start.and_then(|start| start.trained_on.as_ref());
        TrainedOn::of(job.data, job.validation).and(inherited).write(dir.path())?;
        dir.finish(Manifest::FILE, &manifest, &[CHECKPOINT])?;
        let shown = dir.path().display();
        self.progress.status(format_args!("Wrote the adapter of step {kept_step} to {shown}"));
        Ok(())
    }

    /// Writes the checkpoint, if there is one, as an adapter, since resuming it would only diverge
    /// again. Returns that adapter's folder.
    pub fn rescue(
        &self,
        mut state: State<Adapter>,
        job: &Job,
        questions: usize,
    ) -> Result<Option<PathBuf>> {
        if !self.dir.has(CHECKPOINT) {
            return Ok(None);
        }
        Checkpoint::read(self.dir.path())?.restore(&mut state)?;
        let path = self.dir.path().join(LAST_GOOD);
        Self::claim(&path, self.manifest.clone(), self.progress)?.finish(state, job, questions)?;
        Ok(Some(path))
    }

    fn notice_other_resources(&self, stored: &Manifest) {
        let [then, now] = [stored, &self.manifest].map(|manifest| &manifest.training["resources"]);
        if let Err(difference) = check_same(then, now) {
            self.progress.notice(format_args!("{difference}, so dropout and rounding may differ"));
        }
    }
}

//! The output folder. Its manifest is written last, so that it marks a whole result.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use anyorder_shared::{Fitted, Method};
use serde_json::json;

use super::Job;
use crate::store::adapter::AdapterFiles;
use crate::store::fitted::{ADAPTER, CONTROL, FittedFiles};
use crate::store::questions::Seen;
use crate::store::{file, same_run};
use crate::terminal;
use crate::train::{Events, History};

const CURVES: &str = "selector-curves.svg";

pub struct Folder<'a> {
    path: PathBuf,
    job: &'a Job<'a>,
    _lock: Option<File>,
}

impl<'a> Folder<'a> {
    pub fn claim(path: &Path, job: &'a Job) -> Result<Self> {
        Ok(Self { path: path.into(), job, _lock: file::claim_folder(path)? })
    }

    /// What the folder holds, which must be this same run's. A selector is whole only with its control.
    pub fn finished(&self) -> Result<Option<Fitted>> {
        let (job, manifest) = (self.job, self.path.join(Fitted::MANIFEST_FILE));
        if !manifest.exists() {
            return file::check_writable(&manifest).map(|()| None);
        }
        let saved = FittedFiles::read(&self.path)?.fitted;
        let Fitted { base_fingerprint, adapter_sha256, template, framing, fitting, .. } = &saved;
        let then = json!({
            "version": json!(saved)["version"], "base_digest": saved.base_digest,
            "method": saved.method(), "model": base_fingerprint, "adapter": adapter_sha256,
            "template": template, "framing": framing, "setup": fitting["setup"],
        });
        let now = json!({
            "version": then["version"], "base_digest": job.model.digest(),
            "method": job.method, "model": job.model.fingerprint(),
            "adapter": self.adapter(job.method).map(AdapterFiles::sha256),
            "template": job.template, "framing": job.framing, "setup": job.setup()?,
        });
        let shown = self.path.display();
        same_run::check_stored(&then, &now)
            .with_context(|| format!("{shown} holds another run; choose another `--out`"))?;
        if job.method == Method::Ember && FittedFiles::read(&self.path.join(CONTROL)).is_err() {
            return Ok(None);
        }
        self.tell(format!("{shown} is finished already."));
        Ok(Some(saved))
    }

    /// Adds the record of the run to `fitted`.
    pub fn write(&self, fitted: Fitted, history: Option<&History>) -> Result<Fitted> {
        let fitted = self.write_to(&self.path, fitted, history)?;
        self.tell(format!("Wrote {}", self.path.display()));
        Ok(fitted)
    }

    pub fn write_control(&self, control: Fitted, history: &History) -> Result<Fitted> {
        self.write_to(&self.path.join(CONTROL), control, Some(history))
    }

    fn write_to(
        &self,
        path: &Path,
        mut fitted: Fitted,
        history: Option<&History>,
    ) -> Result<Fitted> {
        file::create_folder(path)?;
        if let Some(adapter) = self.adapter(fitted.method()) {
            adapter.copy_to(&path.join(ADAPTER))?;
            fitted.adapter_sha256 = Some(adapter.sha256());
            fitted.fitting["adapter"] = adapter.short_name.clone().into();
        }
        fitted.fitting["base_model"] = json!(self.job.files.origin());
        fitted.fitting["setup"] = self.job.setup()?;
        if let Some(history) = history {
            let title = format!("Loss of {}", fitted.method());
            file::write_atomically(&path.join(CURVES), history.plot(&title)?)?;
        }
        if let Some(weights) = fitted.weights()? {
            file::write_atomically(&path.join(Fitted::WEIGHTS_FILE), weights)?;
        }
        Seen::of(self.job.data, self.job.validation).write(path)?;
        file::write_json(&path.join(Fitted::MANIFEST_FILE), &fitted)?;
        Ok(fitted)
    }

    /// The control reads only the embeddings, which no adapter changes.
    fn adapter(&self, method: Method) -> Option<&AdapterFiles> {
        self.job.adapter.filter(|_| method != Method::Direct)
    }

    fn tell(&self, line: String) {
        if self.job.events != Events::Silent {
            terminal::status(line);
        }
    }
}

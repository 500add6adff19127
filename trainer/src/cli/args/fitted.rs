//! Options that name what `fit` wrote.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use anyorder_shared::Method;

use crate::store::fitted::FittedFiles;

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct FittedOptions {
    /// What `fit` wrote, or `bundled`; may be repeated. It supplies its method, adapter and template
    /// [default: for ember and direct, the bundled selector]
    #[arg(long, value_name = "DIR")]
    fitted: Vec<PathBuf>,

    /// Use what was fitted even for another model, adapter or template
    #[arg(long)]
    transfer: bool,
}

impl FittedOptions {
    pub fn is_given(&self) -> bool {
        !self.fitted.is_empty()
    }

    /// Reads the folders that are named, with their controls, and fails unless each fitted method
    /// among `methods` has one.
    pub fn all_for(&self, methods: &[Method]) -> Result<Vec<Rc<FittedFiles>>> {
        let mut all = Vec::new();
        for name in &self.fitted {
            all.extend(FittedFiles::named(name)?);
        }
        let has_selector = all.iter().any(|files| files.fitted.selector().is_some());
        if !has_selector && methods.iter().any(|method| method.has_selector()) {
            all.extend(FittedFiles::bundled()?);
        }
        for method in methods.iter().filter(|method| method.is_fitted()) {
            ensure!(
                all.iter().any(|files| files.fitted.method() == *method),
                "{method} needs `--fitted DIR`, a folder that `anyorder fit {method}` wrote"
            );
        }
        all.iter_mut().filter(|_| self.transfer).for_each(FittedFiles::transfer);
        Ok(all.into_iter().map(Rc::new).collect())
    }

    /// The one folder that `method` uses or, if it needs no fitting, that supplies the adapter and
    /// template.
    pub fn one_for(&self, method: Option<Method>) -> Result<Option<Rc<FittedFiles>>> {
        let mut all = self.all_for(method.as_slice())?;
        match method.filter(|method| method.is_fitted()) {
            Some(method) => all.retain(|files| files.fitted.method() == method),
            None => drop_controls(&mut all),
        }
        if let [first, second, ..] = &all[..] {
            bail!(
                "both {} and {} could be meant; give one `--fitted`, or compare them with `eval`",
                first.name,
                second.name
            );
        }
        Ok(all.pop())
    }

    /// The folders that are named or, for the default model, the bundled selector. Each comes with
    /// its control.
    pub fn or_bundled(&self, is_default_model: bool) -> Result<Vec<Rc<FittedFiles>>> {
        let bundled = (is_default_model && self.fitted.is_empty()).then_some(Method::Ember);
        self.all_for(bundled.as_slice())
    }
}

/// Keeps each selector and drops its control, which follows it and has its name.
pub fn drop_controls(all: &mut Vec<Rc<FittedFiles>>) {
    all.dedup_by(|later, earlier| later.name == earlier.name);
}

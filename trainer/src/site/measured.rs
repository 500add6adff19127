//! The accuracies that the lesson quotes for its general claims.

use std::collections::BTreeMap;

use anyhow::Result;
use anyorder_shared::site::Measured;
use anyorder_shared::{Method, RunSpec};
use serde::Deserialize;

use super::Builder;
use crate::run::eval::Summary;
use crate::store::bundled;
use crate::store::fitted::FittedFiles;

/// What docs/results.md and the adapters' cards report for the bundled adapters and selector.
#[derive(Deserialize)]
struct Bundled {
    data: String,
    questions: usize,
    /// SBP without an adapter, and with each.
    untuned: f64,
    tuned: BTreeMap<String, f64>,
    fitted: BTreeMap<String, f64>,
}

impl Builder<'_> {
    /// `specs` has each of the run's entries under the site's names.
    pub(super) fn add_accuracies(
        &mut self,
        name: &str,
        run: &Summary,
        specs: &[(String, RunSpec)],
    ) {
        for ((entry, record), (_, spec)) in run.methods.iter().zip(&run.run.entries).zip(specs) {
            if let (Some(accuracy), 0) = (entry.metrics.rate("accuracy"), record.seen) {
                self.site.measured.push(Measured {
                    spec: RunSpec { seed: 0, ..spec.clone() },
                    data: format!("this site's evaluation “{name}”"),
                    questions: run.answered,
                    accuracy: accuracy.value,
                });
            }
        }
    }

    pub(super) fn add_bundled_accuracies(&mut self) -> Result<()> {
        let Bundled { data, questions, untuned, tuned, fitted } =
            serde_json::from_str(include_str!("../../../static/measured.json"))?;
        let mut found = Vec::new();
        for (adapter, hash) in self.site.adapters.iter().zip(&self.adapter_hashes) {
            let accuracy = bundled::with_hash(hash).and_then(|bundled| tuned.get(bundled.name));
            found.extend(accuracy.map(|&accuracy| (adapter.spec(Method::Sbp), accuracy)));
        }
        if !found.is_empty() {
            found.push((RunSpec::new(Method::Sbp, None, None), untuned));
        }
        for bundled in FittedFiles::bundled()? {
            let index = self.fitted_hashes.iter().position(|hash| *hash == bundled.sha256);
            let spec = index.map(|index| self.site.fitted[index].spec.clone());
            found.extend(spec.zip(fitted.get(bundled.fitted.method().name()).copied()));
        }
        let measured =
            |(spec, accuracy)| Measured { spec, data: data.clone(), questions, accuracy };
        self.site.measured.extend(found.into_iter().map(measured));
        Ok(())
    }
}

//! `run.json`: all that decides a run's records, so that its parts are known to belong together.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use anyorder_shared::{Framing, Method, Model, Template};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Evaluation;
use crate::store::model::Origin;
use crate::store::questions::Source;
use crate::store::same_run;

pub const VERSION: u32 = 2;

#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub version: u32,
    pub model: Origin,
    fingerprint: String,
    /// Of every weight. Format version 1 lacks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    pub config_and_tokenizer_sha256: String,
    pub precision: String,
    pub data: Vec<Source>,
    /// How many rows of the data are evaluated.
    pub rows: usize,
    pub orders: usize,
    pub seed: u64,
    pub entries: Vec<Described>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Described {
    pub key: String,
    pub method: Method,
    pub adapter: Option<String>,
    pub adapter_sha256: Option<String>,
    /// The commit of an adapter from the hub.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    adapter_revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fitted: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fitted_sha256: Option<String>,
    pub template: Template,
    pub keep_order: bool,
    pub framing: Framing,
    /// How many of the rows its adapter or its fitted method was trained or validated on.
    pub seen: usize,
}

impl Setup {
    pub fn of(evaluation: &Evaluation) -> Result<Self> {
        let entries = evaluation.entries.iter().map(|entry| Described {
            key: entry.key.clone(),
            method: entry.prompting.method(),
            adapter: entry.adapter_name().map(str::to_owned),
            adapter_sha256: entry.adapter.as_ref().map(|files| files.sha256()),
            adapter_revision: entry.adapter.as_ref().and_then(|files| files.revision.clone()),
            fitted: entry.fitted.as_ref().map(|files| files.short_name().into()),
            fitted_sha256: entry.fitted_sha256().map(Into::into),
            template: entry.prompting.template(),
            keep_order: entry.prompting.keeps_order(),
            framing: entry.framing.clone(),
            seen: evaluation.questions.rows.iter().filter(|row| entry.has_seen(row)).count(),
        });
        Ok(Self {
            version: VERSION,
            model: evaluation.files.origin(),
            fingerprint: evaluation.base.fingerprint().into(),
            digest: evaluation.base.digest().map(Into::into),
            config_and_tokenizer_sha256: evaluation.files.config_and_tokenizer_sha256()?,
            precision: evaluation.device.precision().into(),
            data: evaluation.questions.sources.clone(),
            rows: evaluation.questions.rows.len(),
            orders: evaluation.orders,
            seed: evaluation.seed,
            entries: entries.collect(),
        })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let content: Value = same_run::parse_versioned(bytes, VERSION)?;
        ensure!(
            content["experiment"].is_null(),
            "`anyorder reproduce` wrote it, and its evaluations are in tests/"
        );
        let setup = Self::deserialize(content)?;
        let keys: HashSet<_> = setup.entries.iter().map(|entry| &entry.key).collect();
        ensure!(!keys.is_empty(), "its `entries` are empty");
        ensure!(keys.len() == setup.entries.len(), "two of its `entries` have one key");
        ensure!(setup.rows > 0 && setup.orders >= 2, "its `rows` or `orders` are too few");
        Ok(setup)
    }

    pub fn is_of(&self, model: &Model) -> bool {
        model.is_named_by(&self.fingerprint, self.digest.as_deref())
    }

    /// The model may go by another name, as on another machine: its content decides.
    pub fn check_same(&self, saved: &Self) -> Result<()> {
        same_run::check(&json!(saved), &json!(Self { model: saved.model.clone(), ..self.clone() }))
    }
}

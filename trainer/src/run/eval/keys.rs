//! The entries that a run compares, and the keys that its results know them by.

use anyhow::{Result, bail};

use super::labels::template_names;
use crate::run::LoadedSpec;

/// One of the things that a run compares.
pub struct Entry {
    /// Its name in the results.
    pub key: String,
    pub spec: LoadedSpec,
}

impl Entry {
    /// Drops repeats, and names each entry by its method, with `:FITTED`, `+ADAPTER` and `@TEMPLATE`
    /// where only those tell it from another.
    pub fn named(all: Vec<LoadedSpec>) -> Result<Vec<Self>> {
        let mut specs: Vec<LoadedSpec> = Vec::new();
        for spec in all {
            if !specs.iter().any(|other| other.scores_as(&spec)) {
                specs.push(spec);
            }
        }
        let templates = template_names(specs.iter().map(|spec| &**spec));
        let key = |(spec, template): (_, String)| key_among(spec, &template, &specs);
        let keys: Vec<_> = specs.iter().zip(templates).map(key).collect();
        if let Some((_, key)) =
            keys.iter().enumerate().find(|(index, key)| keys[..*index].contains(key))
        {
            bail!(
                "{key} would run with two sets of worked examples or chat turns, which no key tells apart; evaluate the `--fitted` folders separately"
            );
        }
        Ok(keys.into_iter().zip(specs).map(|(key, spec)| Self { key, spec }).collect())
    }
}

fn key_among(spec: &LoadedSpec, template: &str, all: &[LoadedSpec]) -> String {
    let (same_adapter, other_adapter): (Vec<_>, Vec<_>) = (all.iter())
        .filter(|other| other.method == spec.method)
        .partition(|other| other.has_adapter_of(spec));
    let (alike, worded_otherwise): (Vec<_>, Vec<_>) = same_adapter
        .into_iter()
        .partition(|other| other.template_choice() == spec.template_choice());
    let mut key = spec.method.to_string();
    if let Some(files) = spec.fitted_files.as_ref().filter(|_| alike.len() > 1) {
        let is_ambiguous = alike.iter().filter(|other| other.fitted == spec.fitted).count() > 1;
        key += ":";
        key += if is_ambiguous { &files.name } else { files.short_name() };
    }
    if !other_adapter.is_empty() {
        let is_ambiguous = other_adapter.iter().any(|other| other.adapter == spec.adapter);
        let files = spec.adapter_files.as_ref().filter(|_| is_ambiguous);
        key += "+";
        key += files.map_or(spec.adapter.as_deref().unwrap_or("none"), |files| &files.name);
    }
    if !worded_otherwise.is_empty() {
        key += &format!("@{template}");
    }
    key
}

//! One of the things that a run compares.

use std::rc::Rc;

use anyhow::{Result, bail};
use anyorder_shared::{Framing, Prompting};

use crate::store::adapter::AdapterFiles;
use crate::store::fitted::FittedFiles;
use crate::store::questions::Row;

pub struct Entry {
    /// Its name in the results.
    pub key: String,
    pub prompting: Prompting,
    pub framing: Framing,
    pub adapter: Option<Rc<AdapterFiles>>,
    /// For the methods that need it.
    pub fitted: Option<Rc<FittedFiles>>,
}

impl Entry {
    pub fn has_adapter_of(&self, other: &Self) -> bool {
        self.adapter.as_ref().map(Rc::as_ptr) == other.adapter.as_ref().map(Rc::as_ptr)
    }

    /// Drops repeats, and names each entry by its method, with `:FITTED`, `+ADAPTER` and `@TEMPLATE`
    /// where only those tell it from another.
    pub fn named(all: Vec<Self>) -> Result<Vec<Self>> {
        let mut entries: Vec<Self> = Vec::new();
        for entry in all {
            let is_same = |other: &Self| {
                other.prompting == entry.prompting
                    && other.framing == entry.framing
                    && other.has_adapter_of(&entry)
                    && other.fitted_sha256() == entry.fitted_sha256()
            };
            if !entries.iter().any(is_same) {
                entries.push(entry);
            }
        }
        let keys: Vec<_> = entries.iter().map(|entry| entry.key_among(&entries)).collect();
        if let Some((_, key)) =
            keys.iter().enumerate().find(|(index, key)| keys[..*index].contains(key))
        {
            bail!(
                "{key} would run with two sets of worked examples or chat turns, which no key tells apart; evaluate the `--fitted` folders separately"
            );
        }
        Ok(entries.into_iter().zip(keys).map(|(entry, key)| Self { key, ..entry }).collect())
    }

    fn key_among(&self, all: &[Self]) -> String {
        let (method, template) = (self.prompting.method(), self.prompting.template());
        let (same, other): (Vec<_>, Vec<_>) = (all.iter())
            .filter(|entry| entry.prompting.method() == method)
            .partition(|entry| entry.has_adapter_of(self));
        let (alike, worded_otherwise): (Vec<_>, Vec<_>) =
            same.into_iter().partition(|entry| entry.prompting.template() == template);
        let mut key = method.to_string();
        if let Some(fitted) = self.fitted.as_ref().filter(|_| alike.len() > 1) {
            let names = alike.iter().filter_map(|entry| Some(entry.fitted.as_ref()?.short_name()));
            let is_ambiguous = names.filter(|&name| name == fitted.short_name()).count() > 1;
            key += ":";
            key += if is_ambiguous { &fitted.name } else { fitted.short_name() };
        }
        if !other.is_empty() {
            let is_ambiguous =
                other.iter().any(|entry| entry.adapter_name() == self.adapter_name());
            let adapter = self.adapter.as_ref().filter(|_| is_ambiguous);
            key += "+";
            key += adapter.map_or(self.adapter_name().unwrap_or("none"), |adapter| &adapter.name);
        }
        if !worded_otherwise.is_empty() {
            key += &format!("@{template}");
        }
        key
    }

    pub fn has_seen(&self, row: &Row) -> bool {
        let by_adapter = self.adapter.iter().flat_map(|files| &files.seen);
        by_adapter.chain(self.fitted.iter().flat_map(|files| &files.seen)).any(|seen| seen.has(row))
    }

    pub fn adapter_name(&self) -> Option<&str> {
        Some(&self.adapter.as_ref()?.short_name)
    }

    pub fn fitted_sha256(&self) -> Option<&str> {
        Some(&self.fitted.as_ref()?.sha256)
    }
}

//! One of the things that a run compares.

use std::rc::Rc;

use anyorder_shared::{Framing, Prompting};

use crate::store::adapter::AdapterFiles;

pub struct Entry {
    /// Its name in the results.
    pub key: String,
    pub prompting: Prompting,
    pub framing: Framing,
    pub adapter: Option<Rc<AdapterFiles>>,
}

impl Entry {
    pub fn has_adapter_of(&self, other: &Self) -> bool {
        self.adapter.as_ref().map(Rc::as_ptr) == other.adapter.as_ref().map(Rc::as_ptr)
    }

    /// Drops repeats, and names each entry by its method, with `+ADAPTER` and `@TEMPLATE` where
    /// only those tell it from another.
    pub fn named(all: Vec<Self>) -> Vec<Self> {
        let mut entries: Vec<Self> = Vec::new();
        for entry in all {
            let is_same = |other: &Self| other.prompting == entry.prompting;
            if !entries.iter().any(|other| is_same(other) && other.has_adapter_of(&entry)) {
                entries.push(entry);
            }
        }
        let keys: Vec<_> = entries.iter().map(|entry| entry.key_among(&entries)).collect();
        entries.into_iter().zip(keys).map(|(entry, key)| Self { key, ..entry }).collect()
    }

    fn key_among(&self, all: &[Self]) -> String {
        let (method, template) = (self.prompting.method(), self.prompting.template());
        let (same, other): (Vec<_>, Vec<_>) = (all.iter())
            .filter(|entry| entry.prompting.method() == method)
            .partition(|entry| entry.has_adapter_of(self));
        let mut key = method.to_string();
        if !other.is_empty() {
            let is_ambiguous =
                other.iter().any(|entry| entry.adapter_name() == self.adapter_name());
            let adapter = self.adapter.as_ref().filter(|_| is_ambiguous);
            key += "+";
            key += adapter.map_or(self.adapter_name().unwrap_or("none"), |adapter| &adapter.name);
        }
        if same.len() > 1 {
            key += &format!("@{template}");
        }
        key
    }

    /// Without the folders above it, which would differ between the machines of one run.
    pub fn adapter_name(&self) -> Option<&str> {
        let path = &self.adapter.as_ref()?.name;
        Some(std::path::Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path))
    }
}

//! Telling whether what is on disk belongs to the run at hand.

use anyhow::{Result, bail};
use serde_json::Value;

use crate::text::clipped;

/// Compares a stored run with the one at hand. One of format version 1 is compared only on the
/// fields that it had.
pub(super) fn check_stored(then: &Value, now: &Value) -> Result<()> {
    if then["version"] == 1 {
        return check_same(&as_version_1(then), &as_version_1(now));
    }
    check_same(&without(then.clone(), &["version"]), &without(now.clone(), &["version"]))
}

/// Removes fields that say nothing about a run's results.
pub fn without(mut record: Value, names: &[&str]) -> Value {
    if let Some(fields) = record.as_object_mut() {
        fields.retain(|name, _| !names.contains(&name.as_str()));
    }
    record
}

/// Removes the version, and at any depth the fields that later versions added.
pub fn as_version_1(record: &Value) -> Value {
    const LATER: [&str; 6] = [
        "version",
        "base_digest",
        "digest",
        "tokenising",
        "space_after_special",
        "adapter_revision",
    ];
    match record {
        Value::Object(fields) => (fields.iter())
            .filter(|(name, _)| !LATER.contains(&name.as_str()))
            .map(|(name, value)| (name.clone(), as_version_1(value)))
            .collect(),
        Value::Array(items) => items.iter().map(as_version_1).collect(),
        _ => record.clone(),
    }
}

/// Fails on the first field that differs, and names it.
pub fn check_same(then: &Value, now: &Value) -> Result<()> {
    match first_difference("", then, now) {
        Some(difference) => bail!(difference),
        None => Ok(()),
    }
}

fn first_difference(name: &str, then: &Value, now: &Value) -> Option<String> {
    match (then, now) {
        (Value::Object(old), Value::Object(new)) => (new.keys().chain(old.keys()))
            .find_map(|name| first_difference(name, &then[name], &now[name])),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).find_map(|(then, now)| first_difference(name, then, now))
        }
        (Value::Array(old), Value::Array(new)) => {
            Some(format!("there were {} of `{name}` and are now {}", old.len(), new.len()))
        }
        _ => (then != now).then(|| {
            let [then, now] = [then, now].map(|value| clipped(value, 70));
            format!("`{name}` was {then} and is now {now}")
        }),
    }
}

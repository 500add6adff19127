//! Telling whether what is on disk belongs to the run at hand.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::file;

/// It holds all that decides a run's results.
pub const SETUP: &str = "run.json";

/// Writes `setup` to a folder that has none of `outputs` yet, or checks that the folder has it
/// already, and returns what the folder has. The field `model` may differ, as it would on another
/// machine: other fields must pin the model's content.
pub fn claim<T: Serialize + DeserializeOwned>(
    folder: &Path,
    setup: &T,
    version: u32,
    outputs: impl IntoIterator<Item = PathBuf>,
) -> Result<T> {
    let (path, mut now) = (folder.join(SETUP), json!(setup));
    if !path.exists() {
        file::refuse_to_replace(outputs)?;
        file::create_folder(folder)?;
        file::write_json(&path, setup)?;
    }
    let saved = parse_versioned::<Value>(&file::read(&path)?, version).and_then(|saved| {
        now["model"] = saved["model"].clone();
        check_stored(&saved, &now)?;
        Ok(T::deserialize(saved)?)
    });
    saved.with_context(|| format!("{} holds another run; choose another `--out`", folder.display()))
}

/// Checks the `version` field first, since another version may have other fields. Every
/// version up to the given one is taken.
pub fn parse_versioned<T: DeserializeOwned>(bytes: &[u8], version: u32) -> Result<T> {
    let content: Value = serde_json::from_slice(bytes)?;
    let found = content["version"].as_u64().context("anyorder did not write it")?;
    ensure!((1..=version.into()).contains(&found), "format version {found} needs a newer anyorder");
    Ok(T::deserialize(content)?)
}

/// [`check`], but a record of format version 1 is compared on the fields that it had.
pub fn check_stored(then: &Value, now: &Value) -> Result<()> {
    if then["version"] == 1 {
        check(&as_version_1(then), &as_version_1(now))
    } else {
        check(then, now)
    }
}

/// Without the version, and without what later ones added.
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
pub fn check(then: &Value, now: &Value) -> Result<()> {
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
            let [then, now] = [then, now].map(|value| crate::terminal::clipped(value, 70));
            format!("`{name}` was {then} and is now {now}")
        }),
    }
}

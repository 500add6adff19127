//! Hashes that are equal for what was trained or fitted alike, but for the seed.

use anyorder_shared::Manifest;
use serde_json::{Value, json};

use crate::run::dir::{RunRecord, without};
use crate::store::file;
use crate::store::fitted::FittedFiles;

pub fn of_adapter(manifest: &Manifest) -> String {
    hash(manifest.identity())
}

/// Equal for a treatment and its control, which were trained alike on different layouts.
pub fn in_any_layout(manifest: &Manifest) -> String {
    hash(without(manifest.identity(), &["method"]))
}

pub fn of_fitted(files: &FittedFiles) -> String {
    // The entry's own adapter is compared apart from this.
    hash(without(files.fitted.identity(), &["adapter"]))
}

fn hash(identity: Value) -> String {
    file::sha256(unseeded(identity).to_string().as_bytes())
}

/// Removes the seeds at any depth, and keeps only the number of the examples that they drew. Files
/// and templates are known by their content, so their names go too.
fn unseeded(record: Value) -> Value {
    let field = |(name, value): (String, Value)| match (name.as_str(), value) {
        ("seed" | "data_seed" | "name", _) => None,
        ("shots", Value::Array(shots)) => Some((name, json!(shots.len()))),
        (_, value) => Some((name, unseeded(value))),
    };
    match record {
        Value::Object(fields) => fields.into_iter().filter_map(field).collect(),
        Value::Array(items) => items.into_iter().map(unseeded).collect(),
        plain => plain,
    }
}

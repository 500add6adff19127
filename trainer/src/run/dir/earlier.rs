//! What a run that goes on must take over from its start, since no option states it.

use std::path::Path;

use anyorder_shared::{Framing, Tokenising};
use serde::Deserialize;
use serde_json::Value;

/// What an earlier start of a run has settled. The default is a run that has not begun.
#[derive(Default)]
pub struct EarlierRun {
    has_old_rule: bool,
    chat_date: Option<String>,
    /// The framing, if the whole run has one chat turn.
    in_chat: Option<Framing>,
    /// The hashes of its adapters.
    pub adapters: Vec<String>,
}

impl EarlierRun {
    /// Reads a run's `run.json` or manifest. One that cannot be read is reported by the run itself.
    pub fn in_file(path: &Path) -> Self {
        let record = std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        record.as_ref().map(Self::of).unwrap_or_default()
    }

    pub fn of(record: &Value) -> Self {
        let entries = record["entries"].as_array().into_iter().flatten();
        // An entry with an adapter may have that adapter's date.
        let (adapted, plain): (Vec<_>, Vec<_>) =
            entries.partition(|entry| !entry["adapter"].is_null());
        let mut framings =
            [record].into_iter().chain(plain).chain(adapted).map(|entry| &entry["framing"]);
        // In version 1, every entry of an evaluation had the model's template.
        let is_common = |framing: &&Value| record["version"] == 1 || **framing == record["framing"];
        let in_chat =
            framings.clone().filter(is_common).find(|framing| framing["chat"].is_object());
        let hashes = (record["entries"].as_array().into_iter().flatten().chain([record]))
            .map(|entry| &entry["adapter_sha256"])
            .chain([&record["training"]["start_adapter_sha256"]]);
        Self {
            adapters: hashes.filter_map(Value::as_str).map(Into::into).collect(),
            in_chat: in_chat.and_then(|framing| Framing::deserialize(framing).ok()),
            has_old_rule: record["version"] == 1 || record["framing"]["tokenising"] == "isolated",
            chat_date: framings
                .find_map(|framing| framing["chat_date"].as_str())
                .map(str::to_owned),
        }
    }

    pub fn has_old_rule(&self) -> bool {
        self.has_old_rule
    }

    pub fn in_chat(&self) -> Option<&Framing> {
        self.in_chat.as_ref()
    }

    /// Gives `framing` the tokenising rule and the date that the run began with.
    pub fn apply_to(&self, framing: &mut Framing) {
        if self.has_old_rule {
            framing.tokenising = Tokenising::Isolated;
        }
        if framing.chat_date.is_none() {
            framing.chat_date.clone_from(&self.chat_date);
        }
    }
}

//! Every field that `--json` printed is still printed, with a value of the same JSON type.

use std::fs;

use serde_json::Value;

use super::flags::released_commands;
use super::snapshot;
use crate::support::*;

/// The name of each snapshot, with the arguments that printed it.
fn command_lines() -> Vec<(String, String)> {
    let list = fs::read_to_string(checkout().join("tests/fixtures/release/commands.txt")).unwrap();
    let lines = list.lines().filter(|line| !line.starts_with('#'));
    let parts = lines.map(|line| line.split_once(' ').unwrap());
    parts.map(|(name, words)| (name.to_owned(), words.to_owned())).collect()
}

#[test]
fn every_released_field_is_still_printed() {
    let folder = copy_of(&checkout().join("tests/fixtures"));
    for (name, words) in command_lines() {
        // A failure names only the field, and the last of these lines says whose it is.
        println!("anyorder {words}");
        let command = Anyorder::at(&binary(), folder.path()).words(&words);
        let command = command.variable("XDG_CACHE_HOME", folder.path().join("cache"));
        let mut now: Vec<Value> = json_lines(&command.succeeds().stdout);
        let then: Vec<Value> = json_lines(&snapshot(&format!("json/{name}.jsonl")));

        // A stream of events may gain a new kind, which its readers pass over.
        now.retain(|line| then.iter().any(|old| old["event"] == line["event"]));
        assert!(!then.is_empty() && now.len() >= then.len(), "lines are missing from {now:?}");
        for (then, now) in then.iter().zip(&now) {
            assert_keeps_fields(then, now);
        }
    }
}

#[test]
fn every_released_command_with_json_has_a_snapshot() {
    let lines = command_lines();
    for (command, help) in released_commands() {
        if help.promises.contains("--json exists") {
            let start = format!("{command} ");
            assert!(lines.iter().any(|(_, words)| words.starts_with(&start)), "{command}");
        }
    }
}

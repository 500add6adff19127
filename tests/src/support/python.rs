//! Running the project's Python.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{checkout, json_lines, prerequisite, questions};

#[track_caller]
pub fn python() -> Command {
    Command::new(prerequisite("ANYORDER_PYTHON", "a Python with PEFT"))
}

/// Returns the standard output.
#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{stdout}{stderr}");
    stdout
}

/// The SBP scores of the fixture's questions. `adapter` may be `none`.
pub fn transformers_scores(model: &Path, adapter: &Path) -> Value {
    let mut script = python();
    // A warning is how PEFT reports a missing tensor or an unknown field.
    script.args(["-W", "error::UserWarning"]).arg(checkout().join("scripts/reference.py"));
    json_lines(&succeeds(script.args([model, adapter, &questions()]))).into()
}

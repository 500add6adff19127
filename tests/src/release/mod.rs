//! What worked with release 0.1.0, which is commit 23aa843, must keep working.
//!
//! The snapshots are what that release's binary printed for `scripts/record-release`. They are
//! never written again: a later release gets a folder beside theirs.

mod api;
mod flags;
mod json;

use std::fs;

use crate::support::checkout;

fn snapshot(name: &str) -> String {
    let path = checkout().join("tests/fixtures/release/0.1.0").join(name);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

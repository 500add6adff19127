//! What the tests share.

mod command;
pub mod host;
pub mod mock_hub;
pub mod page;
mod python;
mod random;
mod server;
mod tiny_model;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use command::{Anyorder, Running, anyorder, binary};
pub use python::{python, succeeds, transformers_scores};
pub use random::{damaged, holds};
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
pub use tiny_model::TinyModel;

pub const TINY_MODELS: [&str; 9] = [
    "llama",
    "llama-unusual",
    "vicuna",
    "gpt2",
    "qwen2",
    "qwen3",
    "falcon",
    "falcon-grouped",
    "falcon-serial",
];
pub const SMOL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
pub const GPT2: &str = "openai-community/gpt2";

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn tiny(name: &str) -> PathBuf {
    checkout().join("tests/fixtures/models").join(name)
}

pub fn questions() -> PathBuf {
    checkout().join("tests/fixtures/questions.jsonl")
}

/// Distinct questions with four options each.
pub fn sums(count: usize) -> Vec<Value> {
    let sum = |n: usize| {
        let options = [n + 3, n + 7, n, 2 * n + 9].map(|value| value.to_string());
        json!({"question": format!("What is {n} + 7?"), "options": options, "answer": 1})
    };
    (0..count).map(sum).collect()
}

/// What transformers and PEFT gave for a tiny model.
pub fn expected(model: &str) -> Value {
    read_json(&tiny(model).join("expected.json"))
}

/// A random selector for `llama`, and a model with a planted bias.
pub fn remedies() -> PathBuf {
    checkout().join("tests/fixtures/remedies")
}

/// What the first release wrote, for `llama` unless it needed a bias.
pub fn stored(name: &str) -> PathBuf {
    checkout().join("tests/fixtures/stored/v1").join(name)
}

pub fn expected_remedies() -> Value {
    read_json(&remedies().join("expected.json"))
}

/// `words` start with the method. A selector is small, and learns briefly.
pub fn fit(words: &str, model: &Path, rows: &[Value]) -> TempDir {
    let (out, cache, data) = (scratch(), scratch(), file_of(rows));
    let is_selector = words.starts_with("ember") || words.starts_with("direct");
    let command =
        anyorder("fit").words(words).words(if is_selector { "--width 8 --epochs 2" } else { "" });
    command
        .path("--model", model)
        .path("--data", &data)
        .path("--cache", &cache)
        .path("--out", &out)
        .succeeds();
    out
}

/// The folder of reference scores and public data, which is not part of the project.
pub fn reference_material() -> Option<PathBuf> {
    let folder = std::env::var_os("ANYORDER_REFERENCE")
        .map_or_else(|| checkout().join("../shared"), PathBuf::from);
    if !folder.join("reference").is_dir() {
        skip("it needs the reference material in ../shared or ANYORDER_REFERENCE");
        return None;
    }
    Some(folder)
}

/// Writes past the harness's capture, which would hide the message of a test that passes.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    writeln!(std::io::stderr(), "SKIPPED {}: {reason}", thread.name().unwrap()).unwrap();
}

pub fn scratch() -> TempDir {
    tempfile::tempdir().unwrap()
}

/// A scratch file of JSON Lines.
pub fn file_of(rows: &[Value]) -> NamedTempFile {
    file_with(rows.iter().map(|row| format!("{row}\n")).collect::<String>())
}

pub fn file_with(content: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    file
}

/// At any depth, each with its path within `folder`, and its content.
pub fn files_in(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap().flatten() {
        let name = PathBuf::from(entry.file_name());
        match entry.path().is_dir() {
            true => files.extend(
                files_in(&entry.path()).into_iter().map(|(path, own)| (name.join(path), own)),
            ),
            false => files.push((name, fs::read(entry.path()).unwrap())),
        }
    }
    files.sort();
    files
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never came to pass");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A scratch copy of `folder`, to change or to damage.
pub fn copy_of(folder: &Path) -> TempDir {
    let copy = scratch();
    for (name, content) in files_in(folder) {
        let path = copy.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    copy
}

pub fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn read_json_lines(path: &Path) -> Vec<Value> {
    json_lines(&fs::read_to_string(path).unwrap())
}

/// Sets the fields of `changes` in a JSON file.
pub fn edit_json(path: &Path, changes: Value) {
    let mut content = read_json(path);
    content.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    fs::write(path, content.to_string()).unwrap();
}

/// Stores each tensor of a safetensors file under the names that `names` gives it.
pub fn rename_tensors(path: &Path, names: impl Fn(&str) -> Vec<String>) {
    let bytes = fs::read(path).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap().tensors();
    let renamed = tensors
        .iter()
        .flat_map(|(name, view)| names(name).into_iter().map(move |name| (name, view)));
    fs::write(path, safetensors::serialize(renamed, None).unwrap()).unwrap();
}

/// One field of every row.
pub fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

/// The largest difference between two numbers, or two nested lists of one shape.
pub fn largest_gap(a: &Value, b: &Value) -> f64 {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            assert!(!a.is_empty() && a.len() == b.len(), "{a:?} against {b:?}");
            a.iter().zip(b).map(|(a, b)| largest_gap(a, b)).fold(0.0, f64::max)
        }
        _ => (a.as_f64().unwrap() - b.as_f64().unwrap()).abs(),
    }
}

#[track_caller]
pub fn assert_close(actual: &Value, expected: &Value, tolerance: f64, what: &str) {
    let gap = largest_gap(actual, expected);
    println!("{what}: {gap:.1e}");
    assert!(gap <= tolerance, "{what}: off by {gap:e}\n{actual}\n{expected}");
}

/// Every factor's gradient norm must be within `share` of the expected one.
#[track_caller]
pub fn assert_gradient_norms(actual: &Value, expected: &Value, share: f64, what: &str) {
    let expected = expected.as_object().unwrap();
    assert_eq!(actual.as_object().unwrap().len(), expected.len());
    let ratios =
        expected.iter().map(|(name, norm)| actual[name].as_f64().unwrap() / norm.as_f64().unwrap());
    assert_close(&ratios.collect(), &vec![1.0; expected.len()].into(), share, what);
}

/// Over as many tokens as expected, and within `share` of the expected value.
#[track_caller]
pub fn assert_perplexity(actual: &Value, expected: &Value, share: f64, what: &str) {
    assert_eq!(actual["tokens"], expected["tokens"], "{what}");
    let tolerance = share * expected["perplexity"].as_f64().unwrap();
    assert_close(&actual["perplexity"], &expected["perplexity"], tolerance, what);
}

/// Every field of `then` is in `now` too, with a value of the same kind. Of lists, the first items count.
#[track_caller]
pub fn assert_keeps_fields(then: &Value, now: &Value) {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            for (name, value) in then {
                assert_keeps_fields(
                    value,
                    now.get(name).unwrap_or_else(|| panic!("`{name}` is gone")),
                );
            }
        }
        (Value::Array(then), Value::Array(now)) if !then.is_empty() => {
            assert_keeps_fields(&then[0], &now[0])
        }
        (Value::Null, _) => {}
        _ => assert_eq!(std::mem::discriminant(then), std::mem::discriminant(now), "{then}, {now}"),
    }
}

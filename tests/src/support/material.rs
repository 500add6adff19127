//! The models, questions and references that tests run on.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{anyorder, file_of, read_json, scratch};

pub const TINY_MODELS: [&str; 18] = [
    "llama",
    "llama-unusual",
    "vicuna",
    "gpt2",
    "qwen2",
    "qwen3",
    "falcon",
    "falcon-grouped",
    "falcon-serial",
    "llama2",
    "mistral",
    "gemma2",
    "gemma3",
    "gemma3-vision",
    "phi3",
    "olmo2",
    "smollm3",
    "qwen2-window",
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
#[track_caller]
pub fn reference_material() -> PathBuf {
    let folder = path_in("ANYORDER_REFERENCE").unwrap_or_else(|| checkout().join("../shared"));
    assert!(
        folder.join("reference").is_dir(),
        "the reference material is not in {}; set ANYORDER_REFERENCE to its folder",
        folder.display()
    );
    folder
}

/// The path that `variable` holds. `what` describes it for the message if it is not set.
///
/// A test that calls this is ignored unless the matching `cfg` of tests/build.rs is set.
#[track_caller]
pub fn prerequisite(variable: &str, what: &str) -> PathBuf {
    let Some(path) = path_in(variable) else {
        panic!("this test needs {variable}, {what}; scripts/test sets it");
    };
    path
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

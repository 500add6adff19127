//! Data sets by name, against a mock hub.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::writing::{parquet, table};
use crate::support::mock_hub::{COMMIT, MockHub};
use crate::support::*;

fn hub_with(files: &TempDir, file: &[&[&str]]) -> MockHub {
    for split in ["train", "validation", "test"] {
        fs::write(
            files.path().join(format!("{split}-00000-of-00001.parquet")),
            parquet(&table(file)),
        )
        .unwrap();
    }
    MockHub::serving(files.path().into())
}

const QUESTIONS: &[&[&str]] =
    &[&["question", "A", "B", "answer"], &["q", "x", "y", "B"], &["r", "x", "y", "A"]];

#[test]
fn each_name_fetches_its_file_once_into_the_standard_cache() {
    let (files, home) = (scratch(), scratch());
    let hub = hub_with(&files, QUESTIONS);
    let sets = [
        ("arc-easy:test", "allenai/ai2_arc", "ARC-Easy/test"),
        ("ARC-Challenge:dev", "allenai/ai2_arc", "ARC-Challenge/validation"),
        ("csqa:train", "tau/commonsense_qa", "data/train"),
        ("mmlu:test", "cais/mmlu", "all/test"),
    ];
    for (name, repository, file) in sets {
        let answers = || column(&hub.point(anyorder("data").words(name), &home).json(), "answer");
        assert_eq!(answers(), serde_json::json!([1, 0]));
        let (file, asked) = (format!("{file}-00000-of-00001.parquet"), hub.take_log().remove(0));
        assert!(
            asked.starts_with(&format!("HEAD /datasets/{repository}/resolve/"))
                && asked.contains(&file),
            "{asked}"
        );
        let cached =
            format!("hub/datasets--{}/snapshots/{COMMIT}/{file}", repository.replace('/', "--"));
        assert!(home.path().join(cached).is_file());
        answers();
        assert_eq!(hub.take_log(), [""; 0]);
    }
}

#[test]
fn training_needs_no_file_and_records_the_sets_name() {
    let (files, home, out) = (scratch(), scratch(), scratch());
    let train = anyorder("train --data arc-easy:train --validation arc-easy:dev --epochs 1");
    hub_with(&files, QUESTIONS)
        .point(train, &home)
        .path("--model", tiny("llama"))
        .path("--out", &out)
        .succeeds();
    assert_eq!(
        read_json(&out.path().join("anyorder.json"))["training"]["data"][0]["name"],
        "arc-easy:train"
    );
}

#[test]
fn wikitext_has_the_perplexity_of_the_same_lines_in_a_file() {
    let (files, home) = (scratch(), scratch());
    let hub = hub_with(&files, &[&["text"], &[" = Rain = \n"], &[""], &[" It falls . \n"]]);
    let perplexity = |name: &Path| {
        hub.point(anyorder("perplexity"), &home)
            .arguments([name])
            .path("--model", tiny("llama"))
            .json()
    };
    assert_eq!(
        perplexity("wikitext:test".as_ref()),
        perplexity(file_with(" = Rain = \n\n It falls . \n").path())
    );
}

#[test]
fn a_wrong_name_and_a_broken_download_are_explained() {
    let (files, home) = (scratch(), scratch());
    let hub = hub_with(&files, QUESTIONS);
    let data = |name| hub.point(anyorder("data").words(name), &home);
    data("arc-easy").fails_with("name one of its splits (train, validation, test)");
    data("arc:test").fails_with("the sets are arc-easy, arc-challenge");
    data("wikitext:test").fails_with("has no questions");
    data("mmlu:dev").fails_with("the hub has no all/dev-00000-of-00001.parquet");
    data("csqa:test").variable("HF_HUB_OFFLINE", "1").fails_with("offline mode is on");
    hub.behaviour.lock().unwrap().fault = Some(|body| body.truncate(100));
    data("csqa:test").fails_with("broke off");
    assert_eq!(data("csqa:test").json().len(), 2);
}

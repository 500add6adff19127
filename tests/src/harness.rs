//! The MMLU template against lm-evaluation-harness, whose scores `scripts/harness_reference.py` took.

use std::fs;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::*;

/// The harness keeps the spaces around an option and a question's carriage returns. anyorder reads a
/// file as its clean copy, so the prompts of these rows differ in those.
const UNTIDY: [(&str, u64); 5] = [
    ("college_mathematics", 3),
    ("computer_security", 1),
    ("computer_security", 2),
    ("elementary_mathematics", 0),
    ("machine_learning", 3),
];

#[test]
#[cfg_attr(not(has_reference), ignore = "needs the reference material")]
fn standard_picks_what_the_harness_picks_on_200_rows() {
    let theirs = read_json_lines(&checkout().join("tests/fixtures/harness/mmlu.jsonl"));
    let (template, folder) = (checkout().join("examples/templates/mmlu.toml"), scratch());
    let mut rows = String::new();
    for of_subject in theirs.chunk_by(|a, b| a["subject"] == b["subject"]) {
        let name = format!("data/mmlu/val/{}_val.csv", of_subject[0]["subject"].as_str().unwrap());
        let read = anyorder("data --json").arguments([reference_material().join(name)]);
        rows.extend(read.succeeds().stdout.split_inclusive('\n').take(of_subject.len()));
    }
    fs::write(folder.path().join("rows.jsonl"), rows).unwrap();
    let score = anyorder("score --method standard --adapter none --show-prompt");
    let ours =
        score.path("--template", template).path("--data", folder.path().join("rows.jsonl")).json();

    assert_eq!((ours.len(), theirs.len()), (200, 200));
    let mut largest = 0.0_f64;
    for (ours, theirs) in ours.iter().zip(&theirs) {
        let row = (theirs["subject"].as_str().unwrap(), theirs["row"].as_u64().unwrap());
        let [sums, expected] = [&ours["sums"], &theirs["loglikelihoods"]]
            .map(|list| Vec::from_iter(list.as_array().unwrap().iter().filter_map(Value::as_f64)));
        let pick = (0..4).max_by(|&a, &b| expected[a].total_cmp(&expected[b])).unwrap();
        assert_eq!(ours["choice"], pick, "{row:?}");

        let hash = Sha256::digest(ours["prompts"][0]["text"].as_str().unwrap());
        assert_eq!(
            theirs["prompt_sha256"] != format!("{hash:x}"),
            UNTIDY.contains(&row),
            "{row:?}"
        );
        if !UNTIDY.contains(&row) {
            largest = sums.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(largest, f64::max);
        }
    }
    println!("The log-likelihoods differ by at most {largest:.1e}");
    assert!(largest < 1e-3, "{largest}");
}

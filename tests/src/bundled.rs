//! The adapters that the binary carries, and work that was begun with the first release's.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// Of the configuration and the weights, as the first release had them.
const FIRST_SHA256: &str = "694a14db407f0bc3da7db53690ab3ce2917233b83daea573d6170363da2dd069";
const NOTICE: &str = "`bundled` means bundled-arc here";

fn scores(words: &str) -> Value {
    anyorder("score Why? yes no").words(words).json()[0]["scores"].clone()
}

#[test]
fn bundled_is_the_default_and_each_adapter_has_a_lasting_name() {
    let default = scores("");
    assert_eq!(scores("--adapter bundled"), default);
    assert_eq!(scores("--adapter bundled-sbp"), default);
    assert_ne!(scores("--adapter bundled-arc"), default);
    assert_ne!(scores("--adapter bundled-standard"), default);
}

#[test]
fn the_better_model_has_its_own_default_and_says_so() {
    let score = |words| {
        anyorder("score --model HuggingFaceTB/SmolLM2-360M-Instruct").words(words).arguments([
            "What do bees make?",
            "glass",
            "honey",
            "paper",
        ])
    };
    assert!(score("").succeeds().stderr.contains("`--adapter bundled` tunes it"));
    let tuned = score("--adapter bundled").json();
    assert_eq!(tuned[0]["scores"], score("--adapter bundled-sbp-360m").json()[0]["scores"]);
    assert!(tuned[0]["probabilities"][1].as_f64().unwrap() > 0.9, "{}", tuned[0]);
    anyorder("score --adapter bundled-sbp-360m Why? yes no").fails_with("model");
}

/// The default site publishes these records, so they must be what today's code gives.
#[test]
fn the_bundled_results_are_those_of_a_fresh_run() {
    let (folder, out) = (checkout().join("static/results"), scratch());
    let card = fs::read_to_string(folder.join("README.md")).unwrap();
    let methods = card.split("--method ").nth(1).unwrap().split_whitespace().next().unwrap();
    let eval = anyorder("eval --orders 4 --limit 5 --method").arguments([methods]);
    eval.path("--data", folder.join("model-labelled-questions.jsonl"))
        .path("--out", &out)
        .succeeds();
    let stored = read_json_lines(&folder.join("records.jsonl"));
    for fresh in read_json_lines(&out.path().join("records.jsonl")) {
        let then = stored.iter().find(|record| record["id"] == fresh["id"]).unwrap();
        assert_eq!(then["answer"], fresh["answer"]);
        for (key, outcome) in then["results"].as_object().unwrap() {
            assert_close(&fresh["results"][key]["scores"], &outcome["scores"], 2e-4, key);
        }
    }
}

#[test]
fn an_evaluation_goes_on_with_the_adapter_that_it_began_with() {
    let (out, data) = (scratch(), file_of(&sums(2)));
    let eval = |words| anyorder("eval").words(words).path("--data", &data).path("--out", &out);
    eval("--method sbp+bundled-arc --shard 1/2").succeeds();
    // This is the name under which the first release recorded it.
    let setup = out.path().join("run.json");
    fs::write(&setup, fs::read_to_string(&setup).unwrap().replace("bundled-arc", "bundled"))
        .unwrap();

    assert!(eval("--method sbp+bundled --shard 2/2").succeeds().stderr.contains(NOTICE));
    assert_eq!(read_json(&setup)["entries"][0]["adapter_sha256"], FIRST_SHA256);
    let records = read_json_lines(&out.path().join("records.jsonl"));
    let recorded = Vec::from_iter(records.iter().map(|record| &record["results"]["sbp"]["scores"]));
    let then = anyorder("score --adapter bundled-arc").path("--data", &data).json();
    assert_close(&json!(recorded), &column(&then, "scores"), 1e-6, "the scores");
}

#[test]
fn a_fitted_method_and_a_training_keep_their_adapter() {
    let (fitted, trained, data) = (scratch(), scratch(), file_of(&sums(1)));
    anyorder("fit calibration --adapter bundled-arc").path("--out", &fitted).succeeds();
    let score = |words| anyorder("score Why? yes no").words(words).path("--fitted", &fitted).json();
    assert_eq!(score("--adapter bundled")[0]["scores"], score("")[0]["scores"]);

    let train = |words| {
        anyorder("train --epochs 1").words(words).path("--data", &data).path("--out", &trained)
    };
    train("--adapter bundled-arc").succeeds();
    let said = train("--adapter bundled --resume").succeeds().stderr;
    assert!(said.contains(NOTICE) && said.contains("is finished already"), "{said}");
}

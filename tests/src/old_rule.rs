//! What the first release stored for a SentencePiece tokenizer, where its tokenising rule differs
//! from today's. That release's own binary wrote the samples and their scores.

use std::path::PathBuf;

use crate::support::*;

const NOTICE: &str = "old tokenising rule";
/// How `adapter` was trained, and `unfinished` begun.
const TRAIN: &str = "train --batch 1 --epochs 3 --rank 1 --holdout 0 --lr 0.01";

fn sample(name: &str) -> PathBuf {
    checkout().join("tests/fixtures/stored/v1-sentencepiece").join(name)
}

fn on_llama2(words: &str) -> Anyorder {
    anyorder(words).path("--model", tiny("llama2")).path("--data", stored("data.jsonl"))
}

#[track_caller]
fn assert_scores_as_then(score: Anyorder, name: &str, tolerance: f64) {
    let ended = score.words("--json").succeeds();
    let then = &read_json(&sample("scores.json"))[name];
    assert_close(&column(&json_lines(&ended.stdout), "scores"), then, tolerance, name);
    assert!(ended.stderr.contains(NOTICE), "{}", ended.stderr);
}

#[test]
fn adapters_and_selectors_score_as_they_did_with_a_notice() {
    for (flag, name) in [
        ("--adapter", "adapter"),
        ("--adapter", "chat"),
        ("--fitted", "ember"),
        ("--fitted", "ember/control"),
    ] {
        assert_scores_as_then(on_llama2("score").path(flag, sample(name)), name, 1e-4);
    }
    let unaffected =
        anyorder("score q a b").path("--model", tiny("llama")).path("--adapter", stored("adapter"));
    assert!(!unaffected.succeeds().stderr.contains(NOTICE));
}

#[test]
fn a_checkpoint_goes_on_under_its_rule_and_a_new_run_does_not() {
    let (resumed, new) = (copy_of(&sample("unfinished")), scratch());
    for _ in 0..2 {
        on_llama2(TRAIN).words("--resume").path("--out", &resumed).succeeds();
    }
    assert_scores_as_then(on_llama2("score").path("--adapter", &resumed), "adapter", 1e-3);

    let started = on_llama2("train").path("--adapter", sample("adapter")).path("--out", &new);
    assert!(started.succeeds().stderr.contains("training goes on under today's"));
    assert!(!on_llama2("score").path("--adapter", &new).succeeds().stderr.contains(NOTICE));
}

#[test]
fn an_evaluation_is_finished_and_shared_under_its_rule() {
    let (half, site) = (copy_of(&sample("half")), scratch());
    let ended = on_llama2("eval --method sbp").path("--out", &half).succeeds();
    assert!(
        ended.stderr.contains(NOTICE) && ended.stderr.contains("Resuming after 4"),
        "{}",
        ended.stderr
    );
    let records = read_json_lines(&half.path().join("records.jsonl"));
    let scores = records.iter().map(|record| record["results"]["sbp"]["scores"].clone()).collect();
    let then = &read_json(&sample("scores.json"))["none"];
    assert_close(&scores, then, 1e-4, "the records");
    assert!(largest_gap(&column(&on_llama2("score").json(), "scores"), then) > 0.1);

    anyorder("share")
        .path("--model", tiny("llama2"))
        .path("--results", &half)
        .path("--out", &site)
        .succeeds();
    let published = read_json(&site_file(site.path(), "results/*/scores.json"));
    assert_eq!(published["entries"][0][1]["framing"]["tokenising"], "isolated");
}

/// The first release gave templates no date, and left thinking open.
#[test]
fn a_stored_chat_turn_is_kept_though_the_template_now_renders_otherwise() {
    let (model, out) = (copy_of(&tiny("llama2")), copy_of(&sample("chat")));
    std::fs::write(model.path().join("chat_template.jinja"), "{{ messages[0].content }}<think>")
        .unwrap();
    let on_it =
        |words: &str| anyorder(words).path("--model", &model).path("--data", stored("data.jsonl"));
    assert_scores_as_then(on_it("score --chat").path("--adapter", sample("chat")), "chat", 1e-4);
    let train = on_it(TRAIN).path("--resume --chat --shots 1 --shots-from", tiny("shot.jsonl"));
    assert!(train.path("--out", &out).succeeds().stderr.contains("is finished already"));
}

//! A passage reaches the model under every method, and in training.

use anyorder_shared::Method;
use serde_json::Value;

use crate::support::*;

fn on_tiny(words: &str) -> Anyorder {
    anyorder(words).path("--model", tiny("llama"))
}

fn with_passage(text: &str) -> Vec<Value> {
    let mut rows = sums(8);
    rows.iter_mut().for_each(|row| row["context"] = text.into());
    rows
}

#[test]
fn it_scores_as_the_same_text_at_the_start_of_the_prompt() {
    let start = "prefix = \"Ann ran.\\nQuestion: {question}\\nOptions:\"\n";
    let rest = "option = \"\\n- {option}\"\nsuffix = \"\\nAnswer:\"\nanswer = \" {option}\"";
    let template = file_with([start, rest].concat());
    let written = on_tiny("score Who? Ann Bob").path("--template", &template);
    let given =
        on_tiny("score Who? Ann Bob").words("--context").arguments(["Ann ran."]).json().remove(0);
    assert_eq!(given["context"], "Ann ran.");
    assert_eq!(given["scores"], written.json()[0]["scores"]);
}

#[test]
fn every_method_reads_it() {
    let fitted = ["ember", "calibration", "pride", "unibias"]
        .map(|method| fit(method, &tiny("llama"), &with_passage("Add.")));
    let names = Vec::from_iter(Method::ALL.iter().map(|method| method.name())).join(",");
    let results = |passage| {
        let (eval, out) = (on_tiny("eval --orders 2").words("--method").words(&names), scratch());
        let eval = fitted.iter().fold(eval, |eval, own| eval.path("--fitted", own));
        eval.rows("--data", &with_passage(passage)[..1]).path("--out", &out).succeeds();
        read_json_lines(&out.path().join("records.jsonl"))[0]["results"].take()
    };
    let (first, second) = (results("Add."), results("Count on."));
    assert!(first.as_object().unwrap().len() >= Method::ALL.len());
    for (key, outcome) in first.as_object().unwrap().iter().filter(|(key, _)| *key != "vote") {
        assert_ne!(outcome["scores"], second[key]["scores"], "{key}");
    }
}

#[test]
fn training_learns_from_it_and_tells_rows_apart_by_it() {
    let train = |passage, words| {
        let (train, out) = (on_tiny("train --epochs 1").words(words), scratch());
        train.rows("--data", &with_passage(passage)).path("--out", &out).succeeds();
        out
    };
    let weights = |out: &tempfile::TempDir| {
        std::fs::read(out.path().join("adapter_model.safetensors")).unwrap()
    };
    let (first, without) = (train("Add.", ""), train("Add.", "--context-column none"));
    assert!(weights(&first) != weights(&without));
    assert!(weights(&without) == weights(&train("Count on.", "--context-column none")));

    let has_seen = |adapter, passage| {
        let score =
            on_tiny("score").path("--adapter", adapter).rows("--data", &with_passage(passage));
        score.succeeds().stderr.contains("was trained or validated on 8")
    };
    assert_eq!(
        [has_seen(&first, "Add."), has_seen(&first, "Other."), has_seen(&without, "Add.")],
        [true, false, true]
    );
}

//! A pinned option keeps its slot under every method.

use anyorder_shared::Method;
use serde_json::Value;

use crate::support::*;

const NONE: &str = "None of the above";

fn rows() -> Vec<Value> {
    let mut rows = sums(8);
    rows.iter_mut().for_each(|row| row["options"][3] = NONE.into());
    rows
}

fn on_tiny(words: &str) -> Anyorder {
    anyorder(words).path("--model", tiny("llama")).rows("--data", &rows())
}

#[test]
fn no_method_shows_it_elsewhere() {
    let fitted = ["ember", "calibration", "pride", "unibias"];
    let fitted =
        fitted.map(|method| fit(&format!("{method} --pin-positional"), &tiny("llama"), &rows()));
    let cases = [("standard", 1), ("sorted", 1), ("vote", 6), ("cyclic", 3)]
        .map(|(method, prompts)| (on_tiny("score").words("--method").words(method), prompts));
    let cases = cases
        .into_iter()
        .chain(fitted.iter().map(|own| (on_tiny("score").path("--fitted", own), 1)));
    for (score, prompts) in cases {
        for row in score.words("--pin-positional --show-prompt").json() {
            let shown = row["prompts"].as_array().unwrap();
            assert_eq!(shown.len(), prompts, "{row}");
            for prompt in shown {
                assert_eq!(prompt["order"][3], 3, "{row}");
                assert!(prompt["text"].as_str().unwrap().ends_with(&format!("{NONE}\nAnswer:")));
            }
        }
    }
}

#[test]
fn eval_moves_only_the_others_and_invariant_methods_still_never_flip() {
    let out = scratch();
    let eval =
        on_tiny("eval --method standard,sbp,sorted,vote,cloze").words("--pin").arguments([NONE]);
    let summary = eval.path("--out", &out).json().remove(0);
    assert_eq!(summary["positional"], 0);
    for (key, metrics) in summary["methods"].as_object().unwrap() {
        assert_eq!(
            metrics["flip_rate"] == 0.0,
            key.parse::<Method>().unwrap().is_invariant(),
            "{key}"
        );
    }
    for record in read_json_lines(&out.path().join("records.jsonl")) {
        let orders = record["orders"].as_array().unwrap();
        assert!(orders.len() == 6 && orders.iter().all(|order| order[3] == 3), "{record}");
    }
    on_tiny("eval --method standard,sbp,sorted,vote,cloze")
        .path("--out", &out)
        .fails_with("another run");
}

#[test]
fn pinning_is_offered_and_a_pin_that_matches_nothing_is_told() {
    let said = |words| on_tiny("score").words(words).succeeds().stderr;
    assert!(said("").contains("`--pin-positional` keeps such an option in its slot"));
    assert!(!said("--pin-positional").contains("depends on the order"));
    assert!(said("--pin Nome").contains("no option reads \"Nome\""));
}

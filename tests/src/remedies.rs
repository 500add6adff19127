//! Set-LLM, PINE, calibration, PriDe and UniBias against PyTorch. scripts/remedies made the expected
//! values.

use serde_json::{Value, json};

use crate::support::*;

pub fn check_layouts(device: &str, tolerance: f64) {
    for method in ["set-llm", "pine"] {
        for (name, scores) in expected_remedies()[method].as_object().unwrap() {
            let mut command =
                anyorder(&format!("score --method {method} --keep-order --device {device}"));
            let model = if name == "shots" { tiny("llama") } else { tiny(name) };
            if name == "shots" {
                command = command.path("--shots 1 --shots-from", tiny("shot.jsonl"));
            }
            let command = command.path("--model", &model).path("--adapter", model.join("adapter"));
            let rows = command.path("--data", questions()).json();
            assert_close(
                &column(&rows, "scores"),
                scores,
                tolerance,
                &format!("{device}, {method}, {name}"),
            );
        }
    }
}

#[test]
fn set_llm_and_pine_score_as_in_pytorch() {
    check_layouts("cpu", 1e-4);
}

#[test]
fn set_llm_trains_and_generates_as_in_pytorch() {
    let expected = expected_remedies();
    crate::parity::check_steps(
        "cpu",
        "llama",
        "--method set-llm --loss softmax",
        &expected["training"],
        1e-3,
    );
    let generate =
        anyorder("generate --method set-llm --max-tokens 12").path("--model", tiny("llama"));
    let written = generate.arguments([expected["generation"]["prompt"].as_str().unwrap()]).json();
    assert_eq!(written[0]["text"], expected["generation"]["set-llm"]);
}

#[test]
fn what_a_method_cannot_do_is_refused_with_the_reason() {
    let score = |model, words| anyorder("score q a b").words(words).path("--model", tiny(model));
    score("gpt2", "--method pine").fails_with("needs rotary positions");
    score("llama", "--method pine --template letters").fails_with("gives away its position");
    score("llama", "--method pride").fails_with("`anyorder fit pride`");
    let out = scratch();
    let learn = |words| {
        anyorder(words)
            .path("--model", tiny("llama"))
            .path("--data", questions())
            .path("--out", &out)
    };
    learn("train --method pine").fails_with("no layout of its own");
    learn("fit pride --template list").fails_with("a bias among letters");
    learn("fit pride --epochs 2").fails_with("has no selector");
}

#[test]
fn calibration_and_pride_divide_by_the_priors_of_pytorch() {
    for method in ["calibration", "pride"] {
        let fitted = fit(method, &tiny("llama"), &read_json_lines(&questions()));
        let score = anyorder("score").path("--model", tiny("llama")).path("--fitted", &fitted);
        let rows = score.path("--data", questions()).json();
        assert_close(&column(&rows, "scores"), &expected_remedies()[method], 1e-4, method);
    }
}

#[test]
fn pride_needs_no_answers_and_has_priors_only_for_the_option_counts_that_it_saw() {
    let fitted = fit("pride", &tiny("llama"), &[json!({"question": "q", "options": ["a", "b"]})]);
    let score = |words| anyorder(words).path("--model", tiny("llama")).path("--fitted", &fitted);
    score("score q x y").succeeds();
    score("score q x y z").fails_with("no prior for 3 options");
}

pub fn check_unibias(device: &str, tolerance: f64) {
    let (model, expected) = (remedies().join("biased"), &expected_remedies()["unibias"]);
    let fitted = fit(&format!("unibias --device {device}"), &model, &sums(12));
    let manifest = read_json(&fitted.path().join("fitted.json"));
    for kind in ["neuron", "head"] {
        let places = &expected[format!("{kind}s")];
        assert!(places[0].is_array(), "the fixture has no {kind} to select");
        let edit = json!({"places": places, "value": expected[format!("{kind}_value")]});
        assert_eq!(manifest["edits"][format!("{kind}s")], edit);
    }
    let stages = ["unedited", "after_neurons", "after_heads"].map(|stage| {
        let measured: &Value = &manifest["fitting"]["results"][stage];
        json!([measured["imbalance"], measured["letter_mass"]])
    });
    assert_close(&json!(stages), &expected["stages"], tolerance, "J and the letter mass");
    let score =
        anyorder("score --device").words(device).path("--model", &model).path("--fitted", &fitted);
    let rows = score.path("--data", file_of(&sums(12)).path()).json();
    assert_close(&column(&rows, "scores"), &expected["scores"], tolerance, "unibias");
}

#[test]
fn unibias_selects_and_edits_what_pytorch_does() {
    check_unibias("cpu", 1e-4);
}

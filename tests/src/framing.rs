//! Worked examples and chat templates.

use serde_json::json;

use crate::support::*;

fn framed(command: Anyorder, framing: &str) -> Anyorder {
    let command = command.words(if framing.contains("chat") { "--chat" } else { "" });
    match framing.contains("shots") {
        true => command.path("--shots 1 --shots-from", tiny("shot.jsonl")),
        false => command,
    }
}

#[test]
fn scores_agree_with_transformers() {
    let data = file_of(&read_json_lines(&questions())[..2]);
    for model in ["llama", "llama-unusual", "llama2", "mistral", "smollm3"] {
        for (setting, scores) in expected(model)["framed"].as_object().unwrap() {
            let (method, framing) = setting.split_once(' ').unwrap();
            let score = anyorder("score --method").words(method).path("--model", tiny(model));
            let rows = framed(score, framing).path("--data", &data).json();
            assert_close(&column(&rows, "scores"), scores, 1e-4, &format!("{model}, {setting}"));
        }
    }
}

#[test]
fn an_adapter_brings_its_framing_and_results_record_it() {
    let (adapter, data) = (scratch(), &file_of(&read_json_lines(&questions())[..2]));
    let with_inputs =
        |words| anyorder(words).path("--model", tiny("llama")).path("--data", data.path());
    framed(with_inputs("train"), "shots chat").path("--out", &adapter).succeeds();

    let adapted = |words| with_inputs(words).path("--adapter", &adapter);
    let own = adapted("score").json();
    assert_eq!(own, framed(adapted("score"), "shots chat").json());
    assert_ne!(own, adapted("score --no-chat").json());
    assert_ne!(own, adapted("score --shots 0").json());

    let summary = adapted("eval").path("--out", scratch().path()).json().remove(0);
    let sbp = &summary["methods"]["sbp"];
    assert_eq!(json!([sbp["shots"], sbp["chat"]]), json!([1, true]));
}

#[test]
fn a_worked_example_is_not_also_tested() {
    let (data, out) = (file_of(&sums(3)), scratch());
    let eval = anyorder("eval --shots 1").path("--model", tiny("llama")).path("--out", &out);
    let summary = eval.path("--shots-from", &data).path("--data", &data).json().remove(0);
    assert_eq!(summary["skipped"], json!({"it is one of the worked examples": 1}));
}

#[test]
fn what_is_missing_is_named() {
    let score = |model| anyorder("score q a b").path("--model", tiny(model));
    score("gpt2").words("--chat").fails_with("it has none");
    score("llama").words("--shots 2").fails_with("needs `--shots-from FILE`");
    score("llama").path("--shots 2 --shots-from", tiny("shot.jsonl")).fails_with("has only 1 row");
}

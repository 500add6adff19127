//! A user's own template, and `--show-prompt`.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const OWN: &str = r#"prefix = "On {subject}: {question}"
option = "\n* {option}"
suffix = "\nSo:"
answer = " {option}"
"#;

fn saved(folder: &TempDir, name: &str, content: &str) -> PathBuf {
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    path
}

fn on_tiny(words: &str) -> Anyorder {
    anyorder(words).path("--model", tiny("llama"))
}

fn rows() -> Vec<Value> {
    let mut rows = sums(8);
    rows.iter_mut().for_each(|row| row["subject"] = "sums".into());
    rows
}

fn first_text(score: Anyorder) -> String {
    let shown = score.words("--show-prompt --keep-order").rows("--data", &rows()).json();
    shown[0]["prompts"][0]["text"].as_str().unwrap().into()
}

const FIRST_TEXT: &str = "On sums: What is 0 + 7?\n* 3\n* 7\n* 0\n* 9\nSo:";

#[test]
fn a_file_with_the_words_of_list_scores_as_transformers_scores_list() {
    let list = OWN.replace("On {subject}: {question}", "Question: {question}\\nOptions:");
    let file = file_with(list.replace('*', "-").replace("So:", "Answer:"));
    for method in ["standard", "sbp"] {
        let score = on_tiny("score").words("--method").words(method).path("--template", &file);
        let scores = score
            .path("--data", questions())
            .json()
            .into_iter()
            .map(|mut row| row["scores"].take());
        assert_close(
            &scores.collect(),
            &expected("llama")["base"][format!("{method} list")],
            1e-4,
            method,
        );
    }
}

#[test]
fn it_travels_with_an_adapter_a_merged_model_and_results() {
    let folder = scratch();
    let (file, at) = (saved(&folder, "mine.toml", OWN), |name| folder.path().join(name));
    let train = on_tiny("train --epochs 1").path("--template", &file).rows("--data", &rows());
    train.path("--out", at("tuned")).succeeds();
    fs::remove_file(&file).unwrap();
    assert_eq!(first_text(on_tiny("score").path("--adapter", at("tuned"))), FIRST_TEXT);
    assert!(fs::read_to_string(at("tuned/README.md")).unwrap().contains(r#"    suffix = "\nSo:""#));

    on_tiny("merge").path("--adapter", at("tuned")).path("--out", at("merged")).succeeds();
    let merged = anyorder("score").path("--model", at("merged"));
    assert_eq!(first_text(merged.path("--template", at("merged/mine.toml"))), FIRST_TEXT);

    // An edited file of the same name is another template.
    let edited = saved(&folder, "mine.toml", &OWN.replace("So:", "Thus:"));
    let eval =
        on_tiny("eval").words("--method").arguments([format!("sbp,sbp@{}", edited.display())]);
    let eval =
        eval.path("--adapter", at("tuned")).rows("--data", &rows()).path("--out", at("results"));
    assert!(eval.succeeds().stderr.contains("with another wording of the mine template"));
    let summary = anyorder("report").arguments([at("results")]).json().remove(0);
    assert_eq!(summary["methods"]["sbp@mine"]["template"], "mine");
    assert_eq!(summary["run"]["entries"][1]["key"], "sbp@mine~2");
    assert_eq!(summary["run"]["entries"][1]["framing"]["template"]["suffix"], "\nThus:");
}

#[test]
fn it_travels_with_a_fitted_method_and_eval_says_when_that_moves_a_control() {
    let folder = scratch();
    let lettered = OWN.replace("* ", "{letter}) ").replace("\" {option}", "\" {letter}");
    let file = saved(&folder, "mine.toml", &lettered);
    let fitted = fit(&format!("pride --template {}", file.display()), &tiny("llama"), &rows());
    assert!(first_text(on_tiny("score").path("--fitted", &fitted)).contains("\nB) 7\n"));
    let other = on_tiny("score --template letters").path("--fitted", &fitted);
    other.rows("--data", &rows()).fails_with("it was fitted with the mine template");

    let eval = |words| {
        let eval = on_tiny("eval --orders 2").words(words).path("--fitted", &fitted);
        eval.rows("--data", &rows()).path("--out", scratch().path()).succeeds()
    };
    assert!(eval("").stderr.contains("`--fitted` moves standard to the mine template"));
    let apart = eval("--method standard@list,pride");
    assert!(!apart.stderr.contains("moves"), "{}", apart.stderr);
    assert!(apart.stdout.contains("\nstandard@list ") && apart.stdout.contains("\npride@mine "));
}

#[test]
fn a_mistake_is_named_by_its_line() {
    let folder = scratch();
    let score =
        |content: &str| on_tiny("score").path("--template", saved(&folder, "t.toml", content));
    score(&OWN.replace("suffix", "sufix"))
        .words("q a b")
        .fails_with("t.toml: line 3: there is no key");
    let position = "a letter in an option's text gives away its position ({number} on line 2)";
    score(&OWN.replace('*', "{number}.")).words("q a b").fails_with(position);
    score(OWN).words("q a b").fails_with("{subject} on line 1; give its value with `--column");
    score(OWN)
        .rows("--data", &sums(2))
        .fails_with("{subject} on line 1, and the file has no such column");
    on_tiny("score --template absent.toml q a b")
        .fails_with("cannot read the template absent.toml");
}

#[test]
fn a_system_message_has_its_own_turn_where_the_chat_template_has_one() {
    let file = file_with(format!("system = \"Know {{subject}}.\"\n{OWN}"));
    let text = |chat_template: &str, flag: &str| {
        let model = copy_of(&tiny("llama"));
        saved(&model, "chat_template.jinja", chat_template);
        first_text(anyorder("score").words(flag).path("--model", &model).path("--template", &file))
    };
    let turns = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}[bot]";
    let asked = FIRST_TEXT.replace("\nSo:", "[bot]So:");
    assert_eq!(text(turns, "--chat"), format!("[system]Know sums.[user]{asked}"));
    assert_eq!(text(turns, ""), format!("Know sums.\n\n{FIRST_TEXT}"));
    let refusing =
        format!("{{{{ raise_exception('no') if messages[0].role == 'system' }}}}{turns}");
    assert_eq!(text(&refusing, "--chat"), format!("[user]Know sums.\n\n{asked}"));
}

#[test]
fn a_worked_example_keeps_a_passage_that_the_system_message_would_show() {
    let file = file_with(format!("system = \"Read: {{context}}\"\n{OWN}"));
    let mut shot = rows().remove(7);
    (shot["question"], shot["context"]) = ("Who?".into(), "Ann ran.".into());
    let score = || {
        on_tiny("score --shots 1").path("--template", &file).rows("--shots-from", &[shot.clone()])
    };
    assert!(first_text(score()).contains("Ann ran.\nOn sums: Who?"));
    assert!(score().rows("--data", &rows()).succeeds().stderr.contains("no row has a passage"));
}

#[test]
fn a_prior_over_letters_needs_an_answer_that_is_a_letter() {
    let file = file_with(OWN.replace('*', "{letter}."));
    let fit = on_tiny("fit calibration").path("--template", &file).path("--out", scratch().path());
    fit.fails_with("`answer` must be the letter without the option");
}

#[test]
fn the_shown_prompt_has_each_tokens_position_and_view() {
    let shown = |method| {
        let score = on_tiny("score --show-prompt --keep-order").words("--method").words(method);
        score.arguments(["Which?", "a long one", "b"]).json()[0]["prompts"].take()
    };
    let (sbp, standard) = (shown("sbp")[0].take(), shown("standard")[0].take());
    assert_eq!(sbp["text"], "Question: Which?\nOptions:\n- a long one\n- b\nAnswer:");
    assert_eq!(sbp["ids"], standard["ids"]);
    let span = |part: &str, option: Value| {
        let mut branches = sbp["branches"].as_array().unwrap().iter();
        let branch = branches.find(|own| own["part"] == part && own["option"] == option).unwrap();
        [0, 1].map(|end| branch["span"][end].as_u64().unwrap() as usize)
    };
    let [[first, _], [second, _], [suffix, _]] =
        [span("option", json!(0)), span("option", json!(1)), span("suffix", Value::Null)];
    // The second option starts where the first does, and sees the prefix and itself alone.
    assert_eq!([&sbp["positions"][second], &sbp["positions"][suffix]], [first, second]);
    assert_eq!(sbp["sees"][second], json!([[0, first], [second, second + 1]]));
    assert_eq!(sbp["sees"][suffix], json!([[0, suffix + 1]]));
    assert_eq!(standard["positions"][second], second);
    assert_eq!(standard["sees"][second], json!([[0, second + 1]]));
    assert_eq!(shown("vote").as_array().unwrap().len(), 2);

    let text =
        on_tiny("score --show-prompt").arguments(["Which\u{1b}?", "a", "b"]).succeeds().stdout;
    assert!(text.contains("│Question: Which\\u{1b}?│\n│Options:│\n"), "{text}");
}

#[test]
fn generate_reads_standard_input() {
    let prompt = "Of<|start_2d|> dogs<|split_2d|> cats<|end_2d|>, the";
    let (file, generate) =
        (file_with(format!("{prompt}\r\n")), || on_tiny("generate --max-tokens 6"));
    let script = format!("\"$@\" < {}", file.path().display());
    assert_eq!(
        generate().words("-").in_shell(&script).json(),
        generate().arguments([prompt]).json()
    );
}

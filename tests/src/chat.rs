//! Chat templates as publishers write them.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const TEMPLATE: &str = "chat_template.jinja";
const DATED: &str = "{{ strftime_now('%d %b %Y') }}: {{ messages[0].content }}<s>";

fn with_template(template: &str) -> TempDir {
    let model = copy_of(&tiny("llama"));
    fs::write(model.path().join(TEMPLATE), template).unwrap();
    model
}

fn eval(model: &TempDir, out: impl AsRef<Path>) -> Anyorder {
    anyorder("eval --method sbp --chat")
        .path("--model", model)
        .path("--data", questions())
        .path("--out", out)
}

fn framing(eval: Anyorder) -> Value {
    eval.json()[0]["run"]["entries"][0]["framing"].take()
}

#[test]
fn generation_tags_and_named_tokens_render_as_in_transformers() {
    let model = with_template(
        "{{ pad_token }}{%- generation -%} {{ messages[0].content }}{% endgeneration %}{{ eos_token }}",
    );
    edit_json(
        &model.path().join("tokenizer_config.json"),
        json!({"pad_token": {"content": "<s>"}}),
    );
    let chat = json!({"before": "<s>", "after": "<|endoftext|>"});
    assert_eq!(framing(eval(&model, scratch().path())), json!({"chat": chat}));
}

#[test]
fn the_date_is_recorded_and_a_run_and_an_adapter_keep_theirs() {
    let (model, out, adapter) = (with_template(DATED), scratch(), scratch());
    let then = framing(eval(&model, &out).words("--chat-date 2024-07-26"));
    assert_eq!([&then["chat_date"], &then["chat"]["before"]], ["2024-07-26", "26 Jul 2024: "]);
    assert_eq!(framing(eval(&model, &out)), then);
    let today = succeeds(std::process::Command::new("date").arg("+%F"));
    assert!(framing(eval(&model, scratch().path()))["chat_date"].as_str() >= Some(today.trim()));

    let train = anyorder("train --chat --chat-date 2024-07-26").path("--model", &model);
    train.path("--data", questions()).path("--out", &adapter).succeeds();
    assert_eq!(framing(eval(&model, scratch().path()).path("--adapter", &adapter)), then);
}

#[test]
fn thinking_that_is_left_open_is_closed() {
    for after in ["<s><think>\n", "<s><think>\n\n</think>\n\n"] {
        let (model, out) =
            (with_template(&format!("{{{{ messages[0].content }}}}{after}\n")), scratch());
        let said = eval(&model, &out).succeeds().stderr;
        assert_eq!(said.contains("leaves <think> open"), !after.contains("</think>"), "{said}");
        assert_eq!(framing(eval(&model, &out))["chat"]["after"], "<s><think>\n\n</think>\n\n");
    }
}

#[test]
fn an_adapters_own_template_comes_first_and_is_merged_with_it() {
    let (model, merged) = (with_template(DATED), scratch());
    let adapter = model.path().join("adapter");
    let own =
        json!({"chat_template": "{{ eos_token }}{{ messages[0].content }}!", "eos_token": "<s>"});
    fs::write(adapter.join("tokenizer_config.json"), own.to_string()).unwrap();
    let used = framing(eval(&model, scratch().path()).path("--adapter", &adapter));
    assert_eq!(used, json!({"chat": {"before": "<s>", "after": "!"}}));

    anyorder("merge")
        .path("--model", &model)
        .path("--adapter", &adapter)
        .path("--out", &merged)
        .succeeds();
    assert_eq!(framing(eval(&merged, scratch().path())), used);
}

#[test]
fn a_template_that_was_saved_on_windows_reads_the_same() {
    let template = fs::read_to_string(tiny("llama-unusual").join(TEMPLATE)).unwrap();
    let [clean, saved] = [template.clone(), format!("\u{feff}{}", template.replace('\n', "\r\n"))]
        .map(|text| framing(eval(&with_template(&text), scratch().path())));
    assert_eq!(saved, clean);
}

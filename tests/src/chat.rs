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

#[test]
fn a_start_token_is_found_wherever_transformers_finds_it() {
    let template = "{% if tools is iterable and tools|length > 0 %}!{% endif %}{{ bos_token }}{{ messages[0].content }}";
    let places = [
        ("special_tokens_map.json", json!({"bos_token": {"content": "<s>"}})),
        ("tokenizer_config.json", json!({"tokenizer_class": "LlamaTokenizerFast"})),
    ];
    for (name, content) in places {
        let model = with_template(template);
        fs::remove_file(model.path().join("tokenizer_config.json")).unwrap();
        fs::write(model.path().join(name), content.to_string()).unwrap();
        assert_eq!(framing(eval(&model, scratch().path()))["chat"]["before"], "<s>", "{name}");
    }
}

#[test]
fn a_marker_that_only_the_adapters_tokenizer_has_is_refused_until_it_is_merged() {
    let (model, merged) = (with_template("{{ messages[0].content }}<|endoftext|>"), scratch());
    let adapter = model.path().join("adapter");
    let score = |model: &TempDir| anyorder("score q a b --chat").path("--model", model);
    let unrenamed = score(&model).path("--adapter", &adapter).json();
    for name in [TEMPLATE, "tokenizer.json"] {
        let text = fs::read_to_string(model.path().join(name)).unwrap();
        fs::write(adapter.join(name), text.replace("<|endoftext|>", "<|im_end|>")).unwrap();
    }
    score(&model)
        .path("--adapter", &adapter)
        .fails_with("<|im_end|> is a token of the adapter's own");
    anyorder("merge")
        .path("--model", &model)
        .path("--adapter", &adapter)
        .path("--out", &merged)
        .succeeds();
    assert_close(
        &column(&score(&merged).json(), "scores"),
        &column(&unrenamed, "scores"),
        1e-4,
        "merged",
    );
}

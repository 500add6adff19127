//! PEFT folders as they come, and as they break.

use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

fn score(model: &str, adapter: impl AsRef<Path>) -> Anyorder {
    anyorder("score")
        .path("--model", tiny(model))
        .path("--adapter", adapter)
        .path("--data", questions())
}

fn renamed(names: impl Fn(&str) -> Vec<String>) -> TempDir {
    let adapter = copy_of(&tiny("llama/adapter"));
    rename_tensors(&adapter.path().join("adapter_model.safetensors"), names);
    adapter
}

#[test]
fn wrappers_in_tensor_names_change_nothing() {
    let plain = score("llama", tiny("llama/adapter")).json();
    for (from, to) in [
        (".weight", ".default.weight"),
        ("base_model.", "base_model.model."),
        ("base_model.model.", ""),
    ] {
        assert_eq!(
            score("llama", renamed(|name| vec![name.replace(from, to)]).path()).json(),
            plain
        );
    }
}

#[test]
fn every_tensor_is_used_or_named() {
    const FACTOR: &str = "base_model.model.model.layers.1.mlp.up_proj.lora_B.weight";
    let with = |names: &[&str]| {
        renamed(|name| {
            if name == FACTOR {
                names.iter().map(|&name| name.into()).collect()
            } else {
                vec![name.into()]
            }
        })
    };
    score("llama", with(&[]).path()).fails_with("layers.1.mlp.up_proj.lora_B.weight` is missing");
    score("llama", with(&[FACTOR, "lm_head.lora_B.weight"]).path())
        .fails_with("`lm_head.lora_B.weight` belongs to no linear layer");
}

#[test]
fn fields_that_change_results_are_refused_by_name() {
    let changes = [
        json!({"use_dora": true}),
        json!({"modules_to_save": ["lm_head"]}),
        json!({"bias": "all"}),
        json!({"init_lora_weights": "pissa"}),
        json!({"peft_type": "IA3"}),
        json!({"a_future_field": 2}),
    ];
    for change in changes {
        let adapter = copy_of(&tiny("llama/adapter"));
        edit_json(&adapter.path().join("adapter_config.json"), change.clone());
        score("llama", &adapter).fails_with(change.as_object().unwrap().keys().next().unwrap());
    }
}

#[test]
fn an_adapter_of_another_shape_is_refused() {
    score("gpt2", tiny("llama/adapter"))
        .fails_with("does not fit this model (it was made for llama)");
    score("llama-unusual", tiny("llama/adapter")).fails_with("has shape");
}

#[test]
fn our_adapter_is_refused_by_other_weights_of_the_same_shape() {
    let adapter = scratch();
    anyorder("train --epochs 1")
        .path("--model", tiny("llama"))
        .path("--data", questions())
        .path("--out", &adapter)
        .succeeds();
    let model = copy_of(&tiny("llama"));
    let score = || anyorder("score q a b").path("--model", &model).path("--adapter", &adapter);
    score().succeeds();
    let swap_layers = |name: &str| {
        vec![if name.contains(".0.") {
            name.replace(".0.", ".1.")
        } else {
            name.replace(".1.", ".0.")
        }]
    };
    rename_tensors(&model.path().join("model.safetensors"), swap_layers);
    score().fails_with("this model's weights are different");
}

#[test]
fn our_adapter_says_what_it_was_trained_for() {
    let adapter = scratch();
    let train =
        anyorder("train --method standard --template letters").path("--model", tiny("llama"));
    train.path("--data", questions()).path("--out", &adapter).succeeds();
    score("llama", &adapter).fails_with("so give `--method standard`");
    let sorted = score("llama", &adapter).words("--method sorted").succeeds();
    assert!(
        sorted.stdout.contains("letters template")
            && sorted.stderr.contains("trained for standard")
    );
}

#[test]
fn broken_and_missing_files_are_named() {
    score("llama", "./no/such/adapter").fails_with("./no/such/adapter: there is no such folder");
    score("llama", scratch().path()).fails_with("no adapter_config.json");
    let adapter = copy_of(&tiny("llama/adapter"));
    fs::write(adapter.path().join("adapter_model.safetensors"), "cut").unwrap();
    score("llama", &adapter).fails_with("adapter_model.safetensors is truncated");
    fs::write(adapter.path().join("anyorder.json"), r#"{"version": 3}"#).unwrap();
    score("llama", &adapter).fails_with("needs a newer anyorder");
}

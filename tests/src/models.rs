//! Model folders as they come, and as they break.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

fn score(model: impl AsRef<Path>) -> Anyorder {
    anyorder("score").path("--model", model).path("--data", questions())
}

#[test]
fn the_older_rope_fields_give_equal_scores() {
    let model = copy_of(&tiny("llama-unusual"));
    let config = model.path().join("config.json");
    let mut scaling = read_json(&config)["rope_parameters"].take();
    let theta = scaling.as_object_mut().unwrap().remove("rope_theta");
    edit_json(
        &config,
        json!({"rope_parameters": null, "rope_scaling": scaling, "rope_theta": theta}),
    );
    assert_eq!(score(&model).json(), score(tiny("llama-unusual")).json());
}

#[test]
fn a_tied_head_may_be_stored_and_the_body_prefix_may_be_absent() {
    let model = copy_of(&tiny("gpt2"));
    rename_tensors(&model.path().join("model.safetensors"), |name| {
        match name.trim_start_matches("transformer.") {
            "wte.weight" => vec!["wte.weight".into(), "lm_head.weight".into()],
            bare => vec![bare.into()],
        }
    });
    assert_eq!(score(&model).json(), score(tiny("gpt2")).json());
}

#[test]
fn a_head_with_values_of_its_own_is_not_tied() {
    let model = copy_of(&tiny("llama-unusual"));
    edit_json(&model.path().join("config.json"), json!({"tie_word_embeddings": true}));
    assert_eq!(score(&model).json(), score(tiny("llama-unusual")).json());
}

#[test]
fn the_index_is_followed_and_a_missing_shard_is_named() {
    let model = copy_of(&tiny("llama-unusual"));
    fs::copy(tiny("llama").join("model.safetensors"), model.path().join("model.safetensors"))
        .unwrap();
    assert_eq!(score(&model).json(), score(tiny("llama-unusual")).json());

    let index = model.path().join("model.safetensors.index.json");
    let shard = read_json(&index)["weight_map"]["lm_head.weight"].as_str().unwrap().to_owned();
    fs::remove_file(model.path().join(&shard)).unwrap();
    score(&model).fails_with(&format!("the shard {shard}, which is missing"));
    edit_json(&index, json!({"weight_map": {"lm_head.weight": "../model.safetensors"}}));
    score(&model).fails_with("outside the model's folder");
}

#[test]
fn configurations_that_cannot_be_run_are_refused() {
    let cases: [(Value, &str); 14] = [
        (json!({"model_type": "mamba"}), "model_type `mamba` is not supported"),
        (json!({"hidden_act": "relu"}), "hidden_act `relu`"),
        (json!({"rope_parameters": {"rope_type": "spiral"}}), "rope type `spiral`"),
        (json!({"rope_parameters": {"rope_type": "longrope"}}), "needs `short_factor`"),
        (
            json!({"model_type": "ministral", "layer_types": ["full_attention"]}),
            "1 items, for 2 layers",
        ),
        (
            json!({"model_type": "ministral", "layer_types": ["chunked_attention"]}),
            "chunked_attention",
        ),
        (
            json!({"model_type": "gemma2", "use_bidirectional_attention": true}),
            "use_bidirectional_attention",
        ),
        (json!({"model_type": "paligemma", "text_config": {}}), "model_type `paligemma`"),
        (json!({"quantization_config": {"bits": 4}}), "quantised"),
        (json!({"tie_word_embeddings": false}), "`lm_head.weight` is missing"),
        (json!({"num_attention_heads": 0}), "config.json: num_attention_heads: invalid value"),
        (json!({"num_key_value_heads": 3}), "cannot share"),
        (json!({"num_hidden_layers": 1}), "more than the 1 layers"),
        (json!({"intermediate_size": 50}), "has shape [48, 32], where the model needs [50, 32]"),
    ];
    for (change, cause) in cases {
        let model = copy_of(&tiny("llama"));
        edit_json(&model.path().join("config.json"), change);
        score(&model).fails_with(cause);
    }
}

#[test]
fn a_multimodal_checkpoint_loads_under_either_of_its_namings() {
    let model = copy_of(&tiny("gemma3-vision"));
    let (older, newer) = ("language_model.model.", "model.language_model.");
    rename_tensors(&model.path().join("model.safetensors"), |name| match name.starts_with(older) {
        true => vec![name.replace(older, newer)],
        false => vec![name.replace(newer, older)],
    });
    assert_ne!(files_in(model.path()), files_in(&tiny("gemma3-vision")));
    assert_eq!(score(&model).json(), score(tiny("gemma3-vision")).json());
}

/// transformers takes a Mistral that lists its layers for a Ministral.
#[test]
fn only_the_listed_layers_of_a_mistral_slide() {
    let with = |change| {
        let model = copy_of(&tiny("mistral"));
        edit_json(&model.path().join("config.json"), change);
        score(&model).json()
    };
    let unwindowed = with(json!({"sliding_window": null}));
    assert_eq!(with(json!({"layer_types": ["full_attention", "full_attention"]})), unwindowed);
    assert_ne!(with(json!({})), unwindowed);
}

#[test]
fn a_folders_name_reaches_the_terminal_inert() {
    let (folder, model) = (scratch(), copy_of(&tiny("llama")));
    let named = folder.path().join("a\x1b]0;title\x07b");
    fs::rename(&model, &named).unwrap();
    let (adapter, out) = (named.join("adapter"), named.join("results"));
    fs::rename(&adapter, named.join("\x1b[2J")).unwrap();
    let on_it = |words| anyorder(words).path("--model", &named).path("--data", questions());
    for command in [
        on_it("score").path("--adapter", named.join("\x1b[2J")),
        on_it("eval --method sbp --adapter none")
            .path("--adapter", named.join("\x1b[2J"))
            .path("--out", &out),
        on_it("fit pride").path("--out", named.join("\x1b[1J")),
        on_it("score").path("--fitted", named.join("\x1b[1J")),
        anyorder("report").arguments([&out]),
        anyorder("data").arguments([out.join("records.jsonl")]),
    ] {
        let ended = command.succeeds();
        assert!(!(ended.stdout + &ended.stderr).contains(['\x1b', '\x07']));
    }
}

#[test]
fn broken_and_missing_files_are_named() {
    let weights = fs::read(tiny("llama").join("model.safetensors")).unwrap();
    let mut poisoned = weights.clone();
    poisoned[weights.len() - 2..].fill(0xff);
    let cases: [(&str, Option<&[u8]>, &str); 9] = [
        (
            "model.safetensors",
            Some(&weights[..weights.len() / 2]),
            "model.safetensors is truncated",
        ),
        ("model.safetensors", Some(b""), "model.safetensors is truncated"),
        (
            "model.safetensors",
            Some(b"version https://git-lfs.github.com/spec/v1\n"),
            "Git LFS pointer",
        ),
        ("model.safetensors", Some(&poisoned), "not a finite number"),
        ("model.safetensors", None, "it has no model.safetensors"),
        ("config.json", Some(b"{"), "config.json: EOF"),
        ("config.json", None, "no config.json"),
        ("tokenizer.json", Some(b"<html>"), "tokenizer.json: expected value"),
        ("tokenizer.json", None, "no tokenizer.json"),
    ];
    for (name, content, cause) in cases {
        let model = copy_of(&tiny("llama"));
        let path = model.path().join(name);
        content
            .map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content))
            .unwrap();
        score(&model).fails_with(cause);
    }
    score("./no/such/model").fails_with("./no/such/model: there is no such folder");
}

//! Ways to fit a large model and to use several devices. None may change what is learned.

use std::fs;
use std::path::Path;

use safetensors::{Dtype, tensor::TensorView};
use serde_json::{Value, json};

use crate::support::*;

fn steps(model: &str, words: &str) -> Vec<Value> {
    // Batches of 3, 3 and 1, so that a replica also meets an empty share.
    let command = anyorder("train --batch 3 --holdout 0 --lr 0.01 --gradient-norms").words(words);
    command
        .path("--model", tiny(model))
        .path("--data", questions())
        .path("--out", scratch().path())
        .json()
}

#[test]
fn recomputation_changes_nothing_even_with_dropout() {
    for model in ["llama", "gpt2", "falcon"] {
        assert_eq!(steps(model, "--recompute"), steps(model, ""), "{model}");
    }
}

#[test]
fn small_passes_and_replicas_learn_what_one_pass_does() {
    let one = steps("llama", "--dropout 0");
    for words in ["--pass-tokens 1", "--replicas 2", "--replicas 3 --recompute"] {
        let divided = steps("llama", &format!("--dropout 0 {words}"));
        assert_close(&column(&divided, "loss"), &column(&one, "loss"), 1e-4, words);
        assert_gradient_norms(
            &divided[5]["gradient_norms"],
            &one[5]["gradient_norms"],
            1e-3,
            words,
        );
    }
}

/// A Llama with random bf16 weights, whose matrices all draw on one stretch of values.
fn write_llama(folder: &Path, [layers, hidden, inner, vocabulary]: [usize; 4]) {
    let mut shapes = vec![("model.norm".to_owned(), vec![hidden])];
    shapes.extend(
        ["model.embed_tokens", "lm_head"].map(|name| (name.into(), vec![vocabulary, hidden])),
    );
    for layer in 0..layers {
        let mut add = |name: &str, shape: &[usize]| {
            shapes.push((format!("model.layers.{layer}.{name}"), shape.to_vec()))
        };
        ["input", "post_attention"]
            .iter()
            .for_each(|norm| add(&format!("{norm}_layernorm"), &[hidden]));
        "qkvo".chars().for_each(|part| add(&format!("self_attn.{part}_proj"), &[hidden, hidden]));
        ["mlp.gate_proj", "mlp.up_proj"].iter().for_each(|name| add(name, &[inner, hidden]));
        add("mlp.down_proj", &[hidden, inner]);
    }
    let mut random = fastrand::Rng::with_seed(0);
    let mut value = |_| (((random.f32() - 0.5) * 0.06).to_bits() >> 16) as u16;
    let values = (0..hidden * inner.max(vocabulary)).map(&mut value).flat_map(u16::to_le_bytes);
    let (values, ones): (Vec<u8>, _) = (values.collect(), [0x80, 0x3f].repeat(hidden));
    let tensors = shapes.into_iter().map(|(name, shape)| {
        let bytes = if shape.len() == 1 { &ones } else { &values[..2 * shape[0] * shape[1]] };
        (name + ".weight", TensorView::new(Dtype::BF16, shape, bytes).unwrap())
    });
    safetensors::serialize_to_file(tensors, None, &folder.join("model.safetensors")).unwrap();
    let config = json!({
        "model_type": "llama", "num_hidden_layers": layers, "hidden_size": hidden,
        "intermediate_size": inner, "vocab_size": vocabulary, "num_attention_heads": hidden / 128,
        "max_position_embeddings": 4096, "tie_word_embeddings": false,
    });
    fs::write(folder.join("config.json"), config.to_string()).unwrap();
    fs::copy(tiny("llama/tokenizer.json"), folder.join("tokenizer.json")).unwrap();
}

/// Steps of the paper's recipe, on questions close to its limit of 256 tokens.
fn train_random_llama(shape: [usize; 4], words: &str) {
    let (model, mut rows) = (scratch(), sums(8));
    write_llama(model.path(), shape);
    for row in &mut rows {
        row["question"] = format!("{}{}", row["question"], "~".repeat(180)).into();
    }
    let train = anyorder("train --recipe paper --epochs 1 --recompute").words(words);
    let steps = train
        .path("--model", &model)
        .path("--data", file_of(&rows).path())
        .path("--out", scratch().path())
        .json();
    assert!(steps.len() == 2 && steps[1]["gradient_norm"].as_f64() > Some(0.0), "{steps:?}");
}

#[test]
fn a_small_model_of_the_papers_kind_trains() {
    train_random_llama([2, 128, 344, 320], "");
}

#[test]
#[ignore = "needs a CUDA card of 80 GB, and 14 GB of disk"]
fn a_model_of_the_papers_size_trains_on_one_card() {
    train_random_llama([32, 4096, 11_008, 32_000], "--device cuda --precision bf16");
}

//! Ways to fit a large model and to use several devices. None may change what is learned.

use serde_json::Value;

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

fn check_against_one_pass(divisions: &[&str]) {
    let one = steps("llama", "--dropout 0");
    for words in divisions {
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

#[test]
fn small_passes_and_replicas_learn_what_one_pass_does() {
    check_against_one_pass(&["--pass-tokens 1", "--replicas 2", "--replicas 3 --recompute"]);
}

#[test]
#[cfg_attr(not(has_wgpu), ignore = "needs the `wgpu` feature")]
fn replicas_on_wgpu_learn_what_one_pass_does() {
    check_against_one_pass(&["--replicas 2 --device wgpu"]);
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

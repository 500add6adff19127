//! `vote` and `cyclic`, against `standard` run on each order.

use anyorder_shared::Permutation;
use serde_json::{Value, json};

use crate::support::*;

fn score(options: &[&str], words: &str) -> Value {
    let command = anyorder("score Which?").arguments(options).words(words);
    command.path("--model", tiny("llama")).json().remove(0)
}

#[test]
fn it_is_the_mean_probability_over_all_orders() {
    for (options, template) in [
        (["the Moon", "the Sun", "Mars"], "--template list"),
        (["the Moon", "the Sun", "Mars"], "--template letters"),
        (["twin", "other", "twin"], "--template letters"),
    ] {
        let mut means = [0.0; 3];
        for order in Permutation::all(3) {
            let row = score(&order.arrange(&options), &format!("--method standard {template}"));
            let probabilities = order.restore(row["probabilities"].as_array().unwrap());
            for (mean, probability) in means.iter_mut().zip(probabilities) {
                *mean += probability.as_f64().unwrap() / 6.0;
            }
        }
        let vote = score(&options, &format!("--method vote {template}"));
        assert_close(&vote["probabilities"], &json!(means), 1e-12, template);
        assert_close(&vote["scores"], &json!(means.map(f64::ln)), 1e-12, template);
    }
}

#[test]
fn cyclic_is_the_mean_probability_over_the_rotations() {
    let mut options = ["the Moon", "the Sun", "Mars", "Venus"];
    let mut means = [0.0; 4];
    for turns in 0..4 {
        let row = score(&options, "--method standard");
        for slot in 0..4 {
            means[(slot + turns) % 4] += row["probabilities"][slot].as_f64().unwrap() / 4.0;
        }
        options.rotate_left(1);
    }
    assert_close(
        &score(&options, "--method cyclic")["probabilities"],
        &json!(means),
        1e-12,
        "cyclic",
    );
}

#[test]
fn beyond_six_options_it_takes_a_seeded_sample_that_no_order_changes() {
    let mut options = ["1", "7", "3", "5", "4", "6", "2"];
    let first = score(&options, "--method vote")["scores"].take();
    assert_ne!(score(&options, "--method vote --seed 1")["scores"], first);
    options.reverse();
    let mut reversed = score(&options, "--method vote --keep-order")["scores"].take();
    reversed.as_array_mut().unwrap().reverse();
    assert_eq!(reversed, first);
}

#[test]
fn it_cannot_be_trained() {
    anyorder("train --method vote")
        .path("--model", tiny("llama"))
        .path("--data", questions())
        .path("--out", scratch().path())
        .fails_with("train with `--method standard`");
}

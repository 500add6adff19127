//! Tiny random models against transformers and PEFT. scripts/make_fixtures.py made the expected values.

use crate::support::*;

fn check_scores(device: &str, model: &str, variant: &str, prompting: &str, tolerance: f64) {
    let (method, template) = prompting.split_once(' ').unwrap();
    let mut command =
        anyorder(&format!("score --device {device} --method {method} --template {template}"));
    if variant == "adapted" {
        command = command.path("--adapter", tiny(model).join("adapter"));
    }
    let rows = command.path("--model", tiny(model)).path("--data", questions()).json();
    let what = format!("{device}, {model}, {variant}, {prompting}");
    assert_close(&column(&rows, "scores"), &expected(model)[variant][prompting], tolerance, &what);
}

fn check_training(device: &str, model: &str, loss: &str, share: f64) {
    check_steps(
        device,
        model,
        &format!("--loss {loss}"),
        &expected(model)["training"][loss],
        share,
    );
}

/// A dozen steps cover the loss, its gradient, clipping, AdamW and the schedule.
pub fn check_steps(
    device: &str,
    model: &str,
    words: &str,
    expected: &serde_json::Value,
    share: f64,
) {
    let (lr, epochs) = (&expected["lr"], expected["losses"].as_array().unwrap().len());
    let out = scratch();
    let steps = anyorder(&format!("train --device {device} {words} --lr {lr} --epochs {epochs}"))
        .words("--dropout 0 --holdout 0 --gradient-norms")
        .path("--model", tiny(model))
        .path("--adapter", tiny(model).join("adapter"))
        .path("--data", questions())
        .path("--out", &out)
        .json();
    let what = format!("{device}, {model}, {words}");
    assert_gradient_norms(&steps[0]["gradient_norms"], &expected["gradient_norms"], share, &what);
    assert_close(
        &column(&steps, "loss"),
        &expected["losses"],
        share * expected["losses"][0].as_f64().unwrap(),
        &what,
    );
}

#[test]
fn scores_on_the_cpu() {
    for model in TINY_MODELS {
        for variant in ["base", "adapted"] {
            for prompting in expected(model)[variant].as_object().unwrap().keys() {
                check_scores("cpu", model, variant, prompting, 1e-4);
            }
        }
    }
}

#[test]
fn training_on_the_cpu() {
    for model in TINY_MODELS {
        for loss in ["margin", "answer", "softmax"] {
            check_training("cpu", model, loss, 1e-3);
        }
    }
}

fn check_gpu(device: &str, score_tolerance: f64, gradient_share: f64) {
    // Between them, these have every operation.
    for model in ["llama", "llama-unusual", "gpt2", "qwen3", "falcon-grouped"]
        .into_iter()
        .chain(["mistral", "gemma2", "gemma3", "phi3", "olmo2", "smollm3"])
    {
        check_scores(device, model, "adapted", "sbp list", score_tolerance);
        check_training(device, model, "softmax", gradient_share);
    }
    ["llama", "gemma2", "phi3"]
        .iter()
        .for_each(|model| crate::text::check_generation(device, model));
    // TF32 can tip a ranking or a threshold, after which no tolerance holds.
    if device == "wgpu" {
        crate::remedies::check_layouts(device, score_tolerance);
        crate::remedies::check_unibias(device, score_tolerance);
    }

    // A tree of orders, with more readers than the head takes at once.
    let [on_gpu, on_cpu] = [device, "cpu"].map(|device| {
        let vote = anyorder(&format!(
            "score Which? one two three four five --method vote --device {device}"
        ));
        column(&vote.path("--model", tiny("llama")).json(), "sums")
    });
    assert_close(&on_gpu, &on_cpu, score_tolerance, device);
}

/// Runs on a software adapter where there is no GPU.
#[test]
#[cfg_attr(not(has_wgpu), ignore = "needs the `wgpu` feature")]
fn scores_and_training_on_wgpu() {
    check_gpu("wgpu", 1e-4, 1e-3);
}

/// CUDA may multiply in TF32, which has 10 bits of mantissa.
#[test]
#[ignore = "needs a CUDA card"]
fn scores_and_training_on_cuda() {
    check_gpu("cuda", 3e-2, 3e-2);
}

#[test]
#[cfg_attr(not(has_wgpu), ignore = "needs the `wgpu` feature")]
fn a_sound_gpu_proves_itself_once() {
    let cache = scratch();
    let run = |words| anyorder(words).variable("XDG_CACHE_HOME", cache.path());
    let wgpu = run("devices --check").json().remove(1);
    assert_eq!(wgpu["check"]["passed"], true, "{wgpu}");
    assert!(wgpu["check"]["gradient_gap"].as_f64() > Some(0.0), "{wgpu}");
    let score = run("score q a b --device wgpu").path("--model", tiny("llama"));
    assert!(!score.succeeds().stderr.contains("Checking"));
}

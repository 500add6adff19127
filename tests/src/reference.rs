//! The real models against the reference material, and the bundled adapter against its targets.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

const SETTINGS: [(&str, &str); 5] = [
    ("standard", "--method standard"),
    ("sbp", "--method sbp"),
    ("cloze", "--method cloze"),
    ("letters", "--method standard --template letters"),
    ("sbp_paper", "--method sbp --template paper"),
];

fn check_scores(file: &Path, settings: &[(&str, &str)], with_model: impl Fn(Anyorder) -> Anyorder) {
    let reference = read_json_lines(file);
    for (name, options) in settings {
        let rows = with_model(anyorder("score")).words(options).path("--data", file).json();
        for (ours, theirs) in [("scores", "mean"), ("sums", "sum")] {
            let expected = reference.iter().map(|row| row[name][theirs].clone()).collect();
            assert_close(&column(&rows, ours), &expected, 1e-3, &format!("{name} {ours}"));
        }
    }
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn smollm2_scores() {
    let material = reference_material();
    let file = material.join("reference/SmolLM2-135M-Instruct.jsonl");
    check_scores(&file, &SETTINGS, |command| command.path("--model", SMOL));
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn gpt2_scores() {
    let material = reference_material();
    check_scores(&material.join("reference/gpt2.jsonl"), &SETTINGS, |command| {
        command.path("--model", GPT2)
    });
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn adapter_scores() {
    let material = reference_material();
    let adapter = material.join("reference/adapter");
    check_scores(&adapter.join("scores.jsonl"), &SETTINGS[..2], |command| {
        command.path("--adapter", &adapter)
    });
}

fn check_margin_step(device: &str, share: f64) {
    let adapter = reference_material().join("reference/adapter");
    let expected = read_json(&adapter.join("margin_step.json"));
    let folder = scratch();
    let data = file_of(&read_json_lines(&adapter.join("scores.jsonl"))[..4]);

    let steps = anyorder(&format!(
        "train --device {device} --loss margin --dropout 0 --epochs 1 --gradient-norms"
    ))
    .path("--adapter", &adapter)
    .path("--data", &data)
    .path("--out", folder.path().join(device))
    .json();
    assert_close(
        &steps[0]["loss"],
        &expected["loss"],
        share * expected["loss"].as_f64().unwrap(),
        device,
    );
    assert_gradient_norms(&steps[0]["gradient_norms"], &expected["gradient_norms"], share, device);
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn margin_step() {
    check_margin_step("cpu", 0.01);
}

#[test]
#[ignore = "needs a GPU that wgpu can use, and the reference material"]
fn margin_step_on_wgpu() {
    check_margin_step("wgpu", 0.03);
}

#[test]
#[ignore = "needs a CUDA card, and the reference material"]
fn margin_step_on_cuda() {
    check_margin_step("cuda", 0.03);
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn perplexity_of_wikitext() {
    let material = reference_material();
    let text = fs::read_to_string(material.join("data/wikitext/wiki.test.raw")).unwrap();
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).take(20).collect();
    let file = file_of(&[]);
    fs::write(&file, lines.join("\n")).unwrap();
    for (model, perplexity, tokens) in [(SMOL, 35.477, 1867), (GPT2, 55.393, 1677)] {
        let ours = anyorder("perplexity").arguments([file.path()]).path("--model", model).json();
        assert_perplexity(
            &ours[0],
            &json!({"perplexity": perplexity, "tokens": tokens}),
            1e-3,
            model,
        );
    }
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn gpt2_writes_what_it_wrote_for_the_authors_of_sbp() {
    let material = reference_material();
    let rows = read_json_lines(&material.join("data/formats/sbp/gpt2_generations.jsonl"));
    assert_eq!(rows.len(), 3);
    let settings =
        [("dependent", "standard"), ("dependent_rev", "standard"), ("independent", "sbp")];
    for (row, (field, method)) in rows.iter().flat_map(|row| settings.map(|setting| (row, setting)))
    {
        let theirs = &row[format!("output_order_{field}")];
        let generate = anyorder("generate --max-tokens 10 --method").words(method);
        let ours = generate.arguments(theirs["prompt"].as_str()).path("--model", GPT2).json();
        // Their decoder drops the space before a full stop.
        assert_eq!(ours[0]["text"].as_str().unwrap().replace(" .", "."), theirs["text_output"]);
    }
}

#[test]
fn smollm2_is_invariant_under_sbp_and_not_under_standard() {
    let spread = |options: &str| {
        crate::invariance::spread_across_orders(
            &["ice", "steam", "a rock"],
            anyorder("score").words(options),
        )
    };
    assert_eq!(spread("--method sbp"), 0.0);
    assert!(spread("--method sbp --keep-order") <= 1e-4);
    assert!(spread("--method standard") > 1e-4);
}

/// The bundled adapter's accuracy on a file of the public data, or on a sample of it.
fn accuracy(file: &Path, options: &str) -> f64 {
    let rows = anyorder("score").words(options).path("--data", file).json();
    let text =
        |row: &Value, field: &str| row["options"][row[field].as_u64().unwrap() as usize].clone();
    rows.iter().filter(|row| text(row, "choice") == text(row, "answer")).count() as f64
        / rows.len() as f64
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn the_bundled_adapter_is_far_better_than_none() {
    let material = reference_material();
    let file = material.join("data/arc/ARC-Easy-Dev.jsonl");
    assert!(accuracy(&file, "--limit 100") > accuracy(&file, "--limit 100 --adapter none") + 0.2);
}

#[test]
#[ignore = "scores 4,769 questions twice; run it when a bundled adapter changes"]
fn the_bundled_adapters_meet_their_targets() {
    let material = reference_material();
    let targets = [
        ("arc/ARC-Challenge-Test", [0.46, 0.58]),
        ("arc/ARC-Easy-Test", [0.73, 0.80]),
        ("csqa/dev_rand_split", [0.63, 0.71]),
    ];
    let models = ["", "--model HuggingFaceTB/SmolLM2-360M-Instruct --adapter bundled"];
    for (name, targets) in targets {
        for (model, target) in models.into_iter().zip(targets) {
            let reached = accuracy(&material.join(format!("data/{name}.jsonl")), model);
            println!("{name} {model}: {reached:.4}");
            assert!(reached >= target, "{name} {model}: {reached}");
        }
    }
}

//! The page that `serve` offers, against the native scores and the reference material.

use std::path::Path;

use serde_json::json;

use super::*;
use crate::support::page::panel;

async fn check_tiny_model(page: &Page, model: &str) {
    const STANDARD: &str = "score --method standard";
    page.enter("Which is <b>café</b>?", &["猫", "a  cup of ☕", "<|endoftext|>"]).await;
    let standard = check_panel(page, 1, on(model, STANDARD), 1e-4).await;
    let sbp = check_panel(page, 2, adapted(model, "score"), 1e-4).await;
    assert_eq!(standard["options"], json!(["猫", "a  cup of ☕", "<|endoftext|>"]));
    page.wait_for_text(&format!("{} .bars .source", panel(1)), "one pass of").await;

    page.click("#reverse").await;
    let after = check_panel(page, 1, on(model, STANDARD), 1e-4).await;
    assert!(largest_gap(&reversed(&after["scores"]), &standard["scores"]) > 1e-2);
    assert_eq!(reversed(&page.result(2).await["scores"]), sbp["scores"]);
    page.wait_for_text(&format!("{} .bars .source", panel(2)), "no new pass").await;

    page.click("#keep-order").await;
    page.choose(&format!("{} .adapter", panel(1)), "adapter").await;
    check_panel(page, 1, adapted(model, STANDARD), 1e-4).await;
    page.click("#reverse").await;
    assert_close(&page.result(2).await["scores"], &sbp["scores"], 1e-4, "unsorted");
}

#[tokio::test]
async fn tiny_models_through_webgpu() {
    for model in ["llama-unusual", "gpt2"] {
        let page = Page::serving(adapted(model, "serve"), "?device=webgpu").await;
        check_tiny_model(&page, model).await;
        let status = page.status().await;
        assert!(status.ends_with("is running on WebGPU"), "{status}");
    }
}

#[tokio::test]
async fn a_software_adapter_is_passed_over_for_wasm() {
    let page = Page::serving(adapted("llama", "serve"), "").await;
    let status = page.status().await;
    assert!(
        status.contains("on the CPU, because this browser's WebGPU has no real GPU"),
        "{status}"
    );
    check_tiny_model(&page, "llama").await;
}

#[tokio::test]
async fn a_selector_chooses_the_order_that_it_does_natively() {
    let adapter = tiny("llama").join("adapter");
    let words = format!("ember --template letters --adapter {}", adapter.display());
    let selector = fit(&words, &tiny("llama"), &sums(8));
    let with_selector = |command| on("llama", command).path("--fitted", &selector);
    for query in ["?device=cpu", "?device=webgpu"] {
        let page = Page::serving(with_selector("serve"), query).await;
        page.enter("q", &["the Moon", "b", "☕", "Mars"]).await;
        let first = check_panel(&page, 3, with_selector("score"), 1e-4).await;
        let order = page.text(".order").await;
        page.click("#keep-order").await;
        page.click("#reverse").await;
        assert_eq!(reversed(&page.result(3).await["scores"]), first["scores"]);
        assert_eq!(page.text(".order").await, order);
    }
}

async fn check_reference(page: &Page, file: &Path) {
    for row in read_json_lines(file) {
        page.enter(row["question"].as_str().unwrap(), &texts(&row["options"])).await;
        for (panel, method) in [(1, "standard"), (2, "sbp")] {
            assert_close(&page.result(panel).await["scores"], &row[method]["mean"], 1e-3, method);
        }
    }
}

#[tokio::test]
async fn smollm2_and_the_adapter_match_the_reference() {
    let Some(material) = reference_material() else { return };
    let example = file_of(&sums(1));
    let serve = anyorder("serve").path("--model", SMOL).path("--examples", &example);
    let page = Page::serving(serve.path("--adapter", material.join("reference/adapter")), "").await;
    page.choose(&format!("{} .adapter", panel(1)), "adapter").await;
    check_reference(&page, &material.join("reference/adapter/scores.jsonl")).await;
    for number in [1, 2] {
        page.choose(&format!("{} .adapter", panel(number)), "no adapter").await;
    }
    check_reference(&page, &material.join("reference/SmolLM2-135M-Instruct.jsonl")).await;
}

#[tokio::test]
async fn gpt2_matches_the_reference() {
    let Some(material) = reference_material() else { return };
    let example = file_of(&sums(1));
    let page =
        Page::serving(anyorder("serve").path("--model", GPT2).path("--examples", &example), "")
            .await;
    check_reference(&page, &material.join("reference/gpt2.jsonl")).await;
}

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

/// `olmo2` also has a look-ahead in its tokenizer's pattern.
#[tokio::test]
async fn each_later_family_gives_transformers_scores_on_both_devices() {
    let row = &read_json_lines(&questions())[0];
    for model in ["mistral", "gemma2", "gemma3", "gemma3-vision", "phi3", "olmo2", "smollm3"] {
        for (device, name) in [("cpu", "the CPU"), ("webgpu", "WebGPU")] {
            let page = Page::serving(adapted(model, "serve"), &format!("?device={device}")).await;
            page.enter(row["question"].as_str().unwrap(), &texts(&row["options"])).await;
            let wanted = &expected(model)["adapted"]["sbp list"][0];
            assert_close(
                &page.result(2).await["scores"],
                wanted,
                1e-4,
                &format!("{model}, {device}"),
            );
            page.enter("Which   is\u{a0}it?", &["猫", "a   cup of ☕", "é"]).await;
            check_panel(&page, 2, adapted(model, "score"), 1e-4).await;
            assert!(page.status().await.contains(name), "{model}, {device}");
        }
    }
}

#[tokio::test]
#[cfg_attr(not(has_python), ignore = "needs ANYORDER_PYTHON, which scripts/test sets")]
async fn the_main_job_with_llama_2s_tokenizer_agrees_with_peft_on_the_whole_text() {
    let (folder, rows) = (scratch(), read_json_lines(&questions()));
    let [adapter, results] = ["tuned", "results"].map(|name| folder.path().join(name));
    let on_the_data = |words| on("llama2", words).path("--data", questions());
    on_the_data("train --lr 0.01 --batch 2 --holdout 0").path("--out", &adapter).succeeds();
    let theirs = transformers_scores(&tiny("llama2"), &adapter);
    assert!(largest_gap(&theirs, &expected("llama2")["base"]["sbp list"]) > 0.1);

    on_the_data("eval --method sbp").path("--adapter", &adapter).path("--out", &results).succeeds();
    let records = read_json_lines(&results.join("records.jsonl"));
    let recorded = records.iter().map(|record| record["results"]["sbp"]["scores"].clone());
    assert_close(&recorded.collect(), &theirs, 1e-3, "eval");

    let host =
        Host::of(on("llama2", "share").path("--adapter", &adapter).path("--results", &results));
    let page = playground(&host, "").await;
    page.run_live().await;
    for (row, theirs) in rows.iter().zip(theirs.as_array().unwrap()) {
        page.enter(row["question"].as_str().unwrap(), &texts(&row["options"])).await;
        assert_close(&page.result(2).await["scores"], theirs, 1e-3, "Chromium");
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
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
async fn smollm2_and_the_adapter_match_the_reference() {
    let material = reference_material();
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
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
async fn gpt2_matches_the_reference() {
    let material = reference_material();
    let example = file_of(&sums(1));
    let page =
        Page::serving(anyorder("serve").path("--model", GPT2).path("--examples", &example), "")
            .await;
    check_reference(&page, &material.join("reference/gpt2.jsonl")).await;
}

//! The page in headless Chromium, against the native scores and the reference material.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::page::Page;
use crate::support::*;

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

/// Checks a panel against `anyorder score` on the options as the page shows them, and returns it.
async fn check_panel(
    page: &Page,
    method: &str,
    question: &str,
    score: Anyorder,
    tolerance: f64,
) -> Value {
    let shown = page.result(method).await;
    let native = &score
        .words("--method")
        .arguments([method, question])
        .arguments(texts(&shown["options"]))
        .json()[0];
    assert_close(&shown["scores"], &native["scores"], tolerance, method);
    assert_eq!(shown["choice"], native["options"][native["choice"].as_u64().unwrap() as usize]);
    shown
}

fn reversed(list: &Value) -> Value {
    list.as_array().unwrap().iter().rev().cloned().collect()
}

async fn open_tiny(model: &str, query: &str) -> Page {
    Page::open(
        anyorder("serve")
            .path("--model", tiny(model))
            .path("--adapter", tiny(model).join("adapter")),
        query,
    )
    .await
}

async fn check_tiny_model(page: &Page, model: &str) {
    const QUESTION: &str = "Which is <b>café</b>?";
    let base = || anyorder("score").path("--model", tiny(model));
    let adapted = || base().path("--adapter", tiny(model).join("adapter"));
    page.enter(QUESTION, &["猫", "a  cup of ☕", "<|endoftext|>"]).await;
    let standard = check_panel(page, "standard", QUESTION, base(), 1e-4).await;
    let sbp = check_panel(page, "sbp", QUESTION, adapted(), 1e-4).await;
    assert_eq!(standard["options"], json!(["猫", "a  cup of ☕", "<|endoftext|>"]));
    assert_eq!(
        json!([standard["adapter"], sbp["adapter"]]),
        json!(["none", tiny(model).join("adapter")])
    );

    page.click("#reverse").await;
    let after = check_panel(page, "standard", QUESTION, base(), 1e-4).await;
    assert!(largest_gap(&reversed(&after["scores"]), &standard["scores"]) > 1e-2);
    assert_eq!(reversed(&page.result("sbp").await["scores"]), sbp["scores"]);
    assert!(page.text("#standard .time").await.ends_with(" ms"));
    assert!(page.text("#sbp .time").await.starts_with("No new pass"));

    page.click("#keep-order").await;
    page.click("#standard option[value=adapter]").await;
    check_panel(page, "standard", QUESTION, adapted(), 1e-4).await;
    page.click("#reverse").await;
    assert_close(&page.result("sbp").await["scores"], &sbp["scores"], 1e-4, "unsorted");
    assert!(page.text("#sbp .time").await.ends_with(" ms"));
}

#[tokio::test]
async fn tiny_models_through_webgpu() {
    for model in ["llama-unusual", "gpt2"] {
        let page = open_tiny(model, "?device=webgpu").await;
        check_tiny_model(&page, model).await;
        let status = page.status().await;
        assert!(status.ends_with("is running on WebGPU"), "{status}");
    }
}

#[tokio::test]
async fn a_software_adapter_is_passed_over_for_wasm() {
    let page = open_tiny("llama", "").await;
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
    let with_selector =
        |command| anyorder(command).path("--model", tiny("llama")).path("--fitted", &selector);
    for query in ["?device=cpu", "?device=webgpu"] {
        let page = Page::open(with_selector("serve"), query).await;
        page.enter("q", &["the Moon", "b", "☕", "Mars"]).await;
        let first = check_panel(&page, "ember", "q", with_selector("score"), 1e-4).await;
        let order = page.text("#ember .order").await;
        page.click("#keep-order").await;
        page.click("#reverse").await;
        assert_eq!(reversed(&page.result("ember").await["scores"]), first["scores"]);
        assert_eq!(page.text("#ember .order").await, order);
    }
}

#[tokio::test]
async fn a_refused_shader_sends_the_page_to_the_cpu() {
    const SABOTAGE: &str = "
        const create = GPUDevice.prototype.createShaderModule;
        GPUDevice.prototype.createShaderModule = function (module) {
          return create.call(this, {code: module.code.replace('fn swiglu', 'broken')});
        };";
    let site = scratch();
    for entry in fs::read_dir(checkout().join("web/dist")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), site.path().join(entry.file_name())).unwrap();
    }
    let loader = site.path().join("worker_loader.js");
    fs::write(&loader, SABOTAGE.to_owned() + &fs::read_to_string(&loader).unwrap()).unwrap();

    let model = |command| anyorder(command).path("--model", tiny("llama"));
    let page = Page::open_site(model("serve"), site.path(), "?device=webgpu").await;
    let failure = page.text("#status[data-state=cpu]").await;
    assert!(failure.contains("WebGPU failed"), "{failure}");
    page.enter("q", &["a", "b"]).await;
    check_panel(&page, "sbp", "q", model("score"), 1e-4).await;
}

#[tokio::test]
async fn options_move_by_button_and_by_dragging() {
    let page = open_tiny("llama", "").await;
    page.enter("q", &["a", "b", "c"]).await;
    page.click(".entries li:nth-child(1) .down").await;
    assert_eq!(page.result("sbp").await["options"], json!(["b", "a", "c"]));
    page.run(
        "const rows = document.querySelectorAll('.entries li');
         const send = (target, type) => target.dispatchEvent(new DragEvent(type, {bubbles: true}));
         send(rows[2].querySelector('.handle'), 'dragstart');
         send(rows[0], 'drop');",
    )
    .await;
    assert_eq!(page.result("sbp").await["options"], json!(["c", "b", "a"]));
    page.click("#shuffle").await;
    assert_ne!(page.result("sbp").await["options"], json!(["c", "b", "a"]));
}

#[tokio::test]
async fn a_question_that_cannot_be_asked_is_explained_and_the_page_goes_on() {
    let page = open_tiny("llama", "").await;
    page.enter("q", &["only"]).await;
    assert!(page.text("#sbp .refusal").await.contains("at least two options"));
    page.enter(&"~".repeat(300), &["a", "b"]).await;
    assert!(page.text("#sbp .refusal").await.contains("the limit for this model is 256"));
    page.enter("q", &["a", "b"]).await;
    check_panel(&page, "standard", "q", anyorder("score").path("--model", tiny("llama")), 1e-4)
        .await;
}

#[tokio::test]
async fn the_demo_flips_under_standard_and_holds_under_sbp() {
    let page = Page::open(anyorder("serve"), "").await;
    let question = page.find("#question").await.prop("value").await.unwrap().unwrap();
    let mut rounds = Vec::new();
    for _ in 0..2 {
        let standard =
            check_panel(&page, "standard", &question, anyorder("score --adapter none"), 1e-3).await;
        rounds
            .push((standard, check_panel(&page, "sbp", &question, anyorder("score"), 1e-3).await));
        page.click("#reverse").await;
    }
    assert_ne!(rounds[0].0["choice"], rounds[1].0["choice"]);
    assert_eq!(rounds[0].1["scores"], reversed(&rounds[1].1["scores"]));
    assert_eq!(rounds[0].1["adapter"], "bundled");
    check_panel(&page, "ember", &question, anyorder("score"), 1e-3).await;
    assert!(page.text("#standard .verdict").await.starts_with("2 different answers in 2 orders"));
    assert!(page.text("#sbp .verdict").await.ends_with("The scores are identical."));
}

async fn check_reference(page: &Page, file: &Path) {
    for row in read_json_lines(file) {
        page.enter(row["question"].as_str().unwrap(), &texts(&row["options"])).await;
        for method in ["standard", "sbp"] {
            assert_close(&page.result(method).await["scores"], &row[method]["mean"], 1e-3, method);
        }
    }
}

#[tokio::test]
async fn smollm2_and_the_adapter_match_the_reference() {
    let Some(material) = reference_material() else { return };
    let page =
        Page::open(anyorder("serve").path("--adapter", material.join("reference/adapter")), "")
            .await;
    page.click("#standard option[value=adapter]").await;
    check_reference(&page, &material.join("reference/adapter/scores.jsonl")).await;
    for panel in ["standard", "sbp"] {
        page.click(&format!("#{panel} option[value=none]")).await;
    }
    check_reference(&page, &material.join("reference/SmolLM2-135M-Instruct.jsonl")).await;
}

#[tokio::test]
async fn gpt2_matches_the_reference() {
    let Some(material) = reference_material() else { return };
    let page = Page::open(anyorder("serve").path("--model", GPT2), "").await;
    check_reference(&page, &material.join("reference/gpt2.jsonl")).await;
}

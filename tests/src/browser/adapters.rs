//! The visitor's own adapters.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::mock_hub::MockHub;

const NAMES: &str = "#adapters .own input";

#[tokio::test]
async fn an_adapter_for_another_model_is_refused_before_the_model_is_fetched() {
    let (trained, other) = (scratch(), copy_of(&tiny("llama")));
    on("llama", "train --holdout 0").rows("--data", &sums(2)).path("--out", &trained).succeeds();
    // This model has the same shapes, and other weights.
    let weights = other.path().join("model.safetensors");
    let mut bytes = fs::read(&weights).unwrap();
    let last = bytes.len() - 4;
    bytes[last] ^= 1;
    fs::write(weights, bytes).unwrap();

    let host = Host::of(anyorder("share").path("--model", &other));
    let page = Page::open(&(host.url.clone() + "#view=models")).await;
    page.give_files("#adapter-files", &peft_files("llama")[..1]).await;
    page.wait_for_text("#adapter-outcome", "adapter_model.safetensors is not among these files")
        .await;
    page.give_files("#adapter-files", &peft_files("gpt2")).await;
    page.wait_for_text("#adapter-outcome", "the adapter does not fit this model").await;
    page.give_files("#adapter-folder", &[trained.path().into()]).await;
    page.wait_for_text("#adapter-outcome", "this model's weights are different").await;
    assert_eq!((page.texts(NAMES).await.len(), host.requests_for_weights().len()), (0, 0));
}

#[tokio::test]
async fn a_dropped_folder_is_renamed_outlives_a_switch_and_a_reload_and_is_removed() {
    let (hub, folder) = (MockHub::serving(tiny("gpt2")), scratch());
    let tuned = folder.path().join("tuned");
    on("llama", "train --lr 0.05 --holdout 0")
        .rows("--data", &sums(4))
        .path("--out", &tuned)
        .succeeds();
    fs::rename(copy_of(&tiny("gpt2/adapter")).keep(), tuned.join("checkpoint-1")).unwrap();
    let host = Host::of(on("llama", "share").path("--hub", &hub.endpoint));
    let page = Page::open(&(host.url.clone() + "#view=models")).await;
    page.run_live().await;

    page.find(".drop").await;
    let centre = page.run("const box = document.querySelector('.drop').getBoundingClientRect(); return [box.x + 20, box.y + 20]").await;
    for kind in ["dragEnter", "dragOver", "drop"] {
        let data = json!({"items": [], "files": [tuned], "dragOperationsMask": 1});
        page.devtools(
            "Input.dispatchDragEvent",
            json!({"type": kind, "x": centre[0], "y": centre[1], "data": data}),
        );
    }
    page.wait_for_text(NAMES, "tuned").await;
    page.find(NAMES).await.send_keys("-2\u{e007}").await.unwrap();
    page.wait_for("location.hash.includes('adapter=tuned-2')").await;

    page.client.refresh().await.unwrap();
    page.wait_for_text(NAMES, "tuned-2").await;
    page.click("#to-playground").await;
    check_panel(&page, 3, on("llama", "score").path("--adapter", &tuned), 1e-4).await;

    page.click("#to-models").await;
    page.type_in("#hub-model", "test/tiny").await;
    page.click("#look-up").await;
    page.wait_for_text("#adapters .own", "for llama").await;
    page.click("#own-model").await;
    page.status().await;
    follow(&page, "view=playground&method=sbp&adapter=tuned-2").await;
    page.wait_for_text(".conditions", "tuned-2").await;
    check_panel(&page, 1, on("llama", "score").path("--adapter", &tuned), 1e-4).await;

    // Another adapter under the same name must not get the first one's scores.
    page.click("#to-models").await;
    page.click("#adapters .remove").await;
    page.wait_for("!document.querySelector('#adapters .own')").await;
    let namesake = folder.path().join("tuned-2");
    fs::rename(copy_of(&tiny("llama/adapter")).keep(), &namesake).unwrap();
    page.give_files("#adapter-folder", &[namesake]).await;
    page.wait_for_text(NAMES, "tuned-2").await;
    page.click("#to-playground").await;
    check_panel(&page, 3, adapted("llama", "score"), 1e-4).await;
    page.click("#to-models").await;
    page.client.refresh().await.unwrap();
    page.find(NAMES).await;
    assert_eq!(page.texts(NAMES).await, ["tuned-2"]);
}

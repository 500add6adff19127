//! A researcher's walk: from a run to a link, and other models and adapters.

use anyorder_shared::{Method, RunSpec};
use serde_json::json;

use super::*;
use crate::support::mock_hub::MockHub;
use crate::support::page::panel;

#[tokio::test]
async fn dropped_adapters_run_over_one_download_which_can_be_cleared() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&(host.url.clone() + "#view=models")).await;
    page.run_live().await;
    page.give_files("#adapter-files", &peft_files("llama")).await;
    page.wait_for_text("#adapters input", "my-adapter").await;
    page.click("#to-playground").await;
    check_panel(&page, 3, adapted("llama", "score"), 1e-4).await;
    page.choose(&format!("{} .adapter", panel(3)), "no adapter").await;
    check_panel(&page, 3, on("llama", "score"), 1e-4).await;

    page.click("#to-models").await;
    page.client.refresh().await.unwrap();
    page.status().await;
    assert_eq!(host.requests_for_weights().len(), 1);
    page.wait_for_text("#stored", "llama: 0.1 MB").await;
    page.find("#offline[data-state=kept]").await;
    page.click("#clear:enabled").await;
    page.wait_for_text("#stored", "No download is stored").await;
    page.client.refresh().await.unwrap();
    page.run_live().await;
    assert_eq!(host.requests_for_weights().len(), 2);
}

#[tokio::test]
async fn a_site_can_leave_its_weights_on_the_hub() {
    let (hub, home) = (MockHub::serving(tiny("llama")), scratch());
    let share = anyorder("share --model test/tiny --weights hub --hub").arguments([&hub.endpoint]);
    let host =
        Host::of(share.variable("HF_ENDPOINT", &hub.endpoint).variable("HF_HOME", home.path()));
    assert!(!host.file("model/*/1.safetensors").exists());
    hub.take_log();
    let page = playground(&host, "").await;
    page.run_live().await;
    check_panel(&page, 2, on("llama", "score"), 1e-4).await;
    assert!(hub.take_log().iter().any(|request| request.contains("/storage/model.safetensors")));
}

#[tokio::test]
async fn a_hub_model_is_named_and_one_too_large_is_refused_before_its_download() {
    let model = copy_of(&tiny("gpt2"));
    let hub = MockHub::serving(model.path().into());
    let host = Host::of(adapted("llama", "share").path("--hub", &hub.endpoint));
    let page = Page::open(&(host.url.clone() + "?device=webgpu#view=models")).await;
    let name = async |id| {
        page.type_in("#hub-model", id).await;
        page.click("#look-up").await;
    };
    name("test/absent").await;
    page.wait_for_text("#model-outcome", "HTTP 404").await;
    hub.behaviour.lock().unwrap().is_gated = true;
    name("test/tiny").await;
    page.wait_for_text("#model-outcome", "it is gated").await;
    hub.behaviour.lock().unwrap().is_gated = false;
    hub.behaviour.lock().unwrap().stated_size = Some(3_400_000_000);
    name("test/tiny").await;
    page.wait_for_text("#model-outcome", "has 3400 MB of weights").await;
    assert!(hub.take_log().iter().all(|request| !request.contains("safetensors")));

    hub.behaviour.lock().unwrap().stated_size = None;
    name("test/tiny").await;
    page.wait_for_text("#model", "test/tiny").await;
    page.click("#to-playground").await;
    page.find(".bars").await;
    assert_eq!(page.texts("[data-origin=recorded]").await, [""; 0]);
    assert_eq!(page.run_live().await, "tiny is running on WebGPU");
    page.client.refresh().await.unwrap();
    page.wait_for_text("#status", "tiny is running").await;
    check_panel(&page, 2, on("gpt2", "score"), 1e-4).await;
}

#[tokio::test]
async fn an_offered_model_comes_with_its_adapter_which_is_fetched_only_then() {
    let hub = MockHub::serving(tiny("gpt2"));
    let host = Host::of(on("llama", "share").path("--hub", &hub.endpoint));
    // Only the default site makes an offer, so this one takes another site's adapter for it.
    let lender = Host::of(adapted("gpt2", "share"));
    let adapter = read_json(&lender.file("site.json"))["adapters"][0].clone();
    for (path, content) in files_in(&lender.file("adapters")) {
        let path = host.file("site.json").with_file_name("adapters").join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    let spec = RunSpec { adapter: Some("adapter".into()), ..RunSpec::new(Method::Sbp, None, None) };
    let measured = json!({"spec": spec, "data": "the sums", "questions": 8, "accuracy": 0.625});
    let offer = json!({"model": "test/tiny", "adapter": adapter, "measured": measured});
    edit_json(&host.file("site.json"), json!({"offers": [offer]}));

    let page = Page::open(&(host.url.clone() + "#view=models")).await;
    page.wait_for_text(".offer", "it answers 62.5% of the sums").await;
    page.run_live().await;
    assert!(host.log().iter().all(|path| !path.starts_with("adapters/")));
    page.click(".offer button").await;
    page.wait_for_text("#model", "test/tiny").await;
    page.click("#to-playground").await;
    page.run_live().await;
    check_panel(&page, 3, adapted("gpt2", "score"), 1e-4).await;
    page.client.refresh().await.unwrap();
    check_panel(&page, 3, adapted("gpt2", "score"), 1e-4).await;
}

#[tokio::test]
async fn a_hub_model_that_cannot_be_run_is_refused_before_its_download() {
    let model = copy_of(&tiny("llama"));
    let (hub, config) = (MockHub::serving(model.path().into()), model.path().join("config.json"));
    let host = Host::of(on("gpt2", "share").path("--hub", &hub.endpoint));
    let page = Page::open(&(host.url.clone() + "#view=models")).await;
    page.type_in("#hub-model", "test/tiny").await;
    edit_json(&config, json!({"model_type": "mamba"}));
    page.click("#look-up").await;
    page.wait_for_text("#model-outcome", "`mamba` is not supported").await;

    edit_json(&config, json!({"model_type": "llama", "hidden_act": "relu"}));
    page.devtools("Network.clearBrowserCache", json!({}));
    page.click("#look-up").await;
    page.wait_for_text("#model", "test/tiny").await;
    page.click("#run").await;
    page.wait_for_text("#engine", "hidden_act `relu`").await;
    assert!(hub.take_log().iter().all(|request| !request.contains("safetensors")));
}

//! Browsers and GPUs that lack something, or fail.

use std::fs;

use safetensors::{Dtype, tensor::TensorView};
use serde_json::json;

use super::*;
use crate::support::browsers::CLASSROOM;

/// The page must end up on the CPU, with the visitor's question and its right scores.
async fn check_fallback(sabotage: &str, reason: &str) {
    let host = Host::of(on("llama", "share"));
    host.sabotage(sabotage);
    let page = playground(&host, "?device=webgpu").await;
    page.enter("mine", &["a", "b"]).await;
    page.click("#run").await;
    let status = page.text("#engine[data-state=cpu] #status").await;
    assert!(status.contains(reason), "{status}");
    assert_eq!(page.text("#question").await, "mine");
    check_panel(&page, 2, on("llama", "score"), 1e-4).await;
}

#[tokio::test]
async fn without_webgpu_the_cpu_runs() {
    check_fallback("delete WorkerNavigator.prototype.gpu;", "this browser offers no WebGPU").await;
    let bare = "Object.defineProperty(GPUAdapter.prototype, 'features', {get: () => new Set()});";
    check_fallback(bare, "has no timestamp queries").await;
}

#[tokio::test]
async fn a_refused_shader_sends_the_page_to_the_cpu() {
    const SABOTAGE: &str = "
        const create = GPUDevice.prototype.createShaderModule;
        GPUDevice.prototype.createShaderModule = function (module) {
          return create.call(this, {code: module.code.replace('fn gated', 'broken')});
        };";
    check_fallback(SABOTAGE, "WebGPU failed").await;
}

#[tokio::test]
async fn a_shader_that_does_nothing_is_caught_by_the_known_answer() {
    const SABOTAGE: &str = "
        const pass = GPUComputePassEncoder.prototype, dispatch = pass.dispatchWorkgroups;
        let count = 0;
        pass.dispatchWorkgroups = function (...sizes) { if (++count != 12) dispatch.apply(this, sizes); };";
    check_fallback(SABOTAGE, "known answer").await;
}

#[tokio::test]
async fn a_lost_device_sends_the_page_to_the_cpu() {
    const SABOTAGE: &str = "
        const request = GPUAdapter.prototype.requestDevice;
        GPUAdapter.prototype.requestDevice = async function (...options) {
          const device = await request.apply(this, options);
          addEventListener('message', event => event.data.includes('Work') && device.destroy());
          return device;
        };";
    check_fallback(SABOTAGE, "WebGPU failed").await;
}

#[tokio::test]
async fn plain_http_runs_on_the_cpu_uncached_and_says_why() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&(host.url.replace("127.0.0.1", CLASSROOM) + "#view=playground")).await;
    assert_eq!(
        page.run("return [isSecureContext, 'caches' in self, !!crypto.subtle]").await,
        json!([false, false, false])
    );
    assert!(page.run_live().await.contains(
        "on the CPU, because browsers offer no WebGPU to a page that comes over plain HTTP"
    ));
    page.wait_for_text(".notice", "not kept for your next visit: browsers offer no storage").await;
    check_panel(&page, 2, on("llama", "score"), 1e-4).await;
    page.click("#copy-link").await;
    assert!(page.text("#link").await.contains("#v=1"));
}

/// The tiny GPT-2, with the real one's embeddings, which are more than WebGPU promises to bind.
fn with_large_embeddings() -> tempfile::TempDir {
    const VOCABULARY: usize = 50_257;
    const HIDDEN: usize = 768;
    let model = copy_of(&tiny("gpt2"));
    let config = json!({"vocab_size": VOCABULARY, "n_embd": HIDDEN, "n_head": 12, "n_layer": 1, "n_inner": 64, "n_positions": 64});
    edit_json(&model.path().join("config.json"), config);
    let layer = |name: &str, inputs, outputs| {
        [
            (format!("h.0.{name}.weight"), vec![inputs, outputs]),
            (format!("h.0.{name}.bias"), vec![outputs]),
        ]
    };
    let norm = |name: &str| ["weight", "bias"].map(|part| (format!("{name}.{part}"), vec![HIDDEN]));
    let shapes = [
        [("wte.weight".into(), vec![VOCABULARY, HIDDEN]), ("wpe.weight".into(), vec![64, HIDDEN])],
        layer("attn.c_attn", HIDDEN, 3 * HIDDEN),
        layer("attn.c_proj", HIDDEN, HIDDEN),
        layer("mlp.c_fc", HIDDEN, 64),
        layer("mlp.c_proj", 64, HIDDEN),
        norm("h.0.ln_1"),
        norm("h.0.ln_2"),
        norm("ln_f"),
    ];
    let mut random = fastrand::Rng::with_seed(0);
    let values: Vec<u8> =
        (0..VOCABULARY * HIDDEN).flat_map(|_| (random.f32() - 0.5).to_le_bytes()).collect();
    let tensors = shapes.into_iter().flatten().map(|(name, shape)| {
        let bytes = &values[..4 * shape.iter().product::<usize>()];
        (name, TensorView::new(Dtype::F32, shape, bytes).unwrap())
    });
    fs::write(
        model.path().join("model.safetensors"),
        safetensors::serialize(tensors, None).unwrap(),
    )
    .unwrap();
    model
}

#[tokio::test]
async fn gpt2s_embeddings_run_within_webgpus_default_limits_and_without_f16() {
    // A device that was asked for no limits has the default ones, and enforces them.
    const SABOTAGE: &str = "
        const adapter = GPUAdapter.prototype, request = adapter.requestDevice;
        const needed = {requiredFeatures: ['timestamp-query']};
        const modest = await (await navigator.gpu.requestAdapter()).requestDevice(needed);
        if (modest.limits.maxStorageBufferBindingSize != 128 << 20 || modest.features.has('shader-f16')) throw 'no test';
        for (const name of ['limits', 'features']) Object.defineProperty(adapter, name, {get: () => modest[name]});
        adapter.requestDevice = function () { return request.call(this, needed); };";
    let (model, example) = (with_large_embeddings(), file_of(&sums(1)));
    let host = Host::of(anyorder("share").path("--model", &model).path("--examples", &example));
    host.sabotage(SABOTAGE);
    // This tab asks for nothing, so the one pass is that of the known answer.
    let page = Page::open(&format!("{}?device=webgpu#view=models", host.url)).await;
    let status = page.run_live().await;
    assert!(status.ends_with("is running on WebGPU"), "{status}");
}

//! Hosts and storage that fail.

use super::*;
use crate::support::host::Fault;

#[tokio::test]
async fn a_bad_download_is_never_cached_and_a_retry_resumes() {
    let host = Host::of(on("llama", "share"));
    let page = playground(&host, "").await;
    for (fault, cause) in [
        (Fault::WebPage, "the server sent a web page in its place"),
        (Fault::FlippedBit, "not the file that was published"),
        (Fault::Half, "only 26780 of 53560 bytes arrived"),
    ] {
        host.fail_once(fault);
        let status = page.run_live().await;
        assert!(status.contains(cause), "{status}");
        let cached = "return caches.open('anyorder-downloads').then(own => own.keys()).then(all => all.length)";
        assert_eq!(page.run(cached).await, 2, "the configuration and the tokenizer");
    }
    page.click("#run").await;
    check_panel(&page, 2, on("llama", "score"), 1e-4).await;
    assert_eq!(host.requests_for_weights()[3..], ["model/*/1.safetensors bytes=26780-"]);
    assert_eq!(host.log().iter().filter(|path| *path == "model/*/tokenizer.json").count(), 1);
}

#[tokio::test]
async fn a_download_shows_its_progress_and_can_be_cancelled() {
    let host = Host::of(on("llama", "share"));
    let page = playground(&host, "").await;
    page.wait_for_text("#run", "Run it live · 0.1 MB").await;
    host.fail_once(Fault::Silence);
    page.click("#run").await;
    wait_until(|| host.requests_for_weights().len() == 1);
    assert_eq!(page.text("#progress").await, "0.0 MB of 0.1 MB");
    assert_eq!(page.text("#run").await, "Cancel");
    page.click("#run").await;
    page.find("#engine[data-state=idle]").await;
    page.result_from("recorded", 1).await;
    assert!(page.run_live().await.contains("is running"));
}

#[tokio::test]
async fn full_or_forbidden_storage_means_a_notice() {
    for (sabotage, cause) in [
        (
            "Cache.prototype.put = async () => { throw new DOMException('no room', 'QuotaExceededError') };",
            "no room",
        ),
        (
            "CacheStorage.prototype.open = async () => { throw new DOMException('denied', 'SecurityError') };",
            "denied",
        ),
    ] {
        let host = Host::of(on("llama", "share"));
        host.sabotage(sabotage);
        let page = playground(&host, "").await;
        page.click("#run").await;
        check_panel(&page, 2, on("llama", "score"), 1e-4).await;
        assert_eq!(
            page.texts(".notice span").await,
            [format!("Downloads are not kept for your next visit: {cause}.")]
        );
    }
}

/// A model of 2.1 MB, so that sizes show on the page.
fn larger_model() -> tempfile::TempDir {
    let model = scratch();
    write_llama(model.path(), [1, 128, 128, 3700]);
    model
}

#[tokio::test]
async fn the_button_gives_only_what_is_still_to_be_fetched() {
    let model = larger_model();
    let share = || anyorder("share").path("--model", &model);
    let host = Host::of(share());
    let page = playground(&host, "").await;
    page.wait_for_text("#run", "Run it live · 2.1 MB").await;
    page.run_live().await;

    let fitted = scratch();
    let fit = anyorder("fit direct --width 128 --epochs 1").path("--model", &model);
    fit.rows("--data", &sums(4)).path("--out", &fitted).succeeds();
    let bytes = std::fs::metadata(fitted.path().join("selector.safetensors")).unwrap().len();
    host.publish(share().path("--fitted", &fitted));
    page.client.refresh().await.unwrap();
    assert_eq!(
        page.wait_for_text("#run", "MB").await,
        format!("Run it live · {:.1} MB", bytes as f64 / 1e6)
    );
    page.run_live().await;
    assert_eq!(host.requests_for_weights().len(), 1);
}

#[tokio::test]
async fn an_adapter_is_fetched_when_it_is_first_used_and_then_kept() {
    let host = Host::of(adapted("llama", "share"));
    let page = Page::open(&(host.url.clone() + "#view=playground")).await;
    page.run_live().await;
    check_panel(&page, 2, on("llama", "score"), 1e-4).await;
    let requests = || host.log().iter().filter(|path| path.contains("adapter_model")).count();
    assert_eq!(requests(), 0);

    let file = host.file("adapters/*/adapter_model.safetensors");
    let weights = std::fs::read(&file).unwrap();
    std::fs::write(&file, vec![0; weights.len()]).unwrap();
    page.click("#remedies button").await;
    page.wait_for_text("#status", "it needs the adapter adapter, and cannot download").await;
    std::fs::write(&file, weights).unwrap();
    page.wait_for_text("#run", "Try again").await;
    page.click("#run").await;
    check_panel(&page, 3, adapted("llama", "score"), 1e-4).await;

    let before = requests();
    page.client.refresh().await.unwrap();
    check_panel(&page, 3, adapted("llama", "score"), 1e-4).await;
    assert_eq!(requests(), before);
}

#[tokio::test]
async fn clearing_after_a_cancel_leaves_no_incomplete_model() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&(host.url.clone() + "#view=models")).await;
    page.find("#offline[data-state=kept]").await;
    for cancels in [true, false] {
        host.fail_once(Fault::Silence);
        page.click("#run").await;
        page.wait_for_text("#stored", "incomplete").await;
        wait_until(|| host.behaviour.lock().unwrap().fault.is_none());
        if cancels {
            page.click("#run").await;
            page.find("#engine[data-state=idle]").await;
        }
        page.click("#clear").await;
        page.wait_for_text("#stored", "No download is stored").await;
        page.find("#engine[data-state=idle]").await;
    }
    page.run_live().await;
    page.wait_for("document.getElementById('stored').textContent == 'llama: 0.1 MB'").await;
    let requests = host.requests_for_weights().len();
    page.client.refresh().await.unwrap();
    assert!(page.status().await.contains("is running"));
    assert_eq!(host.requests_for_weights().len(), requests);
}

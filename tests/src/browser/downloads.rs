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
    assert_eq!(host.requests_for_weights()[3..], ["model/1.safetensors bytes=26780-"]);
    assert_eq!(host.log().iter().filter(|path| *path == "model/tokenizer.json").count(), 1);
}

#[tokio::test]
async fn a_download_shows_its_progress_and_can_be_cancelled() {
    let host = Host::of(on("llama", "share"));
    let page = playground(&host, "").await;
    assert_eq!(page.text("#run").await, "Run it live · 0.1 MB");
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

//! A site that is published again, and a host that is down.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::json;

use super::*;
use crate::support::browsers::CLASSROOM;
use crate::support::host::Outage;

/// Another build of the app, which tells itself by a style.
fn other_app() -> tempfile::TempDir {
    let app = copy_of(&checkout().join("web/dist"));
    let style = app.path().join("base.css");
    fs::write(&style, fs::read_to_string(&style).unwrap() + "body { order: 2; }").unwrap();
    app
}

/// Over plain HTTP there is no service worker, so the browser's own cache is all that there is.
#[tokio::test]
async fn a_returning_visitor_gets_the_new_site_whole() {
    let app = other_app();
    for name in ["127.0.0.1", CLASSROOM] {
        let host = Host::of(on("llama", "share"));
        let url = host.url.replace("127.0.0.1", name);
        let page = Page::open(&(url.clone() + "#view=models")).await;
        page.find("#offline:not([data-state=pending])").await;
        for (model, has_new_app) in [("qwen2", false), ("gpt2", true)] {
            page.client.goto("about:blank").await.unwrap();
            let share = on(model, "share");
            host.publish(if has_new_app { share.path("--site", &app) } else { share });
            page.client.goto(&(url.clone() + "#view=playground")).await.unwrap();
            page.wait_for(&format!(
                "document.body && getComputedStyle(document.body).order == {}",
                2 * u8::from(has_new_app)
            ))
            .await;
            let recorded = page.result_from("recorded", 2).await;
            check_shown(&page, &recorded, on(model, "score"), 1e-4).await;
            assert!(page.run_live().await.starts_with(&format!("{model} is running")));
            check_panel(&page, 2, on(model, "score"), 1e-4).await;
            assert_eq!(page.texts("#changed:not([hidden])").await, [""; 0]);
        }
    }
}

#[tokio::test]
async fn an_open_tab_offers_to_reload_and_keeps_its_question() {
    let (host, app) = (Host::of(on("llama", "share")), other_app());
    let page = Page::open(&(host.url.clone() + "#view=playground&q=Mine&o=a&o=b")).await;
    page.wait_for("navigator.serviceWorker.controller").await;
    host.publish(on("qwen2", "share").path("--site", &app));
    page.click("#run").await;
    page.wait_for_text("#status", "since the site has changed").await;
    page.click("#changed:not([hidden]) #reload").await;
    page.wait_for_text("#status", "qwen2").await;
    page.run_live().await;
    assert_eq!(page.text("#question").await, "Mine");
    check_panel(&page, 2, on("qwen2", "score"), 1e-4).await;

    // The copy has the new publication alone.
    let folders = "return caches.open('anyorder-site:/user/demo').then(own => own.keys())
        .then(all => new Set(all.flatMap(own => own.url.match(/app\\/\\w+/) ?? [])).size)";
    page.click("#to-models").await;
    page.find("#offline[data-state=kept]").await;
    assert_eq!(page.run(folders).await, 1);

    host.publish(on("llama", "share"));
    page.run("document.dispatchEvent(new Event('visibilitychange', {bubbles: true}))").await;
    page.find("#changed:not([hidden])").await;
}

#[tokio::test]
async fn a_site_of_a_newer_format_is_named_as_such() {
    let host = Host::of(on("llama", "share"));
    edit_json(&host.file("site.json"), json!({"version": 2, "model": null}));
    let page = Page::open(&host.url).await;
    page.wait_for_text("#opening", "it has format 2, and this page reads format 1").await;
}

#[tokio::test]
async fn the_offline_copy_runs_when_the_host_hangs_or_answers_503() {
    for (outage, vary) in [(Outage::Hanging, "*"), (Outage::Unavailable, "Accept, Origin")] {
        let host = Host::of(on("llama", "share"));
        host.behaviour.lock().unwrap().vary = Some(vary);
        let page = Page::open(&(host.url.clone() + "#view=models")).await;
        page.run_live().await;
        page.find("#offline[data-state=kept]").await;
        page.client.goto("about:blank").await.unwrap();
        host.behaviour.lock().unwrap().outage = Some(outage);
        page.devtools("Network.clearBrowserCache", json!({}));

        let started = Instant::now();
        page.client
            .goto(&(host.url.clone() + "index.html?device=cpu#view=playground"))
            .await
            .unwrap();
        check_panel(&page, 2, on("llama", "score"), 1e-4).await;
        assert!(started.elapsed() < Duration::from_secs(60), "{outage:?}");
        assert_eq!(page.texts(".notice, #changed:not([hidden])").await, [""; 0], "{outage:?}");
    }
}

//! The main paths in the browsers that are not Chromium, on the CPU.

use super::*;
use crate::support::browsers::Browser;

async fn walk_through(browser: Browser) {
    let results = scratch();
    on("llama", "eval --method standard,sbp")
        .rows("--data", &sums(5))
        .path("--out", &results)
        .succeeds();
    let host = Host::of(adapted("llama", "share").path("--results", &results));
    let page = Page::open_in(browser, &(host.url.clone() + "?device=cpu")).await;

    let first = page.result_from("recorded", 1).await;
    page.drag(4, 1, "mouse").await;
    assert_eq!(page.texts(OPTIONS).await[0], first["options"][3]);
    go_to_step(&page, 2).await;
    page.wait_for_text("#diagram title", "sees 3 of the other options").await;
    page.client.back().await.unwrap();
    page.find(".headline").await;

    assert_eq!(page.run_live().await, "llama is running on the CPU");
    page.click("#to-playground").await;
    page.click("#remedies button").await;
    page.enter("Which is café?", &["b", "a cup", "7"]).await;
    check_panel(&page, 1, on("llama", "score --method standard"), 1e-4).await;
    check_panel(&page, 3, adapted("llama", "score"), 1e-4).await;

    page.click("#to-text").await;
    let prompt = page.text("#text").await;
    page.click("#write:enabled").await;
    let native = on("llama", "generate --max-tokens 24").arguments([prompt]).json();
    assert_eq!(page.text(".card:nth-child(3) .written[data-state=done]").await, native[0]["text"]);

    page.click("#to-results").await;
    page.click("#recompute:enabled").await;
    page.find("#agreement[data-state=agrees]").await;
    page.find("#figures[data-state=agrees]").await;

    page.click("#to-quiz").await;
    page.click("#sample").await;
    let summary = page.text("#quiz-summary[data-done=true]").await;
    page.find("#quiz-kept[data-stored=true]").await;
    page.client.refresh().await.unwrap();
    assert_eq!(page.text("#quiz-summary[data-done=true]").await, summary);

    host.publish(on("qwen2", "share"));
    page.client.refresh().await.unwrap();
    page.wait_for_text("#status", "qwen2").await;
    assert_eq!(page.run_live().await, "qwen2 is running on the CPU");
}

#[tokio::test]
#[cfg_attr(not(has_browsers), ignore = "needs ANYORDER_BROWSERS, which scripts/test sets")]
async fn the_main_paths_work_in_firefox() {
    walk_through(Browser::Firefox).await;
}

#[tokio::test]
#[cfg_attr(not(has_browsers), ignore = "needs ANYORDER_BROWSERS, which scripts/test sets")]
async fn the_main_paths_work_in_webkit() {
    walk_through(Browser::WebKit).await;
}

//! Back and Forward.

use super::*;

async fn check_place(page: &Page, selector: &str, title: &str) {
    page.find(selector).await;
    assert!(page.client.title().await.unwrap().starts_with(title), "{selector}");
}

#[tokio::test]
async fn steps_and_tabs_are_entries_and_edits_are_not() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&host.url).await;
    let entries = async || page.run("return history.length").await.as_u64().unwrap();
    let first = page.result_from("recorded", 1).await;
    let start = entries().await;
    page.click("#next").await;
    page.click("#reverse").await;
    page.click("#to-quiz").await;
    page.find("#pasted").await;
    page.click("#to-playground").await;
    page.click("#keep-order").await;
    page.type_in("#question", "Mine?").await;
    page.wait_for("location.hash.includes('Mine%3F')").await;
    assert_eq!(entries().await, start + 3);

    page.client.back().await.unwrap();
    check_place(&page, "#pasted", "Check my quiz").await;
    page.client.back().await.unwrap();
    check_place(&page, ".steps li:nth-child(2) [aria-current]", "Step 2").await;
    assert_eq!(serde_json::json!(page.texts(OPTIONS).await), reversed(&first["options"]));
    page.client.back().await.unwrap();
    check_place(&page, ".steps li:nth-child(1) [aria-current]", "anyorder").await;
    assert_eq!(page.result_from("recorded", 1).await, first);
    assert_eq!(page.client.current_url().await.unwrap().as_str(), host.url);

    for selector in [".steps li:nth-child(2) [aria-current]", "#pasted", "#keep-order:checked"] {
        page.client.forward().await.unwrap();
        page.find(selector).await;
    }
    assert_eq!(page.text("#question").await, "Mine?");
    assert_eq!(entries().await, start + 3);
}

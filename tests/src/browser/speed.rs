//! The page's two ways to be quicker on a CPU: a second core, and fast arithmetic.

use serde_json::json;

use super::*;

const BODIES: [&str; 3] = ["the Moon", "a rather large comet", "Mars"];

async fn scores_at(host: &Host, query: &str) -> Value {
    let page = playground(host, query).await;
    page.run_live().await;
    page.enter("Which of these is the largest?", &BODIES).await;
    json!([page.result(1).await["scores"], page.result(2).await["scores"]])
}

/// The host sends no header that would allow shared memory. Each worker reports itself to the host.
#[tokio::test]
async fn two_workers_give_the_bits_of_one() {
    let [one, two] = [(); 2].map(|()| Host::of(adapted("llama", "share")));
    for host in [&one, &two] {
        host.sabotage("fetch('started', {cache: 'no-store'});");
    }
    assert_eq!(scores_at(&one, "?cores=1").await, scores_at(&two, "?cores=2").await);
    let workers = |host: &Host| host.log().iter().filter(|path| path.ends_with("started")).count();
    assert_eq!([workers(&one), workers(&two)], [1, 2]);
}

#[tokio::test]
async fn one_worker_does_all_where_a_second_cannot_start() {
    let sabotages = [
        "delete self.Worker;",
        "self.Worker = class extends Worker { constructor(_, options) { super('missing.js', options); } };",
    ];
    for sabotage in sabotages {
        let host = Host::of(on("llama", "share"));
        host.sabotage(sabotage);
        let page = playground(&host, "?cores=2").await;
        page.run_live().await;
        page.enter("mine", &BODIES).await;
        check_panel(&page, 2, on("llama", "score"), 1e-4).await;
    }
}

#[tokio::test]
async fn fast_arithmetic_is_a_choice_that_keeps_sbp_exact() {
    for (weights, precision) in [("exact", "f32"), ("int8", "int8")] {
        let host = Host::of(on("llama", &format!("share --weights {weights}")));
        let page = playground(&host, "?precision=fast").await;
        page.run_live().await;
        page.enter("mine", &BODIES).await;
        let native = || on("llama", &format!("score --precision {precision}"));
        let fast = check_panel(&page, 2, native(), 0.05).await;
        page.click("#reverse").await;
        assert_eq!(reversed(&page.result(2).await["scores"]), fast["scores"]);

        page.click("#reverse").await;
        page.click("#fast").await;
        assert_ne!(check_panel(&page, 2, native(), 1e-4).await["scores"], fast["scores"]);
    }
}

#[tokio::test]
async fn fast_scores_are_not_held_against_published_ones() {
    let results = scratch();
    on("llama", "eval --method sbp").rows("--data", &sums(3)).path("--out", &results).succeeds();
    let host = Host::of(on("llama", "share").path("--results", &results));
    let page = Page::open(&format!("{}?precision=fast#view=results", host.url)).await;
    page.run_live().await;
    page.wait_for_text("#agreement", "turn off “Fast arithmetic”").await;
    page.click("#fast").await;
    page.click("#recompute:enabled").await;
    page.find("#agreement[data-state=agrees]").await;
}

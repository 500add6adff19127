//! A sceptic's checks of a site's results.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::*;

const SCORES: &str = "#agreement:not([data-state=waiting])";
const FIGURES: &str = "#figures:not([data-state=waiting])";

fn evaluated(methods: &str, rows: &[Value]) -> TempDir {
    let results = scratch();
    on("llama", "eval")
        .words("--method")
        .arguments([methods])
        .rows("--data", rows)
        .path("--out", &results)
        .succeeds();
    results
}

async fn results_of(host: &Host) -> Page {
    Page::open(&(host.url.clone() + "#view=results")).await
}

#[tokio::test]
async fn results_recompute_from_the_shipped_weights_also_offline() {
    let (results, selector) = (scratch(), fit("ember", &tiny("llama"), &sums(8)));
    let with_all = |command| adapted("llama", command).path("--fitted", &selector);
    let eval = on("llama", "eval --method standard,vote,ember,direct").path("--fitted", &selector);
    eval.arguments(["--method", &format!("sbp+{}", tiny("llama").join("adapter").display())])
        .rows("--data", &sums(9))
        .path("--out", &results)
        .succeeds();

    for (weights, provenance) in [("exact", "the report's own"), ("int8", "scored again")] {
        let host = Host::of(
            with_all("share").path("--results", &results).words(&format!("--weights {weights}")),
        );
        let page = Page::open(&(host.url.clone() + "#view=models")).await;
        page.run_live().await;
        page.find("#offline[data-state=kept]").await;
        page.click("#to-results").await;
        page.wait_for_text("#provenance", provenance).await;
        page.click("#check-figures").await;
        assert_eq!(
            page.text(FIGURES).await,
            "✓ Every figure in 3 tables follows from the 9 records."
        );
        // This is the adapter's first use, which fetches it.
        page.click("#recompute:enabled").await;
        page.find("#agreement[data-state=agrees]").await;

        drop(host);
        page.devtools("Network.clearBrowserCache", json!({}));
        page.client.refresh().await.unwrap();
        page.click("#recompute:enabled").await;
        assert!(page.text(SCORES).await.starts_with("✓ All 25 agree."));
        assert!(page.text(FIGURES).await.starts_with('✓'));
        page.wait_for("document.getElementById('report').contentDocument.title.startsWith('Option order and')").await;
    }
}

#[tokio::test]
async fn an_edited_accuracy_is_caught_without_the_model() {
    let mut rows = sums(9);
    rows.iter_mut()
        .zip(["a", "b"].iter().cycle())
        .for_each(|(row, subject)| row["subject"] = json!(subject));
    let results = evaluated("standard,sbp", &rows);
    let host = Host::of(on("llama", "share").path("--results", &results));
    let report = host.file("results/*/report.html");
    let honest = fs::read_to_string(&report).unwrap();
    assert_eq!(honest, fs::read_to_string(results.path().join("report.html")).unwrap());
    let accuracy = read_json(&results.path().join("summary.json"))["methods"]["sbp"]["accuracy"]
        .as_f64()
        .unwrap();
    let cell = |percent: f64| format!(r#">sbp</td><td class="number">{percent:.1} ("#);
    fs::write(report, honest.replacen(&cell(100.0 * accuracy), &cell(99.9), 1)).unwrap();

    let page = results_of(&host).await;
    page.click("#check-figures:enabled").await;
    assert_eq!(page.text(FIGURES).await, "✗ The report and its records disagree in 1 place.");
    let fault = page.text("#figure-faults li").await;
    assert!(fault.starts_with("Overview, sbp, accuracy: the report shows 99.9"), "{fault}");
    assert!(fault.contains(&format!("the records give {:.1}", 100.0 * accuracy)), "{fault}");
    assert_eq!(host.requests_for_weights(), [""; 0]);
}

#[tokio::test]
async fn edited_scores_and_edited_answers_are_caught() {
    let results = evaluated("standard,sbp", &sums(5));
    let host = Host::of(on("llama", "share").path("--results", &results));
    let scores = host.file("results/*/scores.json");
    let mut published = read_json(&scores);
    for row in published["rows"].as_array_mut().unwrap() {
        row["scores"][0][0] = json!(row["scores"][0][0].as_f64().unwrap() + 0.003);
    }
    fs::write(scores, published.to_string()).unwrap();
    let page = results_of(&host).await;
    page.run_live().await;
    page.click("#recompute:enabled").await;
    assert_eq!(page.text(SCORES).await, "✗ 5 of 10 do not agree.");
    page.wait_for_text("#figure-faults", "its record is not what was published").await;

    // Here every answer of SBP is changed before sharing, so that the report follows from the records.
    let path = results.path().join("records.jsonl");
    let mut records = read_json_lines(&path);
    for record in &mut records {
        let outcome = &mut record["results"]["sbp"];
        let scores = Vec::from_iter(
            outcome["scores"].as_array().unwrap().iter().map(|own| own.as_f64().unwrap()),
        );
        let least = (0..scores.len()).min_by(|&a, &b| scores[a].total_cmp(&scores[b]));
        outcome["choices"].as_array_mut().unwrap().fill(json!(least));
    }
    fs::write(path, String::from_iter(records.iter().map(|record| format!("{record}\n")))).unwrap();
    host.publish(on("llama", "share").path("--results", &results));
    page.client.refresh().await.unwrap();
    page.click("#recompute:enabled").await;
    assert_eq!(page.text(SCORES).await, "✗ 5 of 10 do not agree.");
    page.wait_for_text("#figure-faults", "the answer of sbp does not follow from its scores").await;
}

#[tokio::test]
async fn an_open_tab_does_not_accuse_an_author_who_has_published_again() {
    let [first, second] = [4, 6].map(|rows| evaluated("standard", &sums(rows)));
    let host = Host::of(on("llama", "share").path("--results", &first));
    let page = results_of(&host).await;
    page.run_live().await;
    page.find("#recompute:enabled").await;
    host.publish(on("llama", "share --weights int8").path("--results", &second));
    page.click("#recompute").await;
    assert!(page.text(SCORES).await.starts_with("✓ All 4 agree."));
    page.find("#figures[data-state=changed]").await;

    page.click("#changed:not([hidden]) #reload").await;
    page.wait_for_text("#provenance", "6 questions").await;
    page.run_live().await;
    page.click("#recompute:enabled").await;
    assert!(page.text(SCORES).await.starts_with("✓ All 5 agree."));
    assert!(page.text(FIGURES).await.ends_with("the 6 records."));
}

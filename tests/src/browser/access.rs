//! Keyboards, phones, dark pages and screen readers.

use serde_json::json;

use super::*;

const TAB: &str = "\u{e004}";
const ENTER: &str = "\u{e007}";

async fn check_with_axe(page: &Page, axe: &str, what: &str) {
    let script = format!(
        "{axe}; return axe.run({{iframes: false}}).then(({{violations}}) => violations
           .filter(({{impact}}) => ['serious', 'critical'].includes(impact))
           .map(({{id, nodes}}) => [id, nodes[0].html, nodes[0].failureSummary]))"
    );
    assert_eq!(page.run(&script).await, json!([]), "{what}");
    let overflow =
        "return document.documentElement.scrollWidth - document.documentElement.clientWidth";
    assert_eq!(page.run(overflow).await, 0, "{what}");
}

#[tokio::test]
#[cfg_attr(not(has_axe), ignore = "needs ANYORDER_AXE, which scripts/test sets")]
async fn axe_finds_no_serious_fault_in_any_tab_light_or_dark_wide_or_narrow() {
    let axe = prerequisite("ANYORDER_AXE", "the path of axe.min.js");
    let axe = std::fs::read_to_string(axe).unwrap();
    let (results, selector) = (scratch(), fit("ember", &tiny("llama"), &sums(8)));
    on("llama", "eval --method standard,sbp")
        .rows("--data", &sums(5))
        .path("--out", &results)
        .succeeds();
    let host =
        Host::of(adapted("llama", "share").path("--fitted", &selector).path("--results", &results));
    let page = Page::open(&(host.url.clone() + "#view=quiz")).await;
    page.click("#sample").await;
    check_with_axe(&page, &axe, "before the download").await;
    page.click("#to-models").await;
    page.give_files("#adapter-files", &peft_files("llama")).await;
    page.find("#adapters .own").await;
    page.click("#to-quiz").await;
    page.run_live().await;
    page.find("#quiz-summary[data-done=true]").await;

    for (scheme, width) in [("light", 1280), ("dark", 360)] {
        page.emulate([width, 720], scheme);
        for tab in ["quiz", "playground", "text", "results", "models", "lesson"] {
            page.click(&format!("#to-{tab}")).await;
            page.find("main > :is(.split, .playground, .thirds, .lesson)").await;
            page.run("document.querySelectorAll('details').forEach(own => own.open = true)").await;
            check_with_axe(&page, &axe, &format!("{tab}, {scheme}")).await;
        }
        for step in 1..=7 {
            go_to_step(&page, step).await;
            check_with_axe(&page, &axe, &format!("step {step}, {scheme}")).await;
        }
        page.click(".actions:not([hidden]) #predict-flip").await;
        page.click("#present").await;
        check_with_axe(&page, &axe, &format!("presenting, {scheme}")).await;
        page.click("#present").await;
    }
    page.client.goto(&(host.url.clone() + "results/1/report.html")).await.unwrap();
    check_with_axe(&page, &axe, "the report").await;
}

#[tokio::test]
async fn the_keyboard_alone_starts_the_model_and_moves_an_option() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&host.url).await;
    let before = page.result_from("recorded", 1).await;
    let press =
        async |key| page.client.active_element().await.unwrap().send_keys(key).await.unwrap();
    let reach = async |selector: &str| {
        for _ in 0..60 {
            if page.run(&format!("return document.activeElement.matches('{selector}')")).await
                == true
            {
                return;
            }
            press(TAB).await;
        }
        panic!("the keyboard does not reach {selector}");
    };
    reach("#run").await;
    press(ENTER).await;
    page.status().await;
    reach("#options .down").await;
    // The focus goes with the option.
    press(ENTER).await;
    press(ENTER).await;
    assert_eq!(page.result(1).await["options"][2], before["options"][0]);
    reach(".cells button[aria-current=false]").await;
    let label = page.client.active_element().await.unwrap().attr("title").await.unwrap().unwrap();
    press(ENTER).await;
    assert!(label.starts_with(&texts(&page.result(1).await["options"]).join(", ")));
    reach("#next").await;
}

//! Passages, pins and templates of the visitor's own.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::*;
use crate::support::page::panel;

const PINNED: &str = "#options .pinned textarea";
const SUBJECT: &str = "[data-column=subject] textarea";
const TOPICAL: &str = r#"system = "Be brief."
prefix = "On {subject:words}: {question}"
option = "\n* {option}"
suffix = "\nSo:"
answer = " {option}"
"#;

fn write_topical(folder: &Path) -> PathBuf {
    let path = folder.join("topical.toml");
    fs::write(&path, TOPICAL).unwrap();
    path
}

/// A folder in which a panel's command finds the tiny `llama`.
fn folder_with_model() -> tempfile::TempDir {
    let folder = scratch();
    fs::rename(copy_of(&tiny("llama")).keep(), folder.path().join("llama")).unwrap();
    folder
}

#[tokio::test]
async fn a_passage_and_a_pin_reach_the_model_the_command_and_a_link() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&(host.url.clone() + "#view=playground&method=vote&method=sbp")).await;
    page.run_live().await;
    page.enter("Who?", &["a", "-x", "b", "c"]).await;
    page.click("#options li:nth-child(2) .pin").await;
    page.drag(1, 3, "mouse").await;
    assert_eq!(page.texts(OPTIONS).await, ["b", "-x", "a", "c"]);
    page.drag(2, 4, "mouse").await;
    page.click("#options li:nth-child(3) .up").await;
    assert_eq!(page.texts(OPTIONS).await, ["a", "-x", "b", "c"]);
    page.click("#reverse").await;
    assert_eq!(page.texts(OPTIONS).await, ["c", "-x", "b", "a"]);
    page.click("#shuffle").await;
    assert_eq!(page.texts(OPTIONS).await[1], "-x");
    page.click("#undo").await;
    assert_eq!(page.texts(OPTIONS).await, ["c", "-x", "b", "a"]);
    assert_eq!(page.texts(PINNED).await, ["-x"]);

    let without = page.result(2).await;
    page.type_in("#passage", "- Ann ran.").await;
    page.wait_for_text(".command", "Ann ran.").await;
    assert!(largest_gap(&page.result(2).await["scores"], &without["scores"]) > 1e-3);
    page.wait_for_text(&format!("{} .verdict", panel(1)), "all 6 orders").await;
    let cells = page.texts(&format!("{} .cells button > .unseen", panel(1))).await;
    let seconds = Vec::from_iter(cells.iter().map(|cell| cell.split(", ").nth(1).unwrap()));
    assert_eq!(seconds, ["-x"; 6]);
    page.click(&format!("{} .cells button", panel(1))).await;
    page.click("#copy-link").await;

    let other = Page::open(&page.text("#link").await).await;
    other.run_live().await;
    assert_eq!(other.texts("#passage").await, ["- Ann ran."]);
    assert_eq!(other.texts(PINNED).await, ["-x"]);
    check_commands(&other, folder_with_model().path()).await;
}

#[tokio::test]
async fn none_of_the_above_is_pinned_on_request_in_the_playground_and_the_quiz() {
    let page = Page::serving(on("llama", "serve"), "").await;
    page.enter("q", &["a", "b", "None of the above"]).await;
    page.click("#pin-offer:not([hidden])").await;
    page.find("#pin-offer[hidden]").await;
    assert_eq!(page.texts(PINNED).await, ["None of the above"]);

    page.click("#to-quiz").await;
    page.type_in("#pasted", "Which?,x,y,z,None of the above,A").await;
    page.click("#check").await;
    let orders = async || {
        page.find("#quiz-summary[data-done=true]").await;
        let saved = page.save("#save-csv", "quiz-check.csv").await;
        saved.lines().nth(1).unwrap().split(',').nth(5).unwrap().to_owned()
    };
    assert_eq!(orders().await, "24");
    page.wait_for_text("#skip-positional-offer:not([hidden])", "In 1 question, an option refers")
        .await;
    page.click("#pin-quiz").await;
    page.find("#skip-positional-offer[hidden]").await;
    assert_eq!(orders().await, "6");
    page.click("#findings .plain").await;
    page.wait_for_text("#question", "Which?").await;
    assert_eq!(page.texts(PINNED).await, ["None of the above"]);
}

#[tokio::test]
async fn a_template_is_mended_by_its_line_and_travels_in_a_link_and_a_command() {
    let (host, files) = (Host::of(on("llama", "share")), scratch());
    let page = playground(&host, "").await;
    page.click("#own-template summary").await;
    page.type_in("#template-text", &TOPICAL.replace("* {option}", "* {opton}")).await;
    page.click("#use-template").await;
    page.wait_for_text("#template-outcome", "line 3: `option` must show {option}").await;

    page.run_live().await;
    page.enter("Who?", &["a", "b"]).await;
    page.give_files("#template-file", &[write_topical(files.path())]).await;
    page.wait_for_text("[data-origin=refused]", "the template shows {subject}").await;
    assert_eq!(page.text("#template-text").await, TOPICAL);
    page.type_in(SUBJECT, "old_tales").await;
    page.wait_for_text(".command", "subject=old_tales").await;
    page.click("#copy-link").await;

    let other = Page::open(&page.text("#link").await).await;
    other.run_live().await;
    assert_eq!(other.texts(".conditions").await, ["untuned · topical template"; 2]);
    assert_eq!(other.result(2).await, page.result(2).await);
    other.click(&format!("{} .run summary", panel(1))).await;
    let (saved, folder) = (other.save(".save-template", "topical.toml").await, folder_with_model());
    fs::write(folder.path().join("topical.toml"), saved).unwrap();
    check_commands(&other, folder.path()).await;

    page.type_in("#template-text", &TOPICAL.replace('*', "{letter}.")).await;
    page.click("#use-template").await;
    let refusal = format!("{} [data-origin=refused]", panel(2));
    page.wait_for_text(&refusal, "sbp cannot use the topical-2 template: a letter").await;
    page.result(1).await;
}

#[tokio::test]
async fn a_sites_adapter_selector_and_results_keep_their_template() {
    let folder = scratch();
    let [adapter, results] = ["tuned", "results"].map(|name| folder.path().join(name));
    let template = write_topical(folder.path());
    let mut rows = sums(8);
    for row in &mut rows {
        row["subject"] = "sums".into();
        row["context"] = "Add.".into();
        row["pinned"] = json!([3]);
    }
    let on_the_rows = |words| on("llama", words).rows("--data", &rows);
    let train = on_the_rows("train --lr 0.01 --batch 2 --holdout 0").path("--template", &template);
    train.path("--out", &adapter).succeeds();
    let methods = format!("cyclic,sbp+{}", adapter.display());
    on_the_rows("eval").arguments(["--method", &methods]).path("--out", &results).succeeds();
    let selector = fit(&format!("ember --template {}", template.display()), &tiny("llama"), &rows);

    let share = on("llama", "share").path("--adapter", &adapter).path("--fitted", &selector);
    let host = Host::of(share.path("--results", &results));
    let page = playground(&host, "").await;
    page.run_live().await;
    page.enter("Who?", &["a", "b"]).await;
    page.type_in(SUBJECT, "sums").await;
    page.wait_for_text(".command", "subject=sums").await;
    let labels = "return [...document.querySelectorAll('.template :checked')].map(own => own.text)";
    assert_eq!(
        page.run(labels).await,
        json!(["default template", "as trained: topical", "as fitted: topical"])
    );
    let score = || on("llama", "score --column subject=sums");
    check_panel(&page, 2, score().path("--adapter", &adapter), 1e-4).await;
    check_panel(&page, 3, score().words("--method ember").path("--fitted", &selector), 1e-4).await;

    page.click("#to-results").await;
    page.click("#recompute:enabled").await;
    let verdict = page.text("#agreement:not([data-state=waiting])").await;
    assert!(verdict.starts_with("✓ All 10 agree."), "{verdict}");
    page.wait_for_text("#recomputed td", "(untuned · list template)").await;
    page.wait_for_text("#recomputed td", "(adapter: tuned · topical template)").await;
}

#[tokio::test]
async fn a_quiz_is_read_again_for_the_columns_of_a_sites_template() {
    let folder = scratch();
    let template = write_topical(folder.path());
    let page = Page::serving(on("llama", "serve").path("--template", &template), "").await;
    let quiz = folder.path().join("old_tales_test.csv");
    fs::write(&quiz, "Who?,w,x,y,z,A\n").unwrap();
    page.click("#to-quiz").await;
    page.give_files("#quiz-file", &[quiz]).await;
    page.find("#quiz-summary[data-done=true]").await;
    page.choose(".template", "topical template").await;
    page.find("#quiz-summary[data-done=true]").await;
    page.click("#findings .plain").await;
    assert_eq!(page.text(SUBJECT).await, "old_tales");
    let score = on("llama", "score --method standard --column subject=old_tales");
    check_panel(&page, 1, score.path("--template", &template), 1e-4).await;
}

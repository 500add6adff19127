//! The page in headless Chromium.

mod access;
mod adapters;
mod devices;
mod downloads;
mod editing;
mod educator;
mod files;
mod history;
mod lesson;
mod others;
mod panels;
mod prompts;
mod publishing;
mod quiz;
mod researcher;
mod results;
mod reviewer;
mod scores;
mod speed;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::host::Host;
use crate::support::page::{Page, with_remedies};
use crate::support::*;

/// `command`, with a tiny model.
fn on(model: &str, command: &str) -> Anyorder {
    anyorder(command).path("--model", tiny(model))
}

/// `command`, with a tiny model and its adapter.
fn adapted(model: &str, command: &str) -> Anyorder {
    on(model, command).path("--adapter", tiny(model).join("adapter"))
}

async fn playground(host: &Host, query: &str) -> Page {
    Page::open(&format!("{}{query}{}", host.url, with_remedies(&host.url))).await
}

const OPTIONS: &str = "#options textarea";
const RIGHT: &str = "#options li:has(.right[aria-pressed=true]) textarea";

async fn go_to_step(page: &Page, step: usize) {
    page.click(&format!(".steps li:nth-child({step}) button")).await;
    page.find(&format!(".steps li:nth-child({step}) [aria-current]")).await;
}

/// Follows a link within the page.
async fn follow(page: &Page, fragment: &str) {
    page.run(&format!("location.hash = {}", serde_json::json!(fragment))).await;
}

fn peft_files(model: &str) -> [PathBuf; 2] {
    ["adapter_config.json", "adapter_model.safetensors"]
        .map(|name| tiny(model).join("adapter").join(name))
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

fn reversed(list: &Value) -> Value {
    list.as_array().unwrap().iter().rev().cloned().collect()
}

/// What `score`, which is a command, gives for the question and options as the page shows them.
async fn check_shown(page: &Page, shown: &Value, score: Anyorder, tolerance: f64) {
    let question = page.text("#question").await;
    let native = &score.arguments([question]).arguments(texts(&shown["options"])).json()[0];
    assert_close(&shown["scores"], &native["scores"], tolerance, "the page's scores");
    assert_eq!(shown["choice"], native["options"][native["choice"].as_u64().unwrap() as usize]);
}

/// Checks a panel's live result, and returns it.
async fn check_panel(page: &Page, panel: usize, score: Anyorder, tolerance: f64) -> Value {
    let shown = page.result(panel).await;
    check_shown(page, &shown, score, tolerance).await;
    shown
}

/// Each panel's command line must give its scores, when a shell runs it in `folder`.
async fn check_commands(page: &Page, folder: &Path) {
    page.find(".command").await;
    for (number, command) in (1..).zip(page.texts(".command").await) {
        let command = command.replacen("anyorder score", "\"$0\" score --json --device cpu", 1);
        let printed =
            succeeds(Command::new("sh").args(["-c", &command]).arg(binary()).current_dir(folder));
        let native = &json_lines(&printed)[0];
        assert_close(&page.result(number).await["scores"], &native["scores"], 1e-4, &command);
    }
}

//! Downloads, against a mock hub.

use std::fs;

use tempfile::TempDir;

use crate::support::mock_hub::{COMMIT, MockHub};
use crate::support::*;

fn score(hub: &MockHub, home: &TempDir, model: &str) -> Anyorder {
    hub.point(anyorder("score q a b").path("--model", model), home)
}

#[test]
fn a_model_is_downloaded_once_into_the_standard_layout() {
    for model in ["llama", "llama-unusual"] {
        let (hub, home) = (MockHub::serving(tiny(model)), scratch());
        let from_folder = anyorder("score q a b").path("--model", tiny(model)).json();
        assert_eq!(score(&hub, &home, "test/tiny").json(), from_folder);

        let repository = home.path().join("hub/models--test--tiny");
        assert_eq!(fs::read_to_string(repository.join("refs/main")).unwrap(), COMMIT);
        let config = repository.join("snapshots").join(COMMIT).join("config.json");
        assert!(fs::read_link(&config).unwrap().starts_with("../../blobs"));

        hub.take_log();
        assert_eq!(score(&hub, &home, "test/tiny").json(), from_folder);
        assert_eq!(
            score(&hub, &home, "test/tiny").variable("HF_HUB_OFFLINE", "1").json(),
            from_folder
        );
        assert_eq!(hub.take_log(), [""; 0]);
    }
}

#[test]
fn offline_mode_makes_no_request() {
    let (hub, home) = (MockHub::serving(tiny("llama")), scratch());
    score(&hub, &home, "test/tiny")
        .variable("HF_HUB_OFFLINE", "1")
        .fails_with("offline mode is on");
    assert_eq!(hub.take_log(), [""; 0]);
}

#[test]
fn a_gated_model_needs_the_token() {
    let (hub, home) = (MockHub::serving(tiny("llama")), scratch());
    hub.behaviour.lock().unwrap().required_token = Some("secret");
    score(&hub, &home, "test/tiny").fails_with("set HF_TOKEN");
    score(&hub, &home, "test/tiny").variable("HF_TOKEN", "secret").succeeds();
}

#[test]
fn the_token_is_in_nothing_that_is_written_or_said() {
    const TOKEN: &str = "hf_NotForTheirEyes";
    let (hub, home, data) = (MockHub::serving(tiny("llama")), scratch(), file_of(&sums(8)));
    let run = |words: &str, token: &str| {
        let command = Anyorder::at(&binary(), home.path()).words(words).words("--model test/tiny");
        let ended = hub.point(command, &home).variable("HF_TOKEN", token).finish();
        let said =
            ended.as_ref().map_or_else(Clone::clone, |own| format!("{}{}", own.stdout, own.stderr));
        assert!(!said.contains(TOKEN), "{said}");
        ended.is_ok()
    };
    hub.behaviour.lock().unwrap().required_token = Some(TOKEN);
    assert!(
        !run("score q a b", &format!("{TOKEN}2")) && !run("score q a b", &format!("{TOKEN}\n2"))
    );
    let data = format!("--data {}", data.path().display());
    for words in [
        &format!("train --out adapter {data}"),
        &format!("fit ember --width 8 --epochs 1 --cache tables --out selector {data}"),
        &format!("eval --adapter adapter --out results {data}"),
        "merge --adapter adapter --out merged",
        "share --adapter adapter --fitted selector --results results --weights hub --out site",
    ] {
        assert!(run(words, TOKEN), "{words}");
    }
    for (name, content) in files_in(home.path()) {
        assert!(!String::from_utf8_lossy(&content).contains(TOKEN), "{name:?}");
    }
}

#[test]
fn an_absent_model_and_an_absent_hub_are_told_apart() {
    let (mut hub, home) = (MockHub::serving(tiny("llama")), scratch());
    score(&hub, &home, "test/absent")
        .fails_with("test/absent: there is no such folder, and the hub has no such model");
    // Our own mock, addressed in a protocol that no client speaks.
    hub.endpoint = hub.endpoint.replace("http:", "gone:");
    score(&hub, &home, "test/tiny").fails_with("cannot reach");
}

#[test]
fn a_download_that_broke_off_is_continued() {
    let (hub, home) = (MockHub::serving(tiny("llama")), scratch());
    hub.behaviour.lock().unwrap().fault = Some(|body| body.truncate(1000));
    score(&hub, &home, "test/tiny").fails_with("broke off");
    score(&hub, &home, "test/tiny").succeeds();
    assert_eq!(hub.take_log().last().unwrap(), "GET /storage/model.safetensors bytes=1000-");
}

#[test]
fn a_damaged_download_is_not_kept() {
    let (hub, home) = (MockHub::serving(tiny("llama")), scratch());
    hub.behaviour.lock().unwrap().fault = Some(|body| body[5000] ^= 1);
    score(&hub, &home, "test/tiny").fails_with("arrived damaged");
    assert_eq!(
        score(&hub, &home, "test/tiny").json(),
        anyorder("score q a b").path("--model", tiny("llama")).json()
    );
}

#[test]
fn an_adapter_for_another_hub_model_is_refused() {
    let (hub, home) = (MockHub::serving(tiny("llama")), scratch());
    score(&hub, &home, "test/tiny")
        .path("--adapter", tiny("llama/adapter"))
        .fails_with("made for llama, not for test/tiny");
}

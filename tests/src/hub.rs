//! Downloads, against a mock hub.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::support::mock_hub::{COMMIT, MockHub, OTHER_COMMIT};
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

#[test]
fn twenty_first_downloads_at_once_all_succeed_and_fetch_the_weights_once() {
    let (hub, home) = (MockHub::serving(tiny("llama")), scratch());
    let expected = anyorder("score q a b").path("--model", tiny("llama")).json();
    std::thread::scope(|scope| {
        for command in (0..20).map(|_| score(&hub, &home, "test/tiny")) {
            scope.spawn(|| assert_eq!(command.json(), expected));
        }
    });
    let is_weights = |line: &&String| line.starts_with("GET /storage/");
    assert_eq!(hub.take_log().iter().filter(is_weights).count(), 1);
    assert_eq!(score(&hub, &home, "test/tiny").variable("HF_HUB_OFFLINE", "1").json(), expected);
}

#[test]
fn a_busy_hub_is_asked_again_when_it_says_but_not_for_ever() {
    let hub = MockHub::serving(tiny("llama"));
    let with = |busy| {
        hub.behaviour.lock().unwrap().busy = busy;
        score(&hub, &scratch(), "test/tiny")
    };
    let (started, home) = (Instant::now(), scratch());
    let past = "Sun, 06 Nov 1994 08:49:37 GMT";
    with(vec![(503, past), (429, "2")]).variable("HF_HOME", home.path()).succeeds();
    assert!(started.elapsed() >= Duration::from_secs(2));

    hub.take_log();
    with(vec![(503, "0"); 50]).fails_with("HTTP 503");
    assert_eq!(hub.take_log().len(), 5);
    with(vec![(429, "3600")]).fails_with("try again in 3600 s");
}

#[test]
fn absolute_redirects_are_followed_and_the_token_stays_with_the_hub() {
    let ([hub, storage], home) = ([(); 2].map(|()| MockHub::serving(tiny("llama"))), scratch());
    hub.behaviour.lock().unwrap().required_token = Some("secret");
    hub.behaviour.lock().unwrap().storage = Some(storage.endpoint.clone());
    score(&hub, &home, "test/tiny").variable("HF_TOKEN", "secret").succeeds();
    let log = storage.take_log().join("\n");
    assert!(log.contains("GET /small/config.json") && log.contains("GET /storage/"), "{log}");
    assert!(!storage.behaviour.lock().unwrap().has_seen_token);
}

#[test]
fn a_damaged_small_file_is_not_kept() {
    let (hub, home) = (MockHub::serving(tiny("llama")), scratch());
    hub.behaviour.lock().unwrap().small_fault = Some(|body| body[1] = b' ');
    score(&hub, &home, "test/tiny").fails_with("config.json arrived damaged");
    score(&hub, &home, "test/tiny").succeeds();
}

#[test]
fn a_revision_is_fetched_kept_and_recorded_by_its_commit() {
    let (hub, home) = (MockHub::serving(tiny("llama")), scratch());
    let at = |words: &str, revision: &str| {
        hub.point(anyorder(words).words("--model test/tiny --revision").words(revision), &home)
    };
    let runs = [
        ("eval --chat", "run.json", "/model"),
        ("train", "anyorder.json", "/training/base_model"),
        ("fit pride", "fitted.json", "/fitting/base_model"),
    ];
    for (words, file, place) in runs {
        let out = scratch();
        at(words, "refs/pr/1").rows("--data", &sums(4)).path("--out", &out).succeeds();
        assert_eq!(
            read_json(&out.path().join(file)).pointer(place).unwrap()["revision"],
            OTHER_COMMIT
        );
    }
    assert!(!hub.take_log().iter().any(|line| line.contains("/main/")));
    for revision in ["refs/pr/1", OTHER_COMMIT] {
        at("score q a b", revision).variable("HF_HUB_OFFLINE", "1").succeeds();
    }
    at("score q a b", "absent").fails_with("no such revision");
    at("score q a b", "../../out").fails_with("is no branch, tag or commit");
    anyorder("score q a b --revision main")
        .path("--model", tiny("llama"))
        .fails_with("is a folder");
}

#[test]
fn the_older_variable_moves_the_cache() {
    let (hub, home, cache) = (MockHub::serving(tiny("llama")), scratch(), scratch());
    score(&hub, &home, "test/tiny").variable("HUGGINGFACE_HUB_CACHE", cache.path()).succeeds();
    assert!(cache.path().join("models--test--tiny/refs/main").exists());
    assert_eq!(files_in(home.path()), []);
}

#[test]
fn an_adapter_comes_from_the_hub_with_its_commit() {
    let (hub, home, out) = (MockHub::serving(tiny("llama/adapter")), scratch(), scratch());
    let on_llama = |words| hub.point(anyorder(words).path("--model", tiny("llama")), &home);
    let from_folder = on_llama("score q a b").path("--adapter", tiny("llama/adapter")).json();
    assert_eq!(on_llama("score q a b --adapter test/tiny").json(), from_folder);
    hub.take_log();
    assert_eq!(on_llama("score q a b --adapter test/tiny").json(), from_folder);
    assert_eq!(hub.take_log(), [""; 0]);

    let eval = on_llama("eval --method sbp+test/tiny@refs/pr/1@paper").rows("--data", &sums(2));
    let entry = &eval.path("--out", &out).json()[0]["run"]["entries"][0];
    assert_eq!([&entry["adapter_revision"], &entry["template"]], [OTHER_COMMIT, "paper"]);
    on_llama("score q a b --adapter test/absent").fails_with("the hub has no such adapter");
}

#[test]
fn an_unsloth_adapter_is_matched_by_its_shapes() {
    let (model, home) = (copy_of(&tiny("llama")), scratch());
    let adapter = model.path().join("adapter");
    edit_json(&model.path().join("config.json"), serde_json::json!({"unsloth_fixed": true}));
    edit_json(
        &adapter.join("adapter_config.json"),
        serde_json::json!({
            "base_model_name_or_path": "unsloth/tiny-unsloth-bnb-4bit",
            "unsloth_version": "2026.1.4",
            "target_modules": r"^(?!.*vision).*\.(q|k|v|o|gate|up|down)_proj",
        }),
    );
    let hub = MockHub::serving(model.path().into());
    let ended =
        score(&hub, &home, "test/tiny").words("--json").path("--adapter", &adapter).succeeds();
    assert!(ended.stderr.contains("fits test/tiny by its shapes"), "{}", ended.stderr);
    let plain = score(&hub, &home, tiny("llama").to_str().unwrap())
        .path("--adapter", tiny("llama/adapter"));
    assert_eq!(json_lines(&ended.stdout), plain.json());
}

/// Tunnels to `target` alone, and leaves a mark of each request.
fn proxy_to(target: String) -> (String, std::sync::mpsc::Receiver<String>) {
    let (listener, (asked, requests)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), std::sync::mpsc::channel());
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head = BufReader::new(&client)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty());
            asked.send(head.collect()).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(&target).unwrap();
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (address, requests)
}

#[test]
fn a_proxy_is_used_for_its_own_scheme_unless_the_host_is_exempt() {
    let hub = MockHub::serving(tiny("llama"));
    let (proxy, requests) = proxy_to(hub.endpoint["http://".len()..].into());
    let cases = [
        ("http_proxy", "", true),
        ("ALL_PROXY", "", true),
        ("HTTPS_PROXY", "", false),
        ("HTTP_PROXY", "127.0.0.1", false),
    ];
    for (name, exempt, is_used) in cases {
        let home = scratch();
        score(&hub, &home, "test/tiny")
            .variable(name, &proxy)
            .variable("NO_PROXY", exempt)
            .succeeds();
        assert_eq!(requests.try_iter().count() > 0, is_used, "{name}");
    }
}

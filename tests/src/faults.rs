//! What goes wrong around a run. Each fault ends in a message, and earlier results stay whole.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::*;

fn on_llama(words: &str, out: &Path) -> Anyorder {
    anyorder(words).path("--model", tiny("llama")).path("--out", out)
}

/// No file may grow past `kilobytes`, and a write fails as it does on a full disk.
fn with_room(command: Anyorder, kilobytes: usize) -> Anyorder {
    command.in_shell(&format!(r#"trap '' XFSZ; ulimit -f {kilobytes}; exec "$@""#))
}

fn choices(out: &Path) -> Vec<Value> {
    let records = read_json_lines(&out.join("records.jsonl"));
    records.iter().map(|record| record["results"]["sbp"]["choices"].clone()).collect()
}

fn assert_nothing_unfinished(folder: &Path) {
    let unfinished = |path: &_| Path::to_string_lossy(path).contains(".partial");
    assert!(!files_in(folder).iter().any(|(path, _)| unfinished(path)));
}

#[test]
fn an_evaluation_goes_on_after_a_full_disk() {
    let (data, whole, broken) = (file_of(&sums(40)), scratch(), scratch());
    let eval = |out: &Path| on_llama("eval --method sbp", out).path("--data", &data);
    eval(whole.path()).succeeds();
    with_room(eval(broken.path()), 8).fails_with("cannot write");
    eval(broken.path()).succeeds();
    assert_eq!(choices(broken.path()), choices(whole.path()));

    let before = files_in(whole.path());
    with_room(anyorder("report").arguments([whole.path()]), 1).fails_with("cannot write");
    assert_eq!(files_in(whole.path()), before);
}

#[test]
fn a_full_disk_leaves_no_part_of_a_file() {
    let (folder, cache) = (scratch(), scratch());
    let at = |words, name| on_llama(words, &folder.path().join(name));
    for command in [
        at("train", "adapter").path("--data", questions()),
        at("fit ember --width 8", "selector").rows("--data", &sums(8)).path("--cache", &cache),
        at("merge", "merged").path("--adapter", tiny("llama/adapter")),
        at("share", "site"),
    ] {
        with_room(command, 2).fails_with("cannot write");
    }
    assert_eq!(files_in(folder.path()), []);
    anyorder("devices")
        .in_shell(r#""$@" >/dev/full"#)
        .fails_with("cannot write to standard output: No space left");
}

/// Permissions would not stop root, so a file stands where a folder is needed.
#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let file = file_with("mine");
    let out = file.path().join("out");
    for words in ["train", "eval", "fit pride"] {
        on_llama(words, &out)
            .path("--data", questions())
            .fails_with(&format!("cannot create the folder {}", out.display()));
    }
    on_llama("share", &out).fails_with("cannot create the folder");
    assert_eq!(fs::read(&file).unwrap(), b"mine");
}

#[test]
fn ctrl_c_says_how_to_go_on_and_that_works() {
    let (data, whole, broken) = (file_of(&sums(150)), scratch(), scratch());
    let train =
        |out: &Path| on_llama("train --batch 1 --checkpoint-every 0", out).path("--data", &data);
    let message = train(broken.path())
        .interrupt_when(|| broken.path().join("checkpoint.safetensors").exists());
    assert!(message.contains("Stopped. With `--resume`"), "{message}");
    assert_nothing_unfinished(broken.path());

    train(broken.path()).words("--resume").succeeds();
    train(whole.path()).succeeds();
    let weights = |out: &Path| fs::read(out.join("adapter_model.safetensors")).unwrap();
    assert_eq!(weights(broken.path()), weights(whole.path()));
}

#[test]
fn ctrl_c_leaves_no_part_of_a_site() {
    let folder = scratch();
    let share =
        anyorder("share").rows("--examples", &sums(1)).path("--out", folder.path().join("site"));
    let entries = || fs::read_dir(&folder).unwrap().count();
    assert!(share.interrupt_when(|| entries() > 0).contains("Stopped."));
    assert_eq!(entries(), 0);
}

#[test]
fn a_closed_pipe_ends_a_command_with_a_note() {
    let data = file_of(&sums(3000));
    for command in [
        anyorder("data --json").arguments([data.path()]),
        anyorder("score").path("--model", tiny("llama")).path("--data", &data),
    ] {
        let ended = command.in_shell(r#"set -o pipefail; "$@" | head -c 1"#).succeeds();
        assert!(
            ended.stderr.contains("standard output was closed before the end"),
            "{}",
            ended.stderr
        );
    }
}

#[test]
fn a_missing_gpu_is_named_by_devices_and_by_a_command_that_asks_for_it() {
    let without_gpus = |words: &str| {
        let hidden = ["CUDA_VISIBLE_DEVICES", "VK_DRIVER_FILES", "VK_ICD_FILENAMES"];
        hidden.iter().fold(anyorder(words), |command, name| command.variable(name, "none"))
    };
    let score = |device: &str| {
        without_gpus("score q a b --device").words(device).path("--model", tiny("llama"))
    };
    let offers = without_gpus("devices").json();
    let cpu = offers.iter().find(|offer| offer["device"] == "cpu").unwrap();
    assert_eq!([&cpu["available"], &cpu["auto"]], [true, true]);
    for gpu in ["cuda", "wgpu"] {
        let offer = offers.iter().find(|offer| offer["device"] == gpu).unwrap();
        assert_eq!(offer["available"], false);
        score(gpu).fails_with(offer["detail"].as_str().unwrap());
    }
    assert_eq!(score("auto").json(), score("cpu").json());
}

#[test]
fn colour_is_for_a_terminal_and_no_color_turns_it_off() {
    let quiz = file_with("q,a,,b,A");
    for words in ["--help", "data absent", &format!("data {}", quiz.path().display())] {
        let is_coloured = |script: &str, no_color: &str| {
            let command = anyorder(words).variable("TERM", "xterm").variable("NO_COLOR", no_color);
            command.in_shell(script).succeeds().stdout.contains('\x1b')
        };
        let on_terminal = r#"[[ $NO_COLOR ]] || unset NO_COLOR; script -qc "$*" /dev/null || true"#;
        assert!(is_coloured(on_terminal, ""), "{words}");
        assert!(
            !is_coloured(on_terminal, "1") && !is_coloured(r#""$@" 2>&1 || true"#, ""),
            "{words}"
        );
    }
}

//! A model with one weight changed is another model.

use std::fs;

use tempfile::TempDir;

use crate::support::*;

/// `llama`, with the last value of one tensor doubled or halved.
fn changed(tensor: &str) -> TempDir {
    let model = copy_of(&tiny("llama"));
    let path = model.path().join("model.safetensors");
    let mut bytes = fs::read(&path).unwrap();
    let (length, header) = safetensors::SafeTensors::read_metadata(&bytes).unwrap();
    bytes[8 + length + header.info(tensor).unwrap().data_offsets.1 - 2] ^= 0x80;
    fs::write(path, bytes).unwrap();
    model
}

#[test]
fn nothing_of_the_original_is_taken_for_its_own() {
    let (folder, data) = (scratch(), file_of(&sums(8)));
    let run = |words: &str, model: &std::path::Path| {
        let command = Anyorder::at(&binary(), folder.path()).words(words).path("--model", model);
        if words.starts_with("share") { command } else { command.path("--data", &data) }
    };
    let fit = "fit ember --width 8 --epochs 1 --cache tables --out";
    let original = tiny("llama");
    for words in [
        "train --out adapter",
        &format!("{fit} selector"),
        "eval --out results",
        "eval --shard 0/2 --out first",
    ] {
        run(words, &original).succeeds();
    }
    for (number, tensor) in
        ["model.embed_tokens.weight", "model.layers.1.mlp.down_proj.weight"].into_iter().enumerate()
    {
        let model = changed(tensor);
        let on_it = |words: &str| run(words, model.path());
        on_it("score --adapter adapter").fails_with("weights are different");
        on_it("score --fitted selector").fails_with("weights are different");
        on_it("train --resume --out adapter").fails_with("`base_digest` was");
        on_it(&format!("{fit} selector")).fails_with("holds another run");
        on_it("eval --out results").fails_with("holds another run");
        on_it("eval --shard 1/2 --out first").fails_with("holds another run");
        on_it("share --results results --out site").fails_with("of another model");
        assert!(
            !on_it(&format!("{fit} selector-{number}")).succeeds().stderr.contains("in the table")
        );
        on_it(&format!("eval --shard 1/2 --out second-{number}")).succeeds();
        let report =
            Anyorder::at(&binary(), folder.path()).words(&format!("report first second-{number}"));
        report.fails_with("parts of different runs");
    }
    assert!(
        run(&format!("{fit} again"), &original)
            .succeeds()
            .stderr
            .contains("8 of 8 questions are in the table")
    );
}

/// They have no digest, so a sample of their scores is computed again.
#[test]
fn runs_and_tables_of_version_1_notice_a_change_that_moves_scores() {
    let model = changed("model.layers.0.mlp.down_proj.weight");
    let on_it =
        |words| anyorder(words).path("--model", &model).path("--data", stored("data.jsonl"));
    let (results, cache) = (copy_of(&stored("results")), copy_of(&stored("tables")));
    let methods = format!("standard,sbp+{},ember", stored("adapter").display());
    let eval = on_it("eval").path("--method", methods).path("--fitted", stored("ember"));
    eval.path("--out", &results).fails_with("gives its questions other scores");
    let fit = on_it("fit ember --width 4 --epochs 1").path("--cache", &cache);
    assert!(!fit.path("--out", scratch().path()).succeeds().stderr.contains("in the table"));
}

#[test]
#[cfg(unix)]
fn a_remembered_digest_lasts_only_while_the_file_is_untouched() {
    let (model, cache) = (copy_of(&tiny("llama")), scratch());
    let digest = || {
        let eval = anyorder("eval").path("--model", &model).rows("--data", &sums(1));
        let eval = eval.variable("XDG_CACHE_HOME", cache.path()).variable("HOME", cache.path());
        eval.path("--out", scratch().path()).json()[0]["run"]["digest"].take()
    };
    let settle = || std::thread::sleep(std::time::Duration::from_millis(3100));
    settle();
    let original = digest();
    let [(memo, content)] = &files_in(cache.path())[..] else { panic!("there should be one file") };
    assert_eq!(original.as_str().unwrap().as_bytes(), content);
    fs::write(cache.path().join(memo), "0".repeat(32)).unwrap();
    assert_eq!(digest(), "0".repeat(32));

    // In place, and with the size and the modification time that it had.
    let path = model.path().join("model.safetensors");
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    let other = changed("model.embed_tokens.weight");
    fs::write(&path, fs::read(other.path().join("model.safetensors")).unwrap()).unwrap();
    fs::File::open(&path).unwrap().set_modified(modified).unwrap();
    let at_once = digest();
    settle();
    assert!(at_once != original && at_once != "0".repeat(32) && digest() == at_once);
}
